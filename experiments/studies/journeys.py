"""Describes a design as one participant goes through it, with its length and the study's cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from core.words import counted, people
from experiments import recruiters
from experiments.models import Study
from experiments.paradigms.common.outlines import Step
from experiments.paradigms.common.settings import CommonSettings
from experiments.paradigms.common.survey import SurveyQuestion
from experiments.paradigms.interface import CALIBRATION_S, SURVEY_S_PER_QUESTION


@dataclass(frozen=True)
class Journey:
    steps: list[Step]
    minutes: int
    people_count: int
    # The cost is empty if there is neither pay nor a recruiter's minimum to go by.
    cost: str
    cost_basis: str


def describe(
    study: Study, settings: CommonSettings, conditions: Sequence[str], stage_sizes: Sequence[int]
) -> Journey:
    """The study's places and the other arguments may come from a form that is not saved yet."""
    survey, is_retest = study.current_design().typed_survey(), study.follows_id is not None
    values = study.paradigm.all_placeholders(settings, conditions[0], len(survey), is_retest)
    if study.follows:
        stage_sizes = study.follows.current_design().stage_sizes
    count = sum(stage_sizes) or study.first_part.places_per_condition * len(conditions)
    steps = _without_repeated_screens(_steps(study, settings, conditions[0], survey))
    minutes = int(values["minutes"])
    return Journey(list(steps), minutes, count, *_cost(study, minutes, count))


def _steps(
    study: Study, settings: CommonSettings, condition: str, survey: Sequence[SurveyQuestion]
) -> Iterator[Step]:
    def questions(asked: str) -> Iterator[Step]:
        if count := sum(each.asked == asked for each in survey):
            yield Step("Survey", counted(count, "question"), count * SURVEY_S_PER_QUESTION)

    task = study.paradigm.require_retest() if study.follows_id else study.paradigm
    yield Step("Consent")
    if settings.image_height_deg:
        yield Step("Calibration", "The screen's size and distance", CALIBRATION_S)
    yield from questions("before")
    yield from task.outline(settings, condition) or [
        Step("The task", "", 60 * int(task.placeholders(settings, condition)["minutes"]), "test")
    ]
    yield from questions("after")
    yield Step("Rating and debrief")


def _without_repeated_screens(steps: Iterator[Step]) -> Iterator[Step]:
    drawn = set()
    for step in steps:
        screens = tuple(step.screens)
        yield step._replace(screens=()) if screens in drawn else step
        drawn.add(screens)


def _cost(study: Study, minutes: int, count: int) -> tuple[str, str]:
    if most_cents := study.terms.most_cents:
        base, hourly = study.base_pay_cents, study.base_pay_cents * 60 // minutes
        basis = f"{people(count)} at {study.money(base)}, which is {study.money(hourly)} an hour"
        if study.max_bonus_cents:
            basis += f", and the whole bonus of {study.money(study.max_bonus_cents)}"
        return study.money(count * most_cents), f"{basis}. A recruiter adds its fees."
    kinds = map(recruiters.load, recruiters.RECRUITERS)
    hourly, title = max(
        (each.min_hourly_cents.get(study.currency, 0), each.title) for each in kinds
    )
    if not hourly:
        return "", "No pay is set."
    each_cents = -(-hourly * minutes // 60)
    return study.money(count * each_cents), (
        f"No pay is set, so this is for {people(count)} at {title}'s minimum of "
        f"{study.money(hourly)} an hour. A recruiter adds its fees."
    )
