"""EXPLAIN (Mac Aodha et al. 2018) is STRICT, but prefers typical examples with simple maps."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator
from scipy.special import log_expit

from .greedy import choose_greedily
from .pools import Floats
from .selection import Lesson, Teacher


def teach(lesson: Lesson, sizes: Sequence[int], rng: Generator) -> Iterator[list[int]]:
    pool, entropies = lesson.pool, lesson.map_entropies
    outlierness, difficulty = np.zeros((2, len(pool)))
    for name in np.unique(pool.classes):
        is_member = pool.classes == name
        members = pool.points[is_member]
        # The mean squared distance to a class is that to its centre, plus the class's own spread.
        to_centre = ((members - members.mean(axis=0)) ** 2).sum(axis=1)
        outlierness[is_member] = to_centre + to_centre.mean()
        if entropies is not None and (has_map := is_member & ~np.isnan(entropies)).any():
            difficulty[has_map] = entropies[has_map] - entropies[has_map].mean()
    log_factor = log_expit(_rescaled(difficulty)) + log_expit(_rescaled(outlierness))
    return choose_greedily(lesson, sizes, lambda chosen: log_factor)


def _rescaled(values: Floats) -> Floats:
    # Differences that are only rounding must not be stretched over the whole range.
    return np.asarray((values - values.min()) / max(np.ptp(values), 1e-9))


teacher = Teacher(teach)
