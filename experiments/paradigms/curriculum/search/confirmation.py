"""Compares the winner with the control, on the people of the confirmation alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEVEL = 0.95


class Comparison(NamedTuple):
    """The difference is the winner's mean less the control's, and the test is two-sided."""

    difference: float
    # These are None with one person in an arm, or if the scores vary in neither arm.
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    standard_error: float | None = None
    degrees_of_freedom: float | None = None


def compare(winner_scores: Sequence[float], control_scores: Sequence[float]) -> Comparison:
    """Applies Welch's test. Each arm needs at least one person."""
    # scipy is slow to import, and the server loads this package at start-up.
    from scipy.special import stdtr, stdtrit

    arms = [np.asarray(winner_scores, float), np.asarray(control_scores, float)]
    sizes = np.array([len(arm) for arm in arms])
    if not sizes.all():
        raise ValueError("The winner and the control each need at least one score.")
    difference = float(arms[0].mean() - arms[1].mean())
    if sizes.min() < 2:
        return Comparison(difference)
    variances = np.array([arm.var(ddof=1) for arm in arms]) / sizes
    # A few people who happen to agree exactly must not give an interval of no width.
    if (error := float(variances.sum() ** 0.5)) < 1e-9:
        return Comparison(difference)
    freedom = float(error**4 / (variances**2 / (sizes - 1)).sum())
    margin = error * float(stdtrit(freedom, (1 + LEVEL) / 2))
    p_value = 2 * float(stdtr(freedom, -abs(difference) / error))
    return Comparison(difference, difference - margin, difference + margin, p_value, error, freedom)
