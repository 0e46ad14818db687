"""This is the score of the paper's Curriculum Designer, from the distances M between classes.

It favours a first class that is equally far from the rest, then large steps, then classes that
resemble the early ones in reverse order. For c₁…c_N it is the sum of
    1 − Var{M(c₁, c_j), j ≥ 2}    for t = 1,
    M(c_t, c_{t−1})               for 1 < t ≤ ⌊N/2⌋,
    1 − M(c_t, c_{N−t+1})         for the rest.
"""

import numpy as np

from analysis.continual.orders import Indices, Orders, membership
from analysis.stats.effectiveness import Floats

from .distances import Distances

# Curricula are scored in parts when they have more distinct tasks than this, to bound memory.
MAX_TASKS_AT_ONCE = 1000


def scores(distances: Distances, orders: Orders) -> Floats:
    if len(orders.tasks) > MAX_TASKS_AT_ONCE:
        parts = np.array_split(np.arange(orders.count), -(-orders.rows.size // 500))
        return np.concatenate([scores(distances, orders.take(part).compact()) for part in parts])
    members = membership(orders.tasks, len(distances.matrix))
    sizes = members.sum(axis=1)
    shares, row_sizes = members / sizes[:, None], sizes[orders.rows]
    is_even = (row_sizes == row_sizes[:, :1]).all(axis=1)
    totals = np.empty(orders.count)
    if is_even.any():
        is_rescaled = distances.metric == "euclidean" and sizes.max() > 1
        totals[is_even] = _even_scores(distances.between(shares), orders.rows[is_even], is_rescaled)
    if not is_even.all():
        totals[~is_even] = _uneven_scores(distances.matrix, shares, sizes, orders.rows[~is_even])
    return totals


def first_terms(matrix: Floats) -> Floats:
    """Return the first term of the score, for each class that might come first."""
    others = ~np.eye(len(matrix), dtype=bool)
    return np.asarray(1 - matrix.var(axis=1, where=others))


def _even_scores(matrix: Floats, rows: Indices, is_rescaled: bool) -> Floats:
    scale = np.ones(len(rows))
    if is_rescaled:
        scale = np.max([matrix[column[:, None], rows].max(axis=1) for column in rows.T], axis=0)
        scale[scale == 0] = 1
    spread = matrix[rows[:, :1], rows[:, 1:]].var(axis=1) / scale**2
    return np.asarray(1 - spread + _later_terms(matrix, rows, scale))


def _uneven_scores(matrix: Floats, shares: Floats, sizes: Indices, rows: Indices) -> Floats:
    """Average the score over the orders within tasks. Each term is then a mean distance."""
    means = shares @ matrix @ shares.T
    # Two positions in one task never hold the same class.
    np.fill_diagonal(means, means.diagonal() * sizes / np.maximum(sizes - 1, 1))
    task_at = np.repeat(rows.ravel(), sizes[rows].ravel()).reshape(len(rows), -1)
    return np.asarray((shares @ first_terms(matrix))[rows[:, 0]] + _later_terms(means, task_at, 1))


def _later_terms(matrix: Floats, rows: Indices, scale: Floats | float) -> Floats:
    half = rows.shape[1] // 2
    front, mirrored = rows[:, :half], rows[:, ::-1][:, :half]
    steps, to_mirror = matrix[front[:, 1:], front[:, :-1]], matrix[mirrored, front]
    # With N odd, the middle position mirrors itself and scores 1.
    return np.asarray(rows.shape[1] - half + (steps.sum(axis=1) - to_mirror.sum(axis=1)) / scale)
