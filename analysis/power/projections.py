"""What simulating one design gives, and the steps that both paradigms share."""

from dataclasses import dataclass

import numpy as np

from analysis.stats.effectiveness import Floats, Indices


@dataclass(frozen=True)
class Projection:
    design: str
    participants: int
    conditions: int
    # Each has a value for every effect tried.
    power: Floats
    reliability: Floats
    power_agreement: Floats | None = None


def group_sizes(people: int, groups: int) -> Indices:
    """As evenly as enrolment deals them."""
    return np.bincount(np.arange(people) % groups)


def replication_correlation(one: Floats, other: Floats) -> Floats:
    """From two studies' means as (effects, simulations, conditions), their correlation."""
    one, other = (each - each.mean(axis=2, keepdims=True) for each in (one, other))
    squares = (one**2).sum(axis=(1, 2)) * (other**2).sum(axis=(1, 2))
    return np.asarray((one * other).sum(axis=(1, 2)) / np.sqrt(squares))
