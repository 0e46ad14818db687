"""This module estimates a teaching study's means, and the effects that its design separates."""

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from analysis.stats import contrasts
from analysis.stats.contrasts import Estimate, Group
from experiments.paradigms.teaching.arms import AIDS, Arm

Weights = dict[Arm, float]


class Review(NamedTuple):
    # Both numbers count from 1.
    example: int
    after_example: int


@dataclass(frozen=True)
class Person:
    arm: Arm
    # The set is None if it was drawn for this person alone.
    teaching_set: Hashable | None
    measures: Mapping[str, float | None]
    reviews: Sequence[Review] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    groups: dict[Arm, Group]
    means: dict[Arm, Estimate]
    pairs: dict[str, Estimate]
    effects: dict[str, Estimate]


def outcome(people: Sequence[Person], arms: Sequence[Arm], measure: str) -> Outcome:
    """Estimate one measure. Conditions in which nobody has it are absent from the result."""
    groups = {}
    for arm in arms:
        measured = [
            (value, person.teaching_set)
            for person in people
            if person.arm == arm and (value := person.measures.get(measure)) is not None
        ]
        if measured:
            groups[arm] = Group([value for value, _ in measured], [each for _, each in measured])

    def family(named: Mapping[str, Weights]) -> dict[str, Estimate]:
        by_group = {name: {groups[arm]: w for arm, w in own.items()} for name, own in named.items()}
        return contrasts.corrected({name: contrasts.estimate(w) for name, w in by_group.items()})

    pairs = {f"{b} − {a}": {b: 1.0, a: -1.0} for a, b in itertools.combinations(groups, 2)}
    means = {arm: contrasts.estimate({group: 1}) for arm, group in groups.items()}
    return Outcome(groups, means, family(pairs), family(dict(effects(list(groups)))))


def effects(arms: Sequence[Arm]) -> Iterator[tuple[str, Weights]]:
    """Yield the contrasts that average over conditions that differ in nothing else, if any."""
    aided = {
        aid: [(arm, off) for arm in arms if (off := arm.without(aid)) in arms and off != arm]
        for aid in AIDS
    }
    if not any(aided.values()):
        return
    for aid, matched in aided.items():
        if matched:
            yield f"{aid.capitalize()}: on − off", _mean_difference(matched)
    teacher_pairs = list(itertools.combinations(dict.fromkeys(arm.teacher for arm in arms), 2))
    for a, b in teacher_pairs:
        rivals = [(arm, arm._replace(teacher=a)) for arm in arms if arm.teacher == b]
        if matched := [(arm, rival) for arm, rival in rivals if rival in arms]:
            yield f"Teacher: {b} − {a}", _mean_difference(matched)
    for a, b in teacher_pairs:
        with_b = [pair for pair in aided["review"] if pair[0].teacher == b]
        with_a = [(on._replace(teacher=a), off._replace(teacher=a)) for on, off in with_b]
        both = [pair for pair in zip(with_b, with_a, strict=True) if pair[1] in aided["review"]]
        if both:
            gain_b, gain_a = (_mean_difference(side) for side in zip(*both, strict=True))
            yield f"Gain from review: {b} − {a}", gain_b | {k: -w for k, w in gain_a.items()}


def _mean_difference(matched: Sequence[tuple[Arm, Arm]]) -> Weights:
    return {
        arm: sign / len(matched)
        for pair in matched
        for arm, sign in zip(pair, (1, -1), strict=True)
    }
