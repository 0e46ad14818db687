"""A teaching study's results page has the paper's Tables 1 and 2, and review behaviour."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean
from typing import Any

from analysis import plotting
from analysis.stats import formatting
from analysis.stats.contrasts import Estimate
from experiments.export import runs
from experiments.models import Design, Participation, Study
from experiments.paradigms.teaching import arms
from experiments.paradigms.teaching.arms import Arm

from . import figures, results
from .results import Outcome, Person, Review


@dataclass(frozen=True)
class Column:
    measure: str
    title: str
    decimals: int = 1
    limits: tuple[float, float] = (-inf, inf)

    def write(self, estimate: Estimate | None, *, is_difference: bool = False) -> dict[str, str]:
        if estimate is None:
            return {"value": "no data"}
        least, most = (-inf, inf) if is_difference else self.limits
        value, interval = formatting.number(estimate.value, self.decimals), "no interval"
        if estimate.low is not None and estimate.high is not None:
            low, high = max(estimate.low, least), min(estimate.high, most)
            interval = formatting.span(low, high, self.decimals)
        return {"value": value, "interval": interval, "p": formatting.p_value(estimate.p_corrected)}


ACCURACY = Column("accuracy", "Accuracy (%)", limits=(0, 100))
D_PRIME, CRITERION = Column("d_prime", "d′", 2), Column("criterion", "Criterion", 2)
TIME = Column("teaching_time_s", "Teaching time (s)", limits=(0, inf))
REVIEWING = [
    Column("review_time_s", "Of which reviewing (s)", limits=(0, inf)),
    Column("reviews", "Reviews", limits=(0, inf)),
]


def context(study: Study, designs: Sequence[Design], mode: str) -> dict[str, Any]:
    people, tallies = read(study, designs, mode)
    names = dict.fromkeys(name for design in designs for name in design.conditions)
    conditions = list(map(arms.parse, names))
    has_target = any(design.settings["target_class"] for design in designs)
    scores = [ACCURACY, D_PRIME, CRITERION] if has_target else [ACCURACY]
    outcomes = {
        c: results.outcome(people, conditions, c.measure) for c in [*scores, TIME, *REVIEWING]
    }

    def means(columns: list[Column]) -> dict[str, Any]:
        rows = [
            {
                "name": str(arm),
                "tally": tallies.get(arm, Counter()),
                "sets": len({each.teaching_set or id(each) for each in people if each.arm == arm}),
                "cells": [
                    None
                    if column in REVIEWING and not arm.review
                    else column.write(outcomes[column].means.get(arm))
                    for column in columns
                ],
            }
            for arm in conditions
        ]
        return {"columns": columns, "rows": rows}

    def differences(kind: str) -> dict[str, Any]:
        columns = [*scores[:2], TIME]
        estimates = {column: getattr(outcomes[column], kind) for column in columns}
        rows = {
            name: [
                column.write(estimates[column].get(name), is_difference=True) for column in columns
            ]
            for name in dict.fromkeys(name for each in estimates.values() for name in each)
        }
        return {"columns": columns, "rows": rows}

    return {
        "people_count": len(people),
        "accuracy": means(scores),
        "time": means([TIME, *REVIEWING]),
        "pairs": differences("pairs"),
        "effects": differences("effects"),
        "cautions": list(_cautions(conditions, outcomes[ACCURACY], people)),
        "figure": _figure(people, designs, mode),
    }


def read(
    study: Study, designs: Sequence[Design], mode: str
) -> tuple[list[Person], dict[Arm, Counter[str]]]:
    """Return the usable finishers, and for each condition a tally of what became of everyone."""
    people: list[Person] = []
    tallies: dict[Arm, Counter[str]] = {}
    for run in runs.Reader(study, [mode]):
        participation = run.participation
        if participation.design not in designs:
            continue
        arm, tests = arms.parse(participation.condition), run.trials_of("test")
        tally = tallies.setdefault(arm, Counter())
        # Previews are never usable, but whoever asks for their results wants to see them.
        if run.unusable_reason not in ("", "preview"):
            tally["excluded" if participation.exclusion_reason else "unfinished"] += 1
            continue
        used = [trial.correct for trial in tests if not trial.is_flagged]
        tally.update(people=1, flagged=len(tests) - len(used))
        set_number = participation.plan.factors["teaching_set"]
        people.append(
            Person(
                arm,
                (participation.design.preparation_id, set_number) if set_number else None,
                {**run.measures, "accuracy": 100 * fmean(used) if used else None},
                [
                    Review((event.trial_index or 0) + 1, event.before_trial_index or 0)
                    for event in run.events_of("review")
                ],
            )
        )
    return people, tallies


def _cautions(conditions: list[Arm], accuracy: Outcome, people: list[Person]) -> Iterator[str]:
    effects = dict(results.effects(conditions))
    for aid in arms.AIDS:
        is_crossed = any(name.startswith(aid.capitalize()) for name in effects)
        if len({getattr(arm, aid) for arm in conditions}) > 1 and not is_crossed:
            yield (
                f"No two conditions differ in {aid} alone, so a difference between them cannot be "
                f"put down to {aid} or to the teacher."
            )
    if single := [str(arm) for arm, group in accuracy.groups.items() if group.has_one_set]:
        yield (
            f"Everyone in {', '.join(single)} had the same teaching set. Those intervals and tests "
            "speak of that set, and not of its teacher."
        )
    if unscored := sum(person.measures["accuracy"] is None for person in people):
        yield f"{unscored} finishers have no accuracy, because all their test trials are flagged."
    if hidden := sum((person.measures["hidden_time_s"] or 0) > 60 for person in people):
        yield f"The teaching time of {hidden} people includes over a minute with the tab hidden."


def _figure(people: list[Person], designs: Sequence[Design], mode: str) -> str:
    if not any(person.arm.review for person in people):
        return ""
    example_count = max(design.settings["teaching_trials"] for design in designs)
    title = "" if mode == Participation.Mode.LIVE else f"{mode.capitalize()} participants"
    drawn = figures.review_behaviour(people, example_count, title)
    return plotting.data_url(plotting.encode(drawn, "svg"))
