"""Estimates how hard each example is, for the schedule easy-first."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from sklearn.preprocessing import scale

from .pools import Floats, fit_linear_rule

FOLDS = 5


def estimate_difficulties(
    features: Floats, classes: Sequence[str], groups: Sequence[str], rng: Generator
) -> Floats:
    """Return minus each example's margin, under linear rules fitted without its group.

    The margin is the score of the example's own class less the best score of another.
    """
    points = np.column_stack([scale(features), np.ones(len(features))])
    names, labels = np.unique(classes, return_inverse=True)
    _, first_rows, group_of = np.unique(groups, return_index=True, return_inverse=True)
    # Groups are dealt to the folds class by class, so that no fold takes the whole of a class.
    dealt = np.lexsort([rng.random(len(first_rows)), labels[first_rows]])
    folds = np.argsort(dealt)[group_of] % FOLDS
    is_own = labels[:, None] == np.arange(len(names))
    scores = np.zeros(is_own.shape)
    for fold in np.unique(folds):
        for label, is_member in enumerate(is_own[folds != fold].T):
            if is_member.any() and not is_member.all():
                rule = fit_linear_rule(points[folds != fold], np.where(is_member, 1.0, -1.0))
                scores[folds == fold, label] = points[folds == fold] @ rule
    return np.asarray(np.where(is_own, -np.inf, scores).max(axis=1) - scores[is_own])
