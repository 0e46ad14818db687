"""This module yields class orders from the highest score down, without listing them all.

It fills the positions from both ends: c₁, c_N, c₂, c_{N−1} and so on. Each term of the paper's
score then depends only on the class being added and on the latest class at the front. So dynamic
programming over sets of classes gives the best way to complete any partial order.
"""

import heapq
import itertools
from collections.abc import Iterator

import numpy as np

from analysis.stats.effectiveness import Floats

from .paper import first_terms

MAX_CLASSES = 16


def descending(matrix: Floats) -> Iterator[tuple[float, list[int]]]:
    count = len(matrix)
    # Each turn has a matrix of the gain from adding a class (row) after a front class (column).
    gains = [np.tile(first_terms(matrix)[:, None], count)]
    gains += [1 - matrix if turn % 2 else matrix for turn in range(1, count)]
    if count % 2:
        gains[-1] = np.ones_like(matrix)
    finish = _best_finishes(gains)

    def options(placed: tuple[int, ...]) -> list[tuple[float, int]]:
        turn, used = len(placed), sum(1 << each for each in placed)
        front = placed[(turn - 1) // 2 * 2] if placed else 0
        return sorted(
            (-gains[turn][c, front] - finish[used | 1 << c, front if turn % 2 else c], c)
            for c in range(count)
            if c not in placed
        )

    # Each partial order is completed in the best way, and the alternatives go onto the heap.
    ties = itertools.count()
    starts: list[tuple[float, int, tuple[int, ...]]] = [(-finish[0, 0], next(ties), ())]
    while starts:
        loss, _, placed = heapq.heappop(starts)
        while len(placed) < count:
            (least, chosen), *others = options(placed)
            for other_loss, other in others:
                heapq.heappush(starts, (loss + (other_loss - least), next(ties), (*placed, other)))
            placed = (*placed, chosen)
        yield -loss, [*placed[::2], *placed[1::2][::-1]]


def _best_finishes(gains: list[Floats]) -> Floats:
    """Tabulate the best remaining gain by set of used classes (as bits) and front class."""
    count = len(gains)
    sets = np.arange(1 << count)
    sizes = np.sum([sets >> each & 1 for each in range(count)], axis=0)
    finish = np.full((len(sets), count), -np.inf)
    finish[-1] = 0
    for turn, each in itertools.product(reversed(range(count)), range(count)):
        before = sets[(sizes == turn) & (sets >> each & 1 == 0)]
        after = finish[before | 1 << each]
        total = gains[turn][each] + (after if turn % 2 else after[:, [each]])
        finish[before] = np.maximum(finish[before], total)
    return finish
