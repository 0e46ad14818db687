"""Estimates every curriculum's effect from everyone's scores.

score = the stage's mean + class-by-position terms + trust × a machine's ranking + the
curriculum's residual + noise. docs/analysis/order-model.md states the model and its priors.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from experiments.paradigms.common.stages import Observation

from . import positions
from .positions import Floats

Ranking = Mapping[str, float]

# The prior on the noise counts as much as one person who is this far from their expected score.
PRIOR_NOISE_SD = 0.15
# The two standard deviations between curricula are log-normal multiples of the noise's.
PRIOR_RATIO = 0.2
PRIOR_LOG_RATIO_SD = 1.0
# The rankings' weights together have this standard deviation, as a multiple of the noise's.
PRIOR_TRUST_RATIO = 0.2
# Each multiple is sought from about 0.01 to 18. A residual's value costs a matrix decomposition.
RESIDUAL_LOG_RATIOS = np.log(PRIOR_RATIO) + np.linspace(-3, 4.5, 11)
POSITION_LOG_RATIOS = np.log(PRIOR_RATIO) + np.linspace(-3, 4.5, 151)

DRAWS = 4000
DRAWS_AT_ONCE = 250


class Trust(NamedTuple):
    """The weight is the gain in score for each standard deviation of a machine's ranking."""

    weight: float
    standard_error: float


