"""These functions compute a one-sided p from a statistic's value under each relabelling.

The first value is the one observed, higher is more extreme, and NaN marks a relabelling under which
the statistic could not be computed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .effectiveness import Floats

SIGNIFICANCE = 0.05
# With fewer relabellings than this, no result could be significant.
MIN_RELABELLINGS = 20
ROUNDING = 1e-9


def p_value(statistics: Floats) -> float | None:
    usable = statistics[~np.isnan(statistics)]
    if np.isnan(statistics[0]) or len(usable) < MIN_RELABELLINGS:
        return None
    return float((usable >= statistics[0] - ROUNDING).mean())


def corrected(family: Sequence[Floats]) -> list[float | None]:
    """Apply Westfall and Young's step-down maximum to tests that share their relabellings.

    Five classes have 120 relabellings, so Holm's method could find nothing among over six tests.
    """
    scaled = {i: _scaled(each) for i, each in enumerate(family) if p_value(each) is not None}
    adjusted: list[float | None] = [None] * len(family)
    rising = sorted(scaled, key=lambda index: scaled[index][0])
    maxima: Any = np.fmax.accumulate([scaled[index] for index in rising]) if rising else []
    so_far = 0.0
    for index, highest in reversed(list(zip(rising, maxima, strict=True))):
        own = scaled[index]
        adjusted[index] = so_far = max(so_far, p_value(np.where(np.isnan(own), own, highest)) or 0)
    return adjusted


def hochberg(p_values: Sequence[float]) -> list[float]:
    """Correct tests that share no relabellings, by Hochberg's step-up method.

    Unlike Holm's, it can reject many tests at once whose p are all at the least possible.
    """
    falling = np.argsort(p_values)[::-1]
    adjusted = np.empty(len(falling))
    adjusted[falling] = np.minimum.accumulate(
        np.take(p_values, falling) * (1 + np.arange(len(falling)))
    )
    return list(map(float, adjusted))


def thresholds(family: Sequence[Floats]) -> list[float]:
    """Return the value that each statistic must pass to be the first that is significant."""
    maxima = np.fmax.reduce([_scaled(each) for each in family])
    limit = np.nanquantile(maxima, 1 - SIGNIFICANCE)
    return [float(np.nanmean(each) + limit * _spread(each)) for each in family]


def _scaled(statistics: Floats) -> Floats:
    return np.asarray((statistics - np.nanmean(statistics)) / _spread(statistics))


def _spread(statistics: Floats) -> float:
    return max(float(np.nanstd(statistics)), 1e-3)


def is_least(statistics: Floats) -> bool:
    """Say whether no relabelling reached the observed value, so that p could not be smaller."""
    as_large = int((statistics >= statistics[0] - ROUNDING).sum())
    return as_large == 1 and p_value(statistics) is not None


def is_significant(p: float | None) -> bool:
    return p is not None and p <= SIGNIFICANCE + ROUNDING
