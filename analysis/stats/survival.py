"""This module estimates trials to criterion, where some people stop before they reach it.

As in `contrasts`, the teaching set is the unit wherever people share sets.
"""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from . import contrasts
from .contrasts import LEVEL
from .effectiveness import Floats
from .permutations import ROUNDING


class Times:
    def __init__(
        self, trials: Sequence[float], reached: Sequence[bool], sets: Sequence[Hashable | None]
    ) -> None:
        """Someone who has not reached the criterion is censored at their number of trials."""
        self.trials, self.reached = np.array(trials, float), np.array(reached, bool)
        self.sets = sets
        numbers: dict[Hashable, int] = {}
        units = [object() if each is None else each for each in sets]
        self.units = np.array([numbers.setdefault(unit, len(numbers)) for unit in units])
        self.shares_sets = 1 < len(numbers) < len(sets)

    def censored(self, kept: Any = slice(None)) -> "stats.CensoredData[Any]":
        return stats.CensoredData.right_censored(self.trials[kept], ~self.reached[kept])


class Median(NamedTuple):
    # Each is None if it lies beyond the last trial that anyone took.
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Curve:
    """From each of `trials` on, `remaining` is the share who have yet to reach the criterion."""

    trials: Floats
    remaining: Floats
    low: Floats
    high: Floats

    @property
    def median(self) -> Median:
        """The interval is where the band crosses a half, as Brookmeyer and Crowley define it."""
        lines = self.remaining, self.low, self.high
        below = (self.trials[line <= 0.5 + ROUNDING] for line in lines)
        return Median(*(float(each[0]) if len(each) else None for each in below))


def kaplan_meier(times: Times) -> Curve:
    """The band is pointwise, and is made on the log-log scale so that it stays within 0 to 1."""
    fitted = stats.ecdf(times.censored()).sf
    trials, remaining = fitted.quantiles, fitted.probabilities
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "The confidence interval is undefined")
        band: Any = fitted.confidence_interval(LEVEL, method="log-log")
        low, high = band.low.probabilities, band.high.probabilities
        if times.shares_sets:
            # A few sets can agree by luck, so they never narrow the band that people alone give.
            stretch = np.exp(_margin_by_sets(times, trials) / (remaining * -np.log(remaining)))
            low, high = np.fmin(low, remaining**stretch), np.fmax(high, remaining ** (1 / stretch))
    # The scale has no band at 1 or at 0. At 0, the top of the band stays where it last was.
    low = np.where(np.isnan(low), remaining, low)
    high = np.where(remaining > 0, np.nan_to_num(high, nan=1), np.nan)
    return Curve(trials, remaining, low, np.nan_to_num(high, nan=np.r_[1, high][-2]))


def log_rank(one: Times, other: Times) -> float | None:
    """Return the p value of the log-rank test, or None where the data allow no test."""
    if min(len(one.trials), len(other.trials)) < 2:
        return None
    if not (one.shares_sets or other.shares_sets):
        with np.errstate(all="ignore"):
            p_value = float(stats.logrank(one.censored(), other.censored()).pvalue)
        return None if np.isnan(p_value) else p_value
    # The test's statistic is a sum of a score for each person, so it can be jackknifed by sets.
    trials, reached = np.r_[one.trials, other.trials], np.r_[one.reached, other.reached]
    distinct, places, counts = np.unique(trials, return_inverse=True, return_counts=True)
    hazards = np.bincount(places, reached, len(distinct)) / counts[::-1].cumsum()[::-1]
    scores = np.split(reached - hazards.cumsum()[places], [len(one.trials)])
    first, second = (
        contrasts.Group(own.tolist(), times.sets)
        for own, times in zip(scores, (one, other), strict=True)
    )
    return contrasts.estimate({first: 1, second: -1}).p_value


def _margin_by_sets(times: Times, trials: Floats) -> Floats:
    count = times.units.max() + 1
    without = [stats.ecdf(times.censored(times.units != unit)).sf for unit in range(count)]
    error = np.sqrt((count - 1) * np.var([each.evaluate(trials) for each in without], axis=0))
    return np.asarray(error * stats.t.ppf((1 + LEVEL) / 2, count - 1))