@dataclass(frozen=True)
class Fit:
    """The arrays go by curriculum. Everything is on the scores' scale, from 0 to 1."""

    curricula: tuple[str, ...]
    # An effect is a posterior mean, and is measured from the mean of all the curricula.
    effects: Floats
    standard_errors: Floats
    # This is what these people would score on the mean curriculum. It is NaN without people.
    mean_score: float
    # This is the spread between curricula that their class-by-position terms make together.
    position_sd: float
    residual_sd: float
    noise_sd: float
    trust: dict[str, Trust]
    # The posterior's errors are a part that curricula share, and a part that is each one's own.
    shared_errors: Floats = field(repr=False)
    own_errors: Floats = field(repr=False)

    def draw_effects(self, rng: Generator, count: int) -> Floats:
        """Returns draws from the posterior, shaped (draws, curricula)."""
        shared = rng.standard_normal((count, self.shared_errors.shape[1])) @ self.shared_errors.T
        own = rng.standard_normal((count, len(self.curricula))) * self.own_errors
        return np.asarray(self.effects + shared + own - own.mean(axis=1, keepdims=True))

    def chances_of_best(self, rng: Generator) -> Floats:
        batches = range(DRAWS // DRAWS_AT_ONCE)
        best = np.concatenate([self.draw_effects(rng, DRAWS_AT_ONCE).argmax(1) for _ in batches])
        return np.bincount(best, minlength=len(self.curricula)) / len(best)


def fit(
    curricula: Sequence[str],
    observations: Sequence[Observation],
    rankings: Mapping[str, Ranking] = {},
) -> Fit:
    """Every observation's condition must be one of the curricula."""
    names = tuple(curricula)
    terms = positions.predictors(names)
    machines = [standardise(names, ranking) for ranking in rankings.values()]
    predictors = np.column_stack([terms, *machines])
    sums = _Sums(names, observations, predictors, len(machines))
    position_ratio, residual_ratio = sums.likeliest_ratios()

    # All variances are multiples of the noise's until that is known.
    products = sums.products(np.array([residual_ratio**2]))[0]
    precision, with_score = products[:-1, :-1], products[:-1, -1]
    precision[np.diag_indices(terms.shape[1])] += position_ratio**-2
    root = np.linalg.inv(np.linalg.cholesky(precision)).T
    weights = root @ (with_score @ root)
    noise_sd = float(np.sqrt(sums.noise_variance(products[-1, -1] - with_score @ weights)))

    # A curriculum's residual takes this share of what the weights leave of its people's mean.
    shares = 1 - 1 / (1 + sums.counts * residual_ratio**2)
    residuals = shares * (sums.means[:, -1] - sums.means[:, :-1] @ weights)
    width = predictors.shape[1]
    effects = predictors @ weights[:width] + residuals - residuals.mean()
    loadings = -shares[:, None] * sums.means[:, :-1]
    loadings[:, :width] += predictors
    shared = noise_sd * (loadings - loadings.mean(axis=0)) @ root
    own = (noise_sd * residual_ratio) ** 2 * (1 - shares)
    variances = (shared**2).sum(axis=1) + own * (1 - 2 / len(names)) + own.mean() / len(names)
    return Fit(
        curricula=names,
        effects=effects,
        standard_errors=np.sqrt(variances.clip(min=0)),
        mean_score=float(sums.raw_mean + sums.stage_shares @ weights[width:] + residuals.mean()),
        position_sd=noise_sd * position_ratio,
        residual_sd=noise_sd * residual_ratio,
        noise_sd=noise_sd,
        trust={
            source: Trust(float(weights[row]), noise_sd * float(np.linalg.norm(root[row])))
            for row, source in enumerate(rankings, start=terms.shape[1])
        },
        shared_errors=shared,
        own_errors=np.sqrt(own),
    )


def standardise(curricula: Sequence[str], ranking: Ranking) -> Floats:
    """A curriculum that the ranking lacks gets its mean. A constant ranking is all zeros."""
    scores = np.array([ranking.get(name, np.nan) for name in curricula], float)
    known = scores[is_known := np.isfinite(scores)]
    standard = np.zeros(len(scores))
    if len(known) and known.min() < known.max():
        # Dividing first keeps the squares of very large or very small scores in range.
        known = known / np.abs(known).max()
        standard[is_known] = (known - known.mean()) / known.std()
    return standard


class _Sums:
    """Holds all that the likelihood needs, so that its cost does not grow with the people.

    The columns are the class-by-position terms, the rankings, the stages and last the score.
    """

    def __init__(
        self,
        curricula: Sequence[str],
        observations: Sequence[Observation],
        predictors: Floats,
        ranking_count: int,
    ) -> None:
        row_of = {name: row for row, name in enumerate(curricula)}
        rows = np.array([row_of[each.condition] for each in observations], int)
        stages = np.array([each.stage for each in observations], int)
        scores = np.array([each.score for each in observations], float)
        in_stage = stages[:, None] == np.unique(stages)
        self.raw_mean = scores.mean() if len(scores) else np.nan
        self.stage_shares = in_stage.sum(axis=0) / max(len(scores), 1)
        self.freedom = len(scores) - in_stage.shape[1]
        self.term_count = predictors.shape[1] - ranking_count
        self.counts = np.bincount(rows, minlength=len(curricula))

        personal = np.column_stack([in_stage, scores - self.raw_mean])
        totals = np.zeros((len(curricula), personal.shape[1]))
        np.add.at(totals, rows, personal)
        means = totals / self.counts.clip(min=1)[:, None]
        self.means = np.column_stack([predictors, means])

        # Neither the spread within curricula nor the rankings' prior depends on the residuals.
        width, deviations = predictors.shape[1], personal - means[rows]
        self.fixed = np.zeros((self.means.shape[1],) * 2)
        self.fixed[width:, width:] = deviations.T @ deviations
        of_rankings = np.arange(self.term_count, width)
        self.fixed[of_rankings, of_rankings] = ranking_count / PRIOR_TRUST_RATIO**2

        # Curricula with equally many people weigh the same, so their products are added up once.
        self.sizes, self.repeats = np.unique(self.counts[self.counts > 0], return_counts=True)
        self.between = np.zeros((len(self.sizes), *self.fixed.shape))
        for total, size in zip(self.between, self.sizes, strict=True):
            alike = self.means[self.counts == size]
            total += alike.T @ alike

    def products(self, residual_variances: Floats) -> Floats:
        """Returns the columns' cross-products for each variance, with residuals integrated out."""
        weights = self.sizes / (1 + np.outer(residual_variances, self.sizes))
        return np.asarray(self.fixed + np.tensordot(weights, self.between, 1))

    def noise_variance(self, unexplained: Floats) -> Floats:
        return np.asarray((unexplained + PRIOR_NOISE_SD**2) / (self.freedom + 1))

    def likeliest_ratios(self) -> tuple[float, float]:
        """Returns the terms' and the residuals' standard deviation, as multiples of the noise's."""
        if not self.freedom:
            return PRIOR_RATIO, PRIOR_RATIO
        best = int(self._log_posteriors(RESIDUAL_LOG_RATIOS).max(axis=1).argmax())
        neighbours = RESIDUAL_LOG_RATIOS[max(best - 1, 0) : best + 2]
        finer = np.linspace(neighbours[0], neighbours[-1], 7)
        residual = _peak(finer, self._log_posteriors(finer).max(axis=1))
        position = _peak(POSITION_LOG_RATIOS, self._log_posteriors(np.array([residual]))[0])
        return float(np.exp(position)), float(np.exp(residual))

    def _log_posteriors(self, residual_log_ratios: Floats) -> Floats:
        """The shape is (residuals' ratios, terms' ratios). Each has its own likeliest noise."""
        residual_variances = np.exp(2 * residual_log_ratios)
        products = self.products(residual_variances)
        # The rankings and stages are integrated out first, which leaves the terms and the score.
        others, kept = slice(self.term_count, -1), [*range(self.term_count), -1]
        inner, across = products[:, others, others], products[:, others][:, :, kept]
        left = products[:, kept][:, :, kept] - across.swapaxes(1, 2) @ np.linalg.solve(
            inner, across
        )
        # Along the terms' principal axes, each of their ratios costs only a sum.
        spreads, axes = np.linalg.eigh(left[:, :-1, :-1])
        with_score = (left[:, -1:, :-1] @ axes) ** 2
        variances = np.exp(2 * POSITION_LOG_RATIOS)
        growths = 1 + spreads.clip(min=0)[:, :, None] * variances
        unexplained = left[:, -1, -1:] - variances * (with_score @ (1 / growths))[:, 0]

        by_residual = (
            np.log1p(np.outer(residual_variances, self.sizes)) @ self.repeats
            + np.linalg.slogdet(inner)[1]
            + _prior_deviance(residual_log_ratios)
        )
        deviance = (
            (self.freedom + 1) * np.log(self.noise_variance(unexplained))
            + np.log(growths).sum(axis=1)
            + by_residual[:, None]
            + _prior_deviance(POSITION_LOG_RATIOS)
        )
        return np.asarray(-deviance / 2)


def _prior_deviance(log_ratios: Floats) -> Floats:
    return np.asarray(((log_ratios - np.log(PRIOR_RATIO)) / PRIOR_LOG_RATIO_SD) ** 2)


def _peak(grid: Floats, heights: Floats) -> float:
    """Returns the top of the parabola through the highest point and its two neighbours."""
    best = int(heights.argmax())
    if best in (0, len(grid) - 1):
        return float(grid[best])
    before, top, after = heights[best - 1 : best + 2]
    return float(
        grid[best] + (grid[1] - grid[0]) * (after - before) / (4 * top - 2 * (before + after))
    )
