"""Describes curricula by which class they teach in which task, and balances subsets on that."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..curricula import parse

Floats = NDArray[np.float64]

EXCHANGE_PASSES = 3


@lru_cache(maxsize=4)
def indicators(curricula: tuple[str, ...]) -> NDArray[np.bool_]:
    """Returns a row for each curriculum, and a column for each class and task that go together."""
    column_of: dict[tuple[str, int], int] = {}
    columns = [
        [
            column_of.setdefault((name, position), len(column_of))
            for position, task in enumerate(parse(text))
            for name in task
        ]
        for text in curricula
    ]
    table = np.zeros((len(curricula), len(column_of)), bool)
    for row, own in zip(table, columns, strict=True):
        row[own] = True
    table.flags.writeable = False
    return table


@lru_cache(maxsize=2)
def predictors(curricula: tuple[str, ...]) -> Floats:
    """Centres the indicators, and scales them so that their variances add up to 1.

    One prior then suits any number of classes. A rotation drops the redundant columns, which
    changes nothing under a prior that treats all columns alike.
    """
    table = indicators(curricula)
    centred = table - table.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(curricula))
    scaled: Floats = centred @ axes[:, variances > 1e-9] / np.sqrt(variances.sum() or 1)
    scaled.flags.writeable = False
    return scaled


def balanced_subset(curricula: Sequence[str], pool: Sequence[str], size: int) -> list[str]:
    """Picks from the pool so that each class is in each task about as often as in the whole pool.

    It adds the curriculum that leaves the least imbalance, one at a time, and then tries to
    exchange each. The one that comes first in the pool wins a tie.
    """
    row_of = {name: row for row, name in enumerate(curricula)}
    table = indicators(tuple(curricula))[[row_of[name] for name in pool]]
    by_column = np.ascontiguousarray(table.T).view(np.uint8)

    def overlaps(row: int) -> NDArray[np.int64]:
        shared = by_column[table[row]].sum(axis=0, dtype=np.uint8)
        return np.asarray(len(pool) * shared.astype(np.int64) - usual)

    # The costs are whole numbers, so that a tie is a tie on every computer.
    usual = table @ table.sum(axis=0)
    costs, is_free = -usual, np.ones(len(pool), bool)
    chosen: list[int] = []
    for turn in range(size * (1 + EXCHANGE_PASSES)):
        if turn >= size:
            is_free[dropped := chosen.pop(0)] = True
            costs -= overlaps(dropped)
        row = int(np.where(is_free, costs, np.iinfo(np.int64).max).argmin())
        chosen.append(row)
        is_free[row] = False
        costs += overlaps(row)
    return [pool[row] for row in sorted(chosen)]
