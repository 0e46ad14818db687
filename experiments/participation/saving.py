"""Stores a page's records. A batch is stored whole or not at all, and a resend changes nothing."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import pydantic
from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from experiments.errors import RequestRefusedError
from experiments.models import Event, Participation, Trial
from experiments.paradigms.common import survey, timing
from experiments.paradigms.common.plans import Plan, PlannedTrial, Question
from experiments.paradigms.common.records import (
    INTERRUPTED,
    Calibration,
    EventRecord,
    Presentation,
    Record,
    TrialRecord,
)

from . import progress
from .saving_sql import RecordQueries
from .token_cache import CachedRun

# A default study sends about 250.
MAX_EVENTS = 50_000
QUESTION_KINDS = {"calibration", "survey", "comprehension", "flash_report", "rating"}
# These happen to a forgotten tab too, so they do not keep a place.
IDLE_KINDS = {
    "page_opened",
    "tab_hidden",
    "tab_shown",
    "pause",
    "error",
    "teaching_time",
    "review_time",
}
TEACHING_STEPS = ("shown", "reviewing", "hidden")


def store(holder: CachedRun, records: Sequence[Record]) -> Participation:
    """Valid records are stored whatever the participant's status, unless theirs were erased."""
    sql, now = RecordQueries(holder.participation_id), timezone.now()
    if not records:
        return sql.read_participation(locks=False)
    with transaction.atomic():
        person = sql.read_participation(locks=True)
        if person.erased_at:
            return person
        trials, events = _new_rows(sql, holder.plan, records, now)
        sql.insert(trials)
        sql.insert(events)

        progress.apply_break_limit(person, person.longest_break_minutes)
        if trials or not all(map(_is_idle, events)):
            if person.status == Participation.Status.IN_PROGRESS:
                person.active_at = now
                person.reserved_until = now + timedelta(minutes=person.reservation_minutes)
                has_erred = any(e.kind == "comprehension" and not e.correct for e in events)
                if has_erred and _has_failed(person):
                    person.status = Participation.Status.SCREENED_OUT
            _summarise(person, holder, trials, events)
            sql.update(person)
    return person


def _is_idle(event: Event) -> bool:
    return event.kind in IDLE_KINDS or (event.kind, event.step) == ("feedback", INTERRUPTED)


def _summarise(
    person: Participation, holder: CachedRun, trials: list[Trial], events: list[Event]
) -> None:
    person.timed_trials += sum(trial.requested_ms is not None for trial in trials)
    person.mistimed_trials += sum(trial.mistimed for trial in trials)
    touched = [*(t.index for t in trials), *(k for e in events for k in (e.trial_index, e.step))]
    number, name = max(holder.phase_of.get(key, (0, "")) for key in touched)
    if number > person.phase_number:
        person.phase, person.phase_number = name, number


def _new_rows(
    sql: RecordQueries, plan: Plan, records: Sequence[Record], now: datetime
) -> tuple[list[Trial], list[Event]]:
    indices = [record.trial_index for record in records if record.kind == "trial"]
    answered, known, event_count = sql.earlier(indices, [record.id for record in records])
    trials: list[Trial] = []
    events: dict[str, Event] = {}
    for record in records:
        if isinstance(record, TrialRecord):
            trial = _trial(plan, record, participation_id=sql.id, received_at=now)
            if record.trial_index not in answered:
                trials.append(trial)
            if answered.setdefault(record.trial_index, record.id) == record.id:
                continue
            # Another window answered first. Its answer stands, and this one is kept beside it.
            event = Event(kind="second_answer", trial_index=trial.index, response=record.response)
        else:
            event = _event(plan, record)
        event.participation_id, event.record_id = sql.id, record.id
        event.occurred_at, event.received_at = record.at, now
        if record.id not in known:
            events.setdefault(record.id, event)
    if events and event_count + len(events) > MAX_EVENTS:
        raise RequestRefusedError(
            "too_many_events", f"A participant may send {MAX_EVENTS} events.", 413
        )
    return trials, list(events.values())


