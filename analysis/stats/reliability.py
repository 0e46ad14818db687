"""Reliability says how well a source's ranking would repeat."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import stats

from . import rankings
from .contrasts import LEVEL
from .effectiveness import MEASURES, Floats
from .runs import Runs, batches, scores_from_means

MIN_REPEATED = 3
# Below this, most of a ranking's variance is noise.
MIN_RELIABILITY = 0.5


@dataclass(frozen=True)
class Reliability:
    # This is Spearman's ρ between the halves, averaged over splits.
    split_half: float
    # These count the curricula with two or more runs, on which the estimate rests, and their runs.
    curricula: int
    runs: int

    @property
    def value(self) -> float:
        """This applies the Spearman–Brown correction. Halves that disagree give 0."""
        return 2 * self.split_half / (1 + self.split_half) if self.split_half > 0 else 0

    @property
    def interval(self) -> tuple[float, float]:
        low, high = self.quantiles(np.array([1 - LEVEL, 1 + LEVEL]) / 2).clip(0).tolist()
        return min(low, self.value), max(high, self.value)

    def quantiles(self, levels: Floats, above: float = -np.inf) -> Floats:
        """Return these quantiles of the true reliability, given that it is above a bound.

        One less the reliability is a ratio of two variances, so its error has the F distribution.
        """
        noise_share = max((1 - self.split_half) / max(1 + self.split_half, 0.5), 1e-9)
        dofs = self.curricula - 1, self.runs - self.curricula
        possible = stats.f.cdf((1 - above) / noise_share, *dofs)
        found = 1 - noise_share * stats.f.ppf((1 - levels) * possible, *dofs)
        return np.asarray(np.maximum(found, above).clip(max=1))


def split_half(runs: Runs, splits: int, rng: Generator) -> dict[str, Reliability | None]:
    """Estimate each measure's reliability. A seed is in the same half for every curriculum."""
    is_repeated = runs.counts[runs.curricula] > 1
    counts = runs.counts[runs.counts > 1]
    if len(counts) < MIN_REPEATED:
        return dict.fromkeys(MEASURES)
    sizes, sums = np.column_stack([counts // 2, counts - counts // 2]).ravel(), []
    for size in batches(splits, len(runs)):
        keys = runs.curricula + runs.draw_per_unit(rng.random((size, runs.unit_count))) / 2
        shuffled = runs.values[is_repeated][np.argsort(keys[:, is_repeated])]
        sums.append(np.add.reduceat(shuffled, sizes.cumsum() - sizes, axis=1))
    means = np.concatenate(sums) / sizes[:, None]
    one, other = scores_from_means(means[:, 0::2]), scores_from_means(means[:, 1::2])
    by_measure: dict[str, Reliability | None] = dict.fromkeys(MEASURES)
    for measure in MEASURES:
        if not rankings.all_tie(runs.scores[measure][runs.counts > 1]):
            # A half whose scores all tie counts as ρ = 0.
            rhos = rankings.spearman(*rankings.on_shared(one[measure], other[measure]))
            mean = float(np.nan_to_num(rhos).mean())
            by_measure[measure] = Reliability(mean, len(counts), int(counts.sum()))
    return by_measure
