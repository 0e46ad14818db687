"""This test says whether order has any effect, in a search that drops orders stage by stage.

The usual analysis of variance is blind here: a search gives a lucky order more people, which
dilutes its luck, so the orders' means differ less than shuffled ones do.
"""

import numpy as np
from numpy.random import Generator
from scipy import sparse

from .effectiveness import Floats, Indices
from .permutations import ROUNDING
from .runs import batches


def permutation_test(
    values: Floats, task_of: Indices, stages: Indices, permutation_count: int, rng: Generator
) -> float | None:
    """Return p for whether people with the same or similar orders have similar values.

    `task_of` has the task that taught each class to each person. Each stage's people are shuffled
    against the earlier stages as they really were, since those decided which orders it held.
    """
    if len(np.unique(task_of, axis=0)) < 2 or len(values) - len(np.unique(stages)) < 2:
        return None
    features = _features(task_of)
    earlier, observed, shuffled = np.zeros(features.shape[1]), 0.0, np.zeros(permutation_count)
    for stage in np.unique(stages):
        own, its_features = values[stages == stage], features[stages == stage]
        # Without rounding, equal values would differ by the rounding errors of their mean.
        centred = (own - own.mean()).round(12)
        sizes = batches(permutation_count, max(its_features.shape))
        rows = (rng.permuted(np.tile(centred, (size, 1)), axis=1) for size in sizes)
        shuffled += np.concatenate([((earlier + e @ its_features) ** 2).sum(axis=1) for e in rows])
        earlier += centred @ its_features
        observed += float(earlier @ earlier)
    return (int((shuffled >= observed * (1 - ROUNDING)).sum()) + 1) / (permutation_count + 1)


def _features(task_of: Indices) -> sparse.csr_array:
    """Mark each person's order, and each of its classes in its task. The two weigh the same."""
    count, class_count = task_of.shape
    orders = np.unique(task_of, axis=0, return_inverse=True)[1].ravel()
    terms = orders.max() + 1 + np.arange(class_count) * (task_of.max() + 1) + task_of
    weights = np.tile([1, *[class_count**-0.5] * class_count], count)
    cells = np.arange(count).repeat(class_count + 1), np.column_stack([orders, terms]).ravel()
    return sparse.csr_array((weights, cells))
