"""This module estimates groups' means and contrasts, allowing for shared teaching sets.

People who were taught with one set are not independent, so the set is the unit: a jackknife leaves
out one set at a time. Sets from one seed are left out together, which pairs them across groups.
With equal numbers this is exactly the t test on the sets' means, paired or Welch's as fits.
A sequence that an adaptive teacher made is a set too, which its yoked controls share.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from scipy import stats

from .effectiveness import Floats

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    value: float
    # These are None where the data cannot say how uncertain the value is.
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    p_corrected: float | None = None


class Group:
    def __init__(
        self, values: Sequence[float], sets: Sequence[Hashable | None], *, needs_sets: bool = False
    ) -> None:
        """A person whose set is None shares it with nobody.

        With one set there is no spread between sets to measure, so the person is the unit and the
        claim is about that set. With `needs_sets` there is then no interval at all.
        """
        self.count, self.mean = len(values), fmean(values)
        self.has_one_set = not needs_sets and len(set(sets)) == 1 and sets[0] is not None
        units: dict[Hashable, list[float]] = defaultdict(list)
        for value, its_set in zip(values, sets, strict=True):
            units[object() if self.has_one_set or its_set is None else its_set].append(value)
        scale = (1 - 1 / len(units)) ** 0.5
        self.influences = {
            unit: scale * (sum(own) - len(own) * self.mean) / (self.count - len(own))
            for unit, own in units.items()
            if len(units) > 1
        }


def estimate(weights: Mapping[Group, float], level: float = LEVEL) -> Estimate:
    """Estimate the weighted sum of the groups' means, with its interval and a test against 0."""
    value = sum(weight * group.mean for group, weight in weights.items())
    if not all(group.influences for group in weights):
        return Estimate(value)
    variances, dofs = [], []
    for block in _linked(weights):
        influences: dict[Hashable, float] = defaultdict(float)
        for group in block:
            for unit, influence in group.influences.items():
                influences[unit] += weights[group] * influence
        variances.append(sum(each**2 for each in influences.values()))
        dofs.append(min(len(group.influences) for group in block) - 1)
    error = sum(variances) ** 0.5
    # A few people who happen to agree exactly must not give an interval of no width.
    if error < 1e-9:
        return Estimate(value)
    dof = error**4 / sum(v**2 / f for v, f in zip(variances, dofs, strict=True))
    margin = error * float(stats.t.ppf((1 + level) / 2, dof))
    p_value = 2 * float(stats.t.sf(abs(value) / error, dof))
    return Estimate(value, value - margin, value + margin, p_value)


def _linked(groups: Iterable[Group]) -> list[list[Group]]:
    """Sort the groups into blocks that share no set, and so are independent of each other."""
    blocks: list[list[Group]] = []
    for group in groups:
        units = group.influences.keys()
        apart = [b for b in blocks if all(units.isdisjoint(each.influences) for each in b)]
        joined = [each for block in blocks if block not in apart for each in block]
        blocks = [*apart, [*joined, group]]
    return blocks


def corrected(family: Mapping[str, Estimate]) -> dict[str, Estimate]:
    adjusted = holm([each.p_value for each in family.values()])
    return {
        name: replace(each, p_corrected=p_value)
        for (name, each), p_value in zip(family.items(), adjusted, strict=True)
    }


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Apply Holm's correction to the p values that are not None."""
    tested = [each for each in p_values if each is not None]
    adjusted = iter(holm_along_rows(np.array(tested)))
    return [None if each is None else float(next(adjusted)) for each in p_values]


def holm_along_rows(p_values: Floats) -> Floats:
    # statsmodels takes one family at a time, and collects garbage for a tenth of a second in each.
    order = np.argsort(p_values)
    scaled = np.take_along_axis(p_values, order, -1) * np.arange(p_values.shape[-1], 0, -1)
    return np.take_along_axis(np.maximum.accumulate(scaled, -1).clip(max=1), np.argsort(order), -1)
