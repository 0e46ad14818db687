"""This module estimates a teaching study's means, and the effects that its design separates."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from analysis.stats import contrasts
from analysis.stats.contrasts import Estimate, Group
from experiments.paradigms.teaching.arms import AIDS, Arm

from .people import Person, by_arm, group

Weights = dict[Arm, float]


@dataclass(frozen=True)
class Outcome:
    """This is one measure. Conditions in which nobody has it are absent."""

    groups: dict[Arm, Group]

    def mean(self, arm: Arm) -> Estimate | None:
        return contrasts.estimate({self.groups[arm]: 1}) if arm in self.groups else None

    def among(self, arms: Sequence[Arm]) -> "Outcome":
        return Outcome({arm: own for arm, own in self.groups.items() if arm in arms})

    @property
    def pairs(self) -> dict[str, Estimate]:
        return self._family(
            {pair_name(a, b): {b: 1.0, a: -1.0} for a, b in pairs(list(self.groups))}
        )

    @property
    def effects(self) -> dict[str, Estimate]:
        return self._family(dict(effects(list(self.groups))))

    def _family(self, named: Mapping[str, Weights]) -> dict[str, Estimate]:
        return contrasts.corrected(
            {
                name: contrasts.estimate({self.groups[arm]: w for arm, w in weights.items()})
                for name, weights in named.items()
            }
        )


def outcome(people: Sequence[Person], arms: Sequence[Arm], measure: str) -> Outcome:
    return Outcome(
        {
            arm: found
            for arm, members in by_arm(people, arms).items()
            if (found := group(members, [each.measures.get(measure) for each in members]))
        }
    )


def pairs(arms: Sequence[Arm]) -> list[tuple[Arm, Arm]]:
    """Leave out a teacher against its own yoked control, which `yoking` compares within pairs."""
    every = itertools.combinations(arms, 2)
    return [(a, b) for a, b in every if a.without("yoked") != b.without("yoked")]


def pair_name(first: Arm, second: Arm) -> str:
    return f"{second} − {first}"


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
    teachers = list(dict.fromkeys(map(teacher_of, arms)))
    for a, b in pairs(teachers):
        rivals = [(arm, _taught_by(arm, a)) for arm in arms if teacher_of(arm) == b]
        if matched := [(arm, rival) for arm, rival in rivals if rival in arms]:
            yield f"Teacher: {b} − {a}", _mean_difference(matched)
    for a, b in itertools.combinations(teachers, 2):
        with_b = [pair for pair in aided["review"] if teacher_of(pair[0]) == b]
        with_a = [(_taught_by(on, a), _taught_by(off, a)) for on, off in with_b]
        both = [pair for pair in zip(with_b, with_a, strict=True) if pair[1] in aided["review"]]
        if both:
            gain_b, gain_a = (_mean_difference(side) for side in zip(*both, strict=True))
            yield f"Gain from review: {b} − {a}", gain_b | {k: -w for k, w in gain_a.items()}


def teacher_of(arm: Arm) -> Arm:
    """Drop the aids. A yoked control counts as a teacher of its own."""
    return Arm(arm.teacher, yoked=arm.yoked)


def _taught_by(arm: Arm, teacher: Arm) -> Arm:
    return arm._replace(teacher=teacher.teacher, yoked=teacher.yoked)


def _mean_difference(matched: Sequence[tuple[Arm, Arm]]) -> Weights:
    return {
        arm: sign / len(matched)
        for pair in matched
        for arm, sign in zip(pair, (1, -1), strict=True)
    }
