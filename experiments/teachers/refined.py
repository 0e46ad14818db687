"""psychlab's own teacher swaps examples in ALTA's set until it suits many learners."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from . import alta, hypotheses
from .learners import Learner
from .selection import Lesson, Teacher

SPACE_DRAWS = 10
# A swap must gain more than single precision could get wrong, or swapping might never end.
MIN_RELATIVE_GAIN = 1e-4
# Numbers below this would slow the processor down, and are far too small to matter.
MIN_FACTOR = 1e-12


def teach(lesson: Lesson, sizes: Sequence[int], rng: Generator) -> Iterator[list[int]]:
    given = lesson.hypotheses
    draws = [given] + [
        hypotheses.draw(given.problem, given.kind, rng) for _ in range(SPACE_DRAWS - 1)
    ]
    errors = np.concatenate([each.pool_errors for each in draws]).astype(np.float32)
    a = np.empty((*errors.shape, len(lesson.pool)), np.float32)
    for each, part in zip(draws, np.split(a, SPACE_DRAWS), strict=True):
        part[:] = np.maximum(np.exp(Learner(each, lesson.parameters).log_a()), MIN_FACTOR)

    for chosen in alta.teach(lesson, sizes, rng):
        place, unchanged = 0, 0
        while unchanged < len(chosen):
            others = chosen[:place] + chosen[place + 1 :]
            # h* keeps a weight of 1, so the normaliser cannot underflow.
            weights = np.maximum(a[:, :, others].prod(axis=-1), MIN_FACTOR)
            sums = np.stack([weights * errors, weights], axis=1) @ a
            expected = (sums[:, 0] / sums[:, 1]).mean(axis=0)
            expected[others] = np.inf
            best = int(expected.argmin())
            if expected[best] < expected[chosen[place]] * (1 - MIN_RELATIVE_GAIN):
                chosen[place], unchanged = best, 0
            place, unchanged = (place + 1) % len(chosen), unchanged + 1
        yield chosen


teacher = Teacher(teach)
