"""The kinds of event that any page may send. A paradigm can add its own."""

from collections.abc import Callable
from typing import NamedTuple

import pydantic

from . import survey
from .plans import Plan, require_on_offer
from .records import Calibration, EventRecord


class EventKind(NamedTuple):
    # The check raises ValueError if the event does not fit the participant's plan.
    check: Callable[[Plan, EventRecord], None] = lambda plan, record: None
    # The admin shows the title, if there is one, in place of the kind's name.
    title: str = ""
    # A forgotten tab sends idle events too, so they do not keep a participant's place.
    is_idle: bool = False
    # A timer's events each report a second or two, so that a closed tab loses little.
    is_timer: bool = False
    # Only a review may set `before_trial_index` and `beside_trial_index`.
    is_review: bool = False


def check_answer(plan: Plan, record: EventRecord) -> None:
    question, response = plan.questions.get(record.step), record.response
    if question is None or question.kind != record.kind:
        raise ValueError(f"The plan has no {record.kind} question {record.step!r}.")
    if question.kind == "survey":
        if not survey.accepts(question, response):
            raise ValueError(f"{response[:50]!r} is no answer to a question of {question.form}.")
    elif question.kind != "calibration":
        require_on_offer(response, question.options)
    elif response:
        try:
            Calibration.model_validate_json(response)
        except pydantic.ValidationError:
            raise ValueError("A calibration needs px_per_mm and viewing_distance_mm.") from None


def _check_trial_index(plan: Plan, record: EventRecord) -> None:
    plan.trial_at(record.trial_index)


def _check_exposure(plan: Plan, record: EventRecord) -> None:
    if record.step not in plan.exposures or not record.duration_ms:
        raise ValueError("An exposure needs a training step of the plan, and a duration.")


COMMON_EVENT_KINDS = {
    "page_opened": EventKind(is_idle=True),
    "tab_hidden": EventKind(is_idle=True),
    "tab_shown": EventKind(is_idle=True),
    "pause": EventKind(is_idle=True),
    "error": EventKind(is_idle=True),
    "showing": EventKind(_check_trial_index, "Trial started"),
    "exposure": EventKind(_check_exposure, "Training", is_timer=True),
    "feedback": EventKind(_check_trial_index),
    "calibration": EventKind(check_answer),
    "survey": EventKind(check_answer),
    "comprehension": EventKind(check_answer),
    "rating": EventKind(check_answer),
    "comment": EventKind(),
}
