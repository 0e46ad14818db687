"""A projection is the simulated power and reliability of one design with one sample size."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.stats.effectiveness import Floats, Indices

ENOUGH_POWER = 0.8
# A finished plan is stored as JSON.
Results = dict[str, Any]


@dataclass(frozen=True)
class Projection:
    design: str
    participants: int
    conditions: int
    # Each array has a value for every effect that is tried.
    power: Floats
    reliability: Floats
    power_agreement: Floats | None = None
    # It compares an adaptive teacher with its yoked control, for which the effect may be another.
    is_yoked: bool = False


def group_sizes(people: int, groups: int) -> Indices:
    """Split the people into groups as evenly as enrolment does."""
    return np.bincount(np.arange(people) % groups)


def replication_correlation(one: Floats, other: Floats) -> Floats:
    """Correlate two studies' means, which have the shape (effects, simulations, conditions)."""
    one, other = (each - each.mean(axis=2, keepdims=True) for each in (one, other))
    squares = (one**2).sum(axis=(1, 2)) * (other**2).sum(axis=(1, 2))
    return np.asarray((one * other).sum(axis=(1, 2)) / np.sqrt(squares))
