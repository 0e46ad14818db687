"""Solves the linear SVM of `pools.fit_linear_rule` by Newton's method.

For one small cluster against the rest, scikit-learn's solver takes hundreds of steps and stops a
little short of the optimum. This takes about ten, and reaches it.
"""

import numpy as np

from .pools import Floats

MAX_STEPS = 100
STEP_SIZES = 0.5 ** np.arange(20)


def fit(points: Floats, signs: Floats) -> Floats:
    """Minimise ½‖w‖² + Σ max(1 − y·w·x, 0)²."""
    signed = points * signs[:, None]
    rule, margins = np.zeros(points.shape[1]), np.zeros(len(points))
    for _ in range(MAX_STEPS):
        is_active = margins < 1
        goal = _ridge(signed[is_active])
        goal_margins = signed @ goal
        if np.array_equal(goal_margins < 1, is_active):
            return goal
        for size in STEP_SIZES:
            moved = rule + size * (goal - rule), margins + size * (goal_margins - margins)
            if _loss(*moved) < _loss(rule, margins):
                break
        else:
            # No step helps, so only rounding separates the rule from the optimum.
            break
        rule, margins = moved
    return rule


def _loss(rule: Floats, margins: Floats) -> float:
    return float(rule @ rule / 2 + (np.maximum(1 - margins, 0) ** 2).sum())


def _ridge(signed: Floats) -> Floats:
    """Find the optimum if just these examples count, by the smaller of two equal systems."""
    count, width = signed.shape
    if count < width:
        gram = signed @ signed.T + np.eye(count) / 2
        return np.asarray(np.linalg.solve(gram, np.ones(count)) @ signed)
    gram = signed.T @ signed + np.eye(width) / 2
    return np.asarray(np.linalg.solve(gram, signed.sum(axis=0)))
