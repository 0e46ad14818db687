"""This module gives trials to criterion by condition, with everyone who began the teaching."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from analysis.stats import contrasts, survival
from experiments.paradigms.teaching.arms import Arm

from .people import Person, Sample, by_arm


@dataclass(frozen=True)
class Attainment:
    times: survival.Times
    curve: survival.Curve
    # Both kinds of people are censored at the last trial that they took.
    ran_out: int
    stopped: int

    @property
    def people(self) -> int:
        return len(self.times.trials)

    @property
    def reached(self) -> int:
        return int(self.times.reached.sum())


def attainments(sample: Sample, arms: Sequence[Arm]) -> dict[Arm, Attainment]:
    """Those who gave up count too, because leaving them out would flatter a hard condition."""
    began = [each for each in (*sample.people, *sample.unfinished) if each.lesson.correct]
    bound = [each for each in began if each.measures.get("reached_criterion") is not None]
    found = {}
    for arm, members in by_arm(bound, arms).items():
        times = survival.Times(
            [len(each.lesson.correct) for each in members],
            list(map(_has_reached, members)),
            [each.teaching_set for each in members],
        )
        short = [each for each in members if not _has_reached(each)]
        stopped = sum(each.lesson.is_cut_short for each in short)
        found[arm] = Attainment(times, survival.kaplan_meier(times), len(short) - stopped, stopped)
    return found


def tests(attained: Mapping[Arm, Attainment]) -> dict[tuple[Arm, Arm], float | None]:
    """Give the log-rank test's p for each pair of conditions, with Holm's correction."""
    pairs = list(itertools.combinations(attained, 2))
    p_values = [survival.log_rank(attained[a].times, attained[b].times) for a, b in pairs]
    return dict(zip(pairs, contrasts.holm(p_values), strict=True))


def _has_reached(person: Person) -> bool:
    return bool(person.measures["reached_criterion"])
