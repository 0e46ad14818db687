"""These statistics say whether conditions differ at all, and by how much."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import stats

from .contrasts import LEVEL
from .effectiveness import Floats, Indices
from .permutations import ROUNDING
from .rankings import all_tie
from .runs import batches, means_by


@dataclass(frozen=True)
class VarianceComponents:
    """These come from a one-way analysis of variance with random conditions."""

    between_mean_square: float
    within_mean_square: float
    between_dof: int
    within_dof: int
    typical_count: float
    full_scale: float

    @property
    def within_sd(self) -> float:
        return float(self.within_mean_square**0.5)

    @property
    def between_sd(self) -> float:
        """This is the SD of the conditions' true means, which is less than the observed SD."""
        return self._between_sd(1)

    @property
    def between_sd_interval(self) -> tuple[float, float]:
        least, most = stats.f.interval(LEVEL, self.between_dof, self.within_dof)
        return self._between_sd(float(most)), self._between_sd(float(least))

    def _between_sd(self, ratio: float) -> float:
        excess = self.between_mean_square / ratio - self.within_mean_square
        # With few conditions, the formula can exceed the largest SD that this scale allows.
        return float(min((max(excess, 0) / self.typical_count) ** 0.5, self.full_scale / 2))


def variance_components(
    values: Floats, conditions: Indices, blocks: Indices, full_scale: float = 1
) -> VarianceComponents | None:
    """Return None unless there are two conditions, and one of them has two values."""
    _, conditions, counts = np.unique(conditions, return_inverse=True, return_counts=True)
    between_dof = len(counts) - 1
    within_dof = len(values) - len(counts) - (len(np.unique(blocks)) - 1)
    if min(between_dof, within_dof) < 1:
        return None
    centred = _centred(values, blocks)
    means = means_by(conditions, centred, len(counts))
    return VarianceComponents(
        float(counts @ means**2) / between_dof,
        float(((centred - means[conditions]) ** 2).sum()) / within_dof,
        between_dof,
        within_dof,
        float(len(values) - counts @ counts / len(values)) / between_dof,
        full_scale,
    )


def permutation_test(
    values: Floats, conditions: Indices, blocks: Indices, permutation_count: int, rng: Generator
) -> float | None:
    """Return p for the variance between conditions, by shuffling values within their blocks."""
    if variance_components(values, conditions, blocks) is None:
        return None
    order = np.argsort(conditions, kind="stable")
    centred, blocks = _centred(values, blocks)[order], blocks[order]
    _, starts, counts = np.unique(conditions[order], return_index=True, return_counts=True)

    def between(rows: Floats) -> Floats:
        return np.asarray(np.add.reduceat(rows, starts, axis=1) ** 2 @ (1 / counts))

    # Each size of block gets an array of the values' indices, with a row for each block.
    by_block, sizes = np.argsort(blocks, kind="stable"), np.bincount(blocks)[blocks]
    members = [by_block[sizes[by_block] == size].reshape(-1, size) for size in np.unique(sizes)]
    observed, as_large = between(centred[None])[0], 0
    for count in batches(permutation_count, len(values)):
        rows = np.tile(centred, (count, 1))
        for indices in members:
            rows[:, indices] = rng.permuted(rows[:, indices], axis=2)
        as_large += int((between(rows) >= observed * (1 - ROUNDING)).sum())
    return (as_large + 1) / (permutation_count + 1)


def share_explained(scores: Floats, groups: Indices) -> tuple[float, float] | None:
    """Return the share of the scores' variance that lies between groups, and that by chance."""
    is_scored = ~np.isnan(scores)
    distinct, groups = np.unique(groups[is_scored], return_inverse=True)
    if all_tie(scores) or len(distinct) == len(groups):
        return None
    fitted = means_by(groups, scores[is_scored], len(distinct))[groups]
    return float(fitted.var() / scores[is_scored].var()), (len(distinct) - 1) / (len(groups) - 1)


def _centred(values: Floats, blocks: Indices) -> Floats:
    # Without rounding, equal values would differ by the rounding errors of their means.
    return np.asarray(values - means_by(blocks, values, blocks.max() + 1)[blocks]).round(12)
