"""ALTA as printed (Wang and Sun 2021, Algorithm 1) simulates the looks for every candidate."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from .learners import Learner, LookSimulation
from .pools import Floats, Indices
from .selection import Lesson, Teacher

# A batch of this size stays in the processor's cache.
CELLS_PER_BATCH = 150_000


class _CandidateLooks(LookSimulation):
    """The sets differ only in their last example, so one matrix product serves for the others."""

    def __init__(self, learner: Learner, sets: Indices, pool_factors: Floats) -> None:
        super().__init__(learner, sets, pool_factors)
        self._sets = sets
        self._shared, self._own = pool_factors[sets[0, :-1]], pool_factors[sets[:, -1]]

    def _sums_after_each(self) -> Floats:
        own = self._weighted_errors[:, None] @ self._own[:, :, None]
        return np.hstack([self._weighted_errors @ self._shared.T, own[:, 0]])

    def _factors_of(self, indices: Indices) -> Floats:
        return np.asarray(self._factors[self._sets[self._rows, indices]])


def teach(lesson: Lesson, sizes: Sequence[int], rng: Generator) -> Iterator[list[int]]:
    learner = Learner(lesson.hypotheses, lesson.parameters, "printed")
    everything = np.arange(len(lesson.pool))
    factors = np.empty((len(everything), lesson.hypotheses.pool_errors.size))
    step = max(CELLS_PER_BATCH // factors.shape[1], 1)
    for i in range(0, len(everything), step):
        factors[i : i + step] = learner.look_factors(everything[i : i + step])
    chosen: list[int] = []
    for size in range(1, sizes[-1] + 1):
        candidates = np.delete(everything, chosen)
        sets = np.column_stack([*(np.full_like(candidates, each) for each in chosen), candidates])
        # F is the prior's error less what remains, so the least remainder is the greatest F.
        remaining = [
            _simulate_looks(learner, sets[i : i + step], factors) for i in range(0, len(sets), step)
        ]
        chosen.append(int(candidates[np.concatenate(remaining).argmin()]))
        if size in sizes:
            yield list(chosen)


def _simulate_looks(learner: Learner, sets: Indices, pool_factors: Floats) -> Floats:
    looks = _CandidateLooks(learner, sets, pool_factors)
    for _ in range(sets.shape[1] * learner.parameters.eta):
        looks.look(looks.best())
    return looks.log_remaining_error


# The size is limited because the time grows with its cube.
teacher = Teacher(teach, model="printed", max_size=50)