def _trial(plan: Plan, record: TrialRecord, **row: object) -> Trial:
    planned, shown = _planned_trial(plan, record.trial_index), record.presentation
    _require_on_offer(record.response, list(planned.choices))
    if planned.requested_ms is not None and isinstance(shown, Presentation):
        mistimed = timing.is_mistimed(planned.requested_ms, shown.measured_ms, shown.refresh_hz)
    elif planned.requested_ms is None and not isinstance(shown, Presentation):
        mistimed = False
    else:
        raise _invalid("A timed trial needs its measurements, and a self-paced one has none.")
    return Trial(
        index=record.trial_index,
        record_id=record.id,
        task=planned.task,
        kind=planned.kind,
        stimulus_id=planned.image_id,
        true_class=planned.true_class,
        response=planned.choices[record.response],
        correct=record.response == planned.true_label,
        rt_ms=record.rt_ms,
        input_method=record.input_method,
        height_deg=record.height_deg,
        requested_ms=planned.requested_ms,
        mistimed=mistimed,
        answered_at=record.at,
        **shown.model_dump(),
        **row,
    )


def _event(plan: Plan, record: EventRecord) -> Event:
    event = Event(**record.model_dump(exclude={"id", "at"}))
    if record.kind in ("showing", "feedback") or record.trial_index is not None:
        _planned_trial(plan, record.trial_index)
    question = plan.questions.get(record.step)
    if record.kind in QUESTION_KINDS:
        if question is None or question.kind != record.kind:
            raise _invalid(f"The plan has no {record.kind} question {record.step!r}.")
        _check_answer(question, record.response)
        event.correct = None if question.answer is None else record.response == question.answer
    elif record.kind == "flash" and question is None:
        raise _invalid(f"The plan has no flash {record.step!r}.")
    elif record.kind == "exposure" and (
        record.step not in plan.exposures or not record.duration_ms
    ):
        raise _invalid("An exposure needs a training step of the plan, and a duration.")
    elif record.kind == "teaching_time" and not (
        record.step in TEACHING_STEPS and record.duration_ms
    ):
        raise _invalid(f"Teaching time needs a duration, and a step: {', '.join(TEACHING_STEPS)}.")
    elif record.kind == "review_time" and not (plan.pool and record.step and record.duration_ms):
        raise _invalid("Review time needs a history pool, its review's step, and a duration.")
    elif record.kind == "review":
        _check_review(plan, record)
    if record.kind != "review" and (record.before_trial_index, record.beside_trial_index) != (
        None,
        None,
    ):
        raise _invalid("Only a review is before or beside a trial.")
    return event


def _check_answer(question: Question, response: str) -> None:
    if question.kind == "survey":
        if not survey.accepts(question, response):
            raise _invalid(f"{response[:50]!r} is no answer to a question of {question.form}.")
    elif question.kind != "calibration":
        _require_on_offer(response, question.options)
    elif response:
        try:
            Calibration.model_validate_json(response)
        except pydantic.ValidationError:
            raise _invalid("A calibration needs px_per_mm and viewing_distance_mm.") from None


def _check_review(plan: Plan, record: EventRecord) -> None:
    """One that arrives during the test is still stored: it may have waited in an outbox."""
    due = record.before_trial_index or 0
    earlier = [index for index in plan.pool if index < due <= plan.first_test_index]
    if not (
        record.step
        and record.trial_index in earlier
        and record.beside_trial_index in (None, *earlier)
    ):
        raise _invalid("A review needs a step, and is of an earlier example in the history pool.")


def _planned_trial(plan: Plan, index: int | None) -> PlannedTrial:
    if index is None or index >= len(plan.trials):
        raise _invalid(f"The plan has trials 0 to {len(plan.trials) - 1}, and no trial {index}.")
    return plan.trials[index]


def _require_on_offer(response: str, options: list[str]) -> None:
    if response not in options:
        raise _invalid(f"The answer {response[:50]!r} is not on offer: {', '.join(options)}.")


def _invalid(detail: str) -> RequestRefusedError:
    return RequestRefusedError("invalid_record", detail, 400)


def _has_failed(participation: Participation) -> bool:
    wrong = participation.events.filter(kind="comprehension", correct=False)
    tries = participation.design.typed_settings().comprehension_tries
    return wrong.values("step").annotate(count=Count("pk")).filter(count__gte=tries).exists()
