"""This module reads a teaching study's runs from the database, as the results need them.

The export's reader takes every column, event and plan, which is several times too slow for a page.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd
from django.db.models import QuerySet, Sum
from pydantic import BaseModel

from analysis.reports import rosters
from analysis.reports.rosters import Roster
from analysis.reports.studies import on_roster
from experiments.models import Design, Event, Participation, Study, Trial
from experiments.models.records import TRIAL_FLAGS
from experiments.paradigms.common.plans import Answer, Plan, RecordedEvent
from experiments.paradigms.teaching import arms, scoring
from experiments.paradigms.teaching.details import TEACHING_KINDS
from experiments.paradigms.teaching.settings import Settings

from .findings import Findings
from .people import ACCURACIES, Lesson, Person, Review, Sample, gain

PEOPLE_PER_READ = 100


class _PlanWithoutTrials(BaseModel):
    factors: dict[str, Any]
    page: dict[str, Any]
    details: dict[str, Any] = {}


class _AnsweredTrial(NamedTuple):
    kind: str
    true_class: str
    correct: bool
    # Only the tests' flags are read, since every teaching trial counts.
    is_flagged: bool


@dataclass
class _Records:
    trials: list[_AnsweredTrial] = field(default_factory=list)
    # The database has added up each step's time.
    times: list[RecordedEvent] = field(default_factory=list)
    # Each review has the index of its example, and that of the trial which was due.
    reviews: list[tuple[int, int]] = field(default_factory=list)


def read(
    study: Study, designs: Sequence[Design], mode: str, roster: Roster | None = None
) -> Findings:
    """Without a roster, people are taken as they stand now."""
    # Statuses are read before trials, so anyone shown as finished has all of theirs.
    roster = roster or rosters.take([study])
    versions = {design.pk: Settings(**design.settings) for design in designs}
    everyone = on_roster(study, roster).filter(mode=mode)
    # Previews are never usable, but whoever asks for their results wants to see them.
    counted = {pk for pk, each in roster.states.items() if each.unusable_reason in ("", "preview")}
    elsewhere = everyone.exclude(design__in=designs).values_list("pk", flat=True)
    sample = Sample(ids_in_other_versions=counted.intersection(elsewhere))
    for participation, records in _runs(everyone.filter(design__in=designs)):
        settings, state = versions[participation.design_id], roster.states[participation.pk]
        tally = sample.tallies.setdefault(arms.parse(participation.condition), Counter())
        # Someone who is erased during this read has finished, but has no trials.
        if participation.pk in counted and records.trials:
            sample.people.append(_person(participation, records, settings))
            tally.update(people=1, flagged=sum(trial.is_flagged for trial in records.trials))
        elif state.excluded:
            tally["excluded"] += 1
        else:
            tally["unfinished"] += 1
            has_begun = any(trial.kind in TEACHING_KINDS for trial in records.trials)
            was_under_way = state.status in (Participation.Status.IN_PROGRESS, "abandoned")
            if has_begun and (was_under_way or not participation.has_finished):
                sample.unfinished.append(_person(participation, records, settings))
    return Findings(sample, list(versions.values()))


def trials_of(ids: Sequence[int]) -> pd.DataFrame:
    """Give these participations' trials, in the form that `report.build` takes."""
    fields = {
        "participant": "participation__number",
        "condition": "participation__condition",
        "file": "stimulus__name",
        **{name: name for name in ("kind", "true_class", "response")},
    }
    rows = []
    for start in range(0, len(ids), PEOPLE_PER_READ):
        trials, flagged = _trials(ids[start : start + PEOPLE_PER_READ])
        for pk, correct, *texts in trials.values_list("pk", "correct", *fields.values()):
            rows.append((*map(sys.intern, map(str, texts)), float(correct), pk in flagged))
    table = pd.DataFrame(rows, columns=[*fields, "is_right", "flagged"])
    # A study trial has one button, which is no answer.
    table.loc[table.kind == "study", ["response", "is_right"]] = "", float("nan")
    return table.astype(dict.fromkeys(fields, "category"))


