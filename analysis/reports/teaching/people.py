"""This module defines what the results know about each person."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from analysis.stats.contrasts import Group
from experiments.paradigms.teaching.arms import Arm

# Each measure is the accuracy on one kind of trial.
ACCURACIES = {"accuracy": "test", "old_test_accuracy": "old_test", "pretest_accuracy": "pretest"}


class Review(NamedTuple):
    # Both numbers count teaching trials from 1.
    example: int
    after_example: int


class Lesson(NamedTuple):
    """These are one person's teaching trials, in order."""

    # A study trial has no answer, and so has None.
    correct: Sequence[bool | None] = ()
    classes: Sequence[str] = ()
    choice_count: int = 2
    # A criterion saved them this many trials, whether it was their own or their donor's.
    spared_trials: int = 0
    criterion_trials: int | None = None
    # They gave up during the teaching, or are still in it.
    is_cut_short: bool = False

    @property
    def answers(self) -> list[bool]:
        return [each for each in self.correct if each is not None]

    @property
    def measures(self) -> dict[str, float | None]:
        """The trials that a criterion saved count as right, as in Nosofsky et al. (1994)."""
        if not (answers := self.answers):
            return {"errors": None, "error_percent": None}
        errors = len(answers) - sum(answers)
        return {
            "errors": errors,
            "error_percent": 100 * errors / (len(answers) + self.spared_trials),
        }


@dataclass(frozen=True)
class Person:
    arm: Arm
    # The set is None if it was drawn for this person alone.
    teaching_set: Hashable | None
    # Accuracies are in percent.
    measures: Mapping[str, float | None]
    reviews: Sequence[Review] = ()
    lesson: Lesson = field(default_factory=Lesson)
    id: int | None = None
    donor_id: int | None = None
    started_s: float = 0

    @property
    def unit(self) -> Hashable | None:
        """People with the same unit had the same examples, and so are not independent."""
        if self.arm.yoked or self.arm.is_adaptive:
            owner = self.donor_id if self.arm.yoked else self.id
            return None if owner is None else ("sequence", owner)
        return self.teaching_set


@dataclass
class Sample:
    # These are the usable finishers.
    people: list[Person] = field(default_factory=list)
    # These began the teaching, and gave up or are still under way. Nobody has excluded them.
    unfinished: list[Person] = field(default_factory=list)
    # Each condition has a tally of what became of everyone.
    tallies: dict[Arm, Counter[str]] = field(default_factory=dict)
    # These usable finishers had a version of the design that is not being shown.
    ids_in_other_versions: set[int] = field(default_factory=set)


def gain(measures: Mapping[str, float | None]) -> float | None:
    after, before = measures["accuracy"], measures["pretest_accuracy"]
    return None if after is None or before is None else after - before


def by_arm(people: Sequence[Person], arms: Sequence[Arm]) -> dict[Arm, list[Person]]:
    """Keep the order of the conditions, and leave out those that have nobody."""
    return {arm: own for arm in arms if (own := [each for each in people if each.arm == arm])}


def group(members: Sequence[Person], values: Sequence[float | None]) -> Group | None:
    """Take a value for each of one condition's members. Return None if none of them has one."""
    measured = [(v, p.unit) for p, v in zip(members, values, strict=True) if v is not None]
    if not measured:
        return None
    arm = members[0].arm
    return Group(*zip(*measured, strict=True), needs_sets=arm.yoked or arm.is_adaptive)
