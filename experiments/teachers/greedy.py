"""STRICT, EXPLAIN and ALTA share this search, whose memory is linear in the pool."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from .learners import TINY, Learner
from .pools import Floats
from .selection import Lesson


def choose_greedily(
    lesson: Lesson, sizes: Sequence[int], log_factor: Callable[[list[int]], Floats | float]
) -> Iterator[list[int]]:
    """Add the example that minimises factor·Σ weight·A·err, given those chosen so far."""
    log_a = Learner(lesson.hypotheses, lesson.parameters).log_a().reshape(-1, len(lesson.pool))
    a = np.exp(log_a)
    log_weighted_errors = np.log(np.maximum(lesson.hypotheses.pool_errors.ravel(), TINY))
    chosen: list[int] = []
    while len(chosen) < sizes[-1]:
        sums = np.exp(log_weighted_errors - log_weighted_errors.max()) @ a
        costs = np.log(np.maximum(sums, TINY)) + log_factor(chosen)
        costs[chosen] = np.inf
        chosen.append(int(costs.argmin()))
        log_weighted_errors += log_a[:, chosen[-1]]
        if len(chosen) in sizes:
            yield list(chosen)
