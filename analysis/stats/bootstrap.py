"""The bootstrap shows how scores would vary with other participants or seeds."""

import numpy as np
from numpy.random import Generator

from .contrasts import LEVEL
from .effectiveness import Floats
from .runs import Runs, batches, means_by, scores_from_means


def replicates(runs: Runs, count: int, rng: Generator) -> dict[str, Floats] | None:
    """Draw wild-bootstrap scores as (count, curricula), or None if no curriculum was run twice.

    The observed means hold noise already. Adding more would give rankings noisier than the real
    one, so they are first shrunk until signal and noise add up to the observed variance.
    """
    if runs.counts.max(initial=0) < 2:
        return None
    is_run, peers = runs.counts > 0, runs.counts[runs.curricula, None]
    centre = runs.values.mean(axis=0)
    # If a curriculum has only one run, all of its distance from the rest counts as noise.
    residuals = runs.values - np.where(peers > 1, runs.means[runs.curricula], centre)
    residuals -= means_by(runs.blocks, residuals, runs.blocks.max() + 1)[runs.blocks]
    residuals /= np.sqrt(peers * (peers - 1).clip(min=1))
    noise_variance = (residuals**2).sum(axis=0) / is_run.sum()
    signal_share = 1 - noise_variance / runs.means[is_run].var(axis=0).clip(min=1e-18)
    signal = centre + (runs.means[is_run] - centre) * np.sqrt(signal_share.clip(0, 1))

    starts, noises = (runs.counts.cumsum() - runs.counts)[is_run], []
    for size in batches(count, len(runs)):
        weights = runs.draw_per_unit(rng.normal(size=(size, runs.unit_count)))
        sums = [np.add.reduceat(weights * each, starts, axis=1) for each in residuals.T]
        noises.append(np.dstack(sums))
    means = np.full((count, runs.curriculum_count, 2), np.nan)
    means[:, is_run] = signal + np.concatenate(noises)
    return scores_from_means(means.clip([0, -1], 1))


def interval(
    estimate: float, replicated: Floats, limits: tuple[float, float]
) -> tuple[float, float] | None:
    """Return the replicates' 95% interval, centred on the estimate and cut to the limits."""
    usable = replicated[~np.isnan(replicated)]
    if len(usable) < len(replicated) / 2:
        return None
    low, middle, high = np.quantile(usable, [(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2]).tolist()
    return max(estimate + low - middle, limits[0]), min(estimate + high - middle, limits[1])
