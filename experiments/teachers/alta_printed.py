"""ALTA as printed (Wang and Sun 2021, Algorithm 1) simulates the looks for every candidate."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from .learners import Learner, LookSimulation
from .pools import Floats, Indices
from .selection import Lesson, Teacher

# A batch of this size stays in the processor's cache.
CELLS_PER_BATCH = 400_000


def teach(lesson: Lesson, sizes: Sequence[int], rng: Generator) -> Iterator[list[int]]:
    learner = Learner(lesson.hypotheses, lesson.parameters, "printed")
    chosen: list[int] = []
    for size in range(1, sizes[-1] + 1):
        candidates = np.delete(np.arange(len(lesson.pool)), chosen)
        sets = np.column_stack([*(np.full_like(candidates, each) for each in chosen), candidates])
        step = max(CELLS_PER_BATCH // (size * lesson.hypotheses.pool_errors.size), 1)
        # F is the prior's error less what remains, so the least remainder is the greatest F.
        remaining = [
            _simulate_looks(learner, sets[i : i + step]) for i in range(0, len(sets), step)
        ]
        chosen.append(int(candidates[np.concatenate(remaining).argmin()]))
        if size in sizes:
            yield list(chosen)


def _simulate_looks(learner: Learner, sets: Indices) -> Floats:
    looks = LookSimulation(learner, sets)
    for _ in range(sets.shape[1] * learner.parameters.eta):
        looks.look(looks.best())
    return looks.log_remaining_error


# The size is limited because the time grows with its cube.
teacher = Teacher(teach, model="printed", max_size=50)
