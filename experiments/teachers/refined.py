"""psychlab's own teacher swaps examples in ALTA's set until it suits many learners."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from . import alta, hypotheses, newton_svm
from .hypotheses import Hypotheses
from .selection import Lesson, Teacher

SPACE_DRAWS = 10
# A swap must gain more than single precision could get wrong, or swapping might never end.
MIN_RELATIVE_GAIN = 1e-4
# Numbers below this would slow the processor down, and are far too small to matter.
MIN_FACTOR = 1e-12
# Reading the table of factors takes longer than the arithmetic, so one reading serves many sets.
SETS_PER_BATCH = 10

Singles = NDArray[np.float32]


@dataclass
class _Search:
    """Tries each place of a set in turn, until a whole round brings no swap."""

    chosen: list[int]
    place: int = 0
    unchanged: int = 0

    @property
    def others(self) -> list[int]:
        return self.chosen[: self.place] + self.chosen[self.place + 1 :]

    def step(self, expected: Singles) -> None:
        """`expected` has the error that each example of the pool would leave, in this place."""
        expected[self.others] = np.inf
        best = int(expected.argmin())
        if expected[best] < expected[self.chosen[self.place]] * (1 - MIN_RELATIVE_GAIN):
            self.chosen[self.place], self.unchanged = best, 0
        self.place, self.unchanged = (self.place + 1) % len(self.chosen), self.unchanged + 1


def teach(lesson: Lesson, sizes: Sequence[int], rng: Generator) -> Iterator[list[int]]:
    given = lesson.hypotheses
    # Nobody is judged on these draws, so they take the faster solver, whose rules barely differ.
    draws = [given] + [
        hypotheses.draw(given.problem, given.kind, rng, newton_svm.fit)
        for _ in range(SPACE_DRAWS - 1)
    ]
    errors, a = _errors_and_factors(draws, lesson)
    starts = alta.teach(lesson, sizes, rng)
    while searches := [_Search(chosen) for chosen in itertools.islice(starts, SETS_PER_BATCH)]:
        while going := [each for each in searches if each.unchanged < len(each.chosen)]:
            expected = _expected_errors([each.others for each in going], errors, a)
            for search, row in zip(going, expected, strict=True):
                search.step(row)
        yield from (each.chosen for each in searches)


def _errors_and_factors(draws: list[Hypotheses], lesson: Lesson) -> tuple[Singles, Singles]:
    """Give err(h) as (spaces, hypotheses), and A as (spaces, hypotheses, examples)."""
    pool = lesson.pool
    spaces = [space for each in draws for space in zip(each.rules, pool.signs, strict=True)]
    a = np.empty((len(spaces), draws[0].rules.shape[1], len(pool)), np.float32)
    errors = np.empty(a.shape[:2], np.float32)
    for place, (rules, signs) in enumerate(spaces):
        margins = (rules @ pool.points.T).astype(np.float32) * signs.astype(np.float32)
        is_wrong = margins <= 0
        errors[place] = np.count_nonzero(is_wrong, axis=-1) / len(pool)
        # A is σ(α·margin) where h is wrong and otherwise 1, as for the passive learner.
        exponents = np.clip(margins * -lesson.parameters.alpha, 0, -math.log(MIN_FACTOR))
        a[place] = 1 / (1 + is_wrong * np.exp(exponents))
    return errors, a


def _expected_errors(sets: list[list[int]], errors: Singles, a: Singles) -> Singles:
    """Give the mean error of the spaces after each set and one more example, as (sets, pool)."""
    # h* keeps a weight of 1, so the normaliser cannot underflow.
    weights = np.stack([a[:, :, each].prod(axis=-1) for each in sets], axis=1).clip(MIN_FACTOR)
    total = np.zeros((len(sets), a.shape[-1]), np.float32)
    for own, own_errors, factors in zip(weights, errors, a, strict=True):
        sums = np.concatenate([own * own_errors, own]) @ factors
        total += sums[: len(sets)] / sums[len(sets) :]
    return total / len(a)


teacher = Teacher(teach)