def _runs(people: QuerySet[Participation]) -> Iterator[tuple[Any, _Records]]:
    ids = list(people.order_by("pk").values_list("pk", flat=True))
    for start in range(0, len(ids), PEOPLE_PER_READ):
        batch = ids[start : start + PEOPLE_PER_READ]
        own = list(people.filter(pk__in=batch).select_related("stored_plan").order_by("pk"))
        records = _records(batch)
        yield from ((each, records[each.pk]) for each in own)


def _trials(ids: Sequence[int]) -> tuple[Any, set[int]]:
    """Return the trials in order, and the ids of the flagged ones outside the teaching."""
    trials: Any = Trial.objects.filter(participation__in=ids).order_by("participation", "index")
    tests = trials.exclude(kind__in=TEACHING_KINDS).with_interruptions()
    return trials, {pk for pk, *flags in tests.values_list("pk", *TRIAL_FLAGS) if any(flags)}


def _records(ids: Sequence[int]) -> dict[int, _Records]:
    found: dict[int, _Records] = defaultdict(_Records)
    trials, flagged = _trials(ids)
    for pk, owner, kind, name, correct in trials.values_list(
        "pk", "participation", "kind", "true_class", "correct"
    ):
        found[owner].trials.append(_AnsweredTrial(kind, sys.intern(name), correct, pk in flagged))
    events = Event.objects.filter(participation__in=ids)
    times = events.filter(kind="teaching_time").values_list("participation", "step")
    for owner, step, total_ms in times.annotate(Sum("duration_ms")):
        found[owner].times.append(RecordedEvent("teaching_time", step, total_ms))
    for owner, example, due in events.filter(kind="review").values_list(
        "participation", "trial_index", "before_trial_index"
    ):
        found[owner].reviews.append((example or 0, due or 0))
    return found


def _person(participation: Participation, records: _Records, settings: Settings) -> Person:
    arm = arms.parse(participation.condition)
    plan = _PlanWithoutTrials.model_validate_json(participation.stored_plan.json)
    measures = _measures(plan, records)
    taught = [trial for trial in records.trials if trial.kind in TEACHING_KINDS]
    left = settings.teaching_trials - len(taught)
    is_spared = bool(settings.criterion and (arm.yoked or measures["reached_criterion"]))
    lesson = Lesson(
        correct=[trial.correct if trial.kind == "teach" else None for trial in taught],
        classes=[trial.true_class for trial in taught],
        choice_count=len(plan.page["choices"]),
        spared_trials=left if is_spared else 0,
        criterion_trials=settings.criterion_trials,
        is_cut_short=left > 0 and not is_spared,
    )
    # A claim about a lab's lists is about those lists, so they are not a sample of sets.
    set_number = None if arm.teacher == arms.LIST else plan.factors["teaching_set"]
    first = settings.pretest_trials
    return Person(
        arm,
        (settings.seed, set_number) if set_number else None,
        measures | lesson.measures,
        [Review(example + 1 - first, due - first) for example, due in records.reviews],
        lesson,
        participation.pk,
        participation.donor_id,
        participation.started_at.timestamp(),
    )


def _measures(plan: _PlanWithoutTrials, records: _Records) -> dict[str, float | None]:
    """Score as the export does. The answered trials stand in for the plan's, which are costly."""
    trials: Any = records.trials
    measures = scoring.measure(
        Plan.model_construct(trials=trials, factors=plan.factors, details=plan.details),
        [Answer(index, each.correct, each.is_flagged) for index, each in enumerate(trials)],
        [*records.times, *[RecordedEvent("review", "", None)] * len(records.reviews)],
    )
    for name, kind in ACCURACIES.items():
        used = [each.correct for each in trials if each.kind == kind and not each.is_flagged]
        measures[name] = 100 * fmean(used) if used else None
    return measures | {"gain": gain(measures)}
