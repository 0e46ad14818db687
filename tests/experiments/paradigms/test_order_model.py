"""The model of orders is held to a plain dense computation, and to its own intervals."""

import numpy as np
import pytest
from scipy import optimize, stats

from experiments.paradigms.common.stages import Observation
from experiments.paradigms.curriculum import curricula
from experiments.paradigms.curriculum.search import confirmation, model

SIXTY = list(map(curricula.write, curricula.every("abcde", [2, 1, 1, 1])))
MIXED = ["a+b>c>d", "a+b>c+d", "c+d>a+b", "a>b>c>d", "d>c>b>a", "a+b+c>d", "b+d>a>c"]


def shared_terms(names):
    """Returns the prior covariance of the class-by-position terms, with a mean variance of 1."""
    cells = [{(c, p) for p, task in enumerate(curricula.parse(n)) for c in task} for n in names]
    centring = np.eye(len(names)) - 1 / len(names)
    shared = centring @ [[len(one & other) for one in cells] for other in cells] @ centring
    return shared / shared.diagonal().mean()


def observe(names, effects, count, rng, stage_means=(0.5, 0.6, 0.4), noise_sd=0.15):
    rows, stages = rng.integers(len(names), size=count), rng.integers(len(stage_means), size=count)
    scores = np.array(stage_means)[stages] + effects[rows] + rng.normal(0, noise_sd, count)
    return [Observation(s + 1, names[r], y) for s, r, y in zip(stages, rows, scores, strict=True)]


class Dense:
    """Writes the model with a row and a column for every person."""

    def __init__(self, names, observations, rankings):
        self.terms = shared_terms(names)
        self.machines = np.array([stats.zscore([r[n] for n in names]) for r in rankings.values()]).T
        self.on = np.array([[each.condition == n for n in names] for each in observations], float)
        stages = np.array([each.stage for each in observations])
        self.stages = (stages[:, None] == np.unique(stages)).astype(float)
        self.scores = np.array([each.score for each in observations])

    def set_sds(self, position_sd, residual_sd, noise_sd):
        self.trust_variance = (0.2 * noise_sd) ** 2 / self.machines.shape[1]
        self.prior = position_sd**2 * self.terms + residual_sd**2 * np.eye(len(self.terms))
        self.prior += self.trust_variance * self.machines @ self.machines.T
        total = self.on @ self.prior @ self.on.T + noise_sd**2 * np.eye(len(self.scores))
        self.inverse = np.linalg.inv(total)
        self.of_stages = self.stages.T @ self.inverse @ self.stages
        self.to_stages = np.linalg.solve(self.of_stages, self.stages.T @ self.inverse)
        self.weighing = self.inverse - self.inverse @ self.stages @ self.to_stages

    def posterior(self, prior, with_scores):
        gain = with_scores @ self.weighing
        return gain @ self.scores, prior - gain @ with_scores.T

    def deviance(self, log_sds):
        self.set_sds(*np.exp(log_sds))
        likelihood = np.linalg.slogdet(self.of_stages)[1] - np.linalg.slogdet(self.inverse)[1]
        likelihood += self.scores @ self.weighing @ self.scores
        ratios = ((log_sds[:2] - log_sds[2] - np.log(0.2)) ** 2).sum()
        return likelihood + ratios + 2 * log_sds[2] + (0.15 / np.exp(log_sds[2])) ** 2


@pytest.mark.parametrize(
    ("names", "count", "effect_sd"), [(SIXTY, 25, 0.04), (SIXTY, 150, 0.2), (MIXED, 40, 0.1)]
)
def test_the_fit_equals_a_dense_computation(names, count, effect_sd):
    rng = np.random.default_rng(count)
    prior = effect_sd**2 * (shared_terms(names) + np.eye(len(names))) / 2
    truth = rng.multivariate_normal(np.zeros(len(names)), prior, method="cholesky")
    rankings = {s: dict(zip(names, rng.normal(truth, effect_sd), strict=True)) for s in "xy"}
    observations = observe(names, truth, count, rng)
    fit, dense = model.fit(names, observations, rankings), Dense(names, observations, rankings)

    sds = [fit.position_sd, fit.residual_sd, fit.noise_sd]
    best = optimize.minimize(dense.deviance, np.log([0.05, 0.05, 0.1]), method="L-BFGS-B")
    assert sds == pytest.approx(np.exp(best.x), rel=0.03)
    assert dense.deviance(np.log(sds)) < best.fun + 0.02

    means, covariance = dense.posterior(dense.prior, dense.prior @ dense.on.T)
    centring = np.eye(len(names)) - 1 / len(names)
    covariance = centring @ covariance @ centring
    assert fit.effects == pytest.approx(centring @ means)
    assert fit.standard_errors**2 == pytest.approx(covariance.diagonal())
    stage_means = dense.stages @ dense.to_stages @ dense.scores
    assert fit.mean_score == pytest.approx(stage_means.mean() + means.mean())
    draws = fit.draw_effects(rng, 20_000)
    assert np.cov(draws.T) == pytest.approx(covariance, abs=0.04 * covariance.max())
    plain = rng.multivariate_normal(centring @ means, covariance, 20_000).argmax(axis=1)
    chances = np.bincount(plain, minlength=len(names)) / 20_000
    assert fit.chances_of_best(rng) == pytest.approx(chances, abs=0.03)

    with_scores = dense.trust_variance * (dense.on @ dense.machines).T
    weights, covariance = dense.posterior(dense.trust_variance * np.eye(2), with_scores)
    expected = np.column_stack([weights, covariance.diagonal() ** 0.5])
    assert np.array(list(fit.trust.values())) == pytest.approx(expected)


@pytest.mark.parametrize(("residual_share", "least"), [(0.25, 0.92), (1, 0.88)])
def test_the_intervals_hold_the_true_effects(residual_share, least):
    rng, held = np.random.default_rng(0), []
    prior = 0.04**2 * ((1 - residual_share) * shared_terms(SIXTY) + residual_share * np.eye(60))
    for truth in rng.multivariate_normal(np.zeros(60), prior, 100, method="cholesky"):
        fit = model.fit(SIXTY, observe(SIXTY, truth, 240, rng))
        held.append(np.abs(fit.effects - truth + truth.mean()) < 1.96 * fit.standard_errors)
    assert least < np.mean(held) < 0.97


def test_neither_a_stages_mean_nor_the_order_of_the_people_moves_an_effect():
    observations = observe(SIXTY, np.linspace(-0.1, 0.1, 60), 80, np.random.default_rng(0))
    shifted = [each._replace(score=each.score + each.stage / 10) for each in observations[::-1]]
    assert model.fit(SIXTY, shifted).effects == pytest.approx(
        model.fit(SIXTY, observations).effects
    )


@pytest.mark.parametrize("names", [SIXTY, MIXED, SIXTY[:2]])
@pytest.mark.parametrize("count", [0, 1, 200])
def test_nobody_one_person_or_equal_scores_favour_no_curriculum(names, count):
    observations = [Observation(1 + n % 3, names[n % len(names)], 0.7) for n in range(count)]
    fit = model.fit(names, observations, {"constant": dict.fromkeys(names, 1)})
    assert fit.effects == pytest.approx(0, abs=1e-12)
    assert (fit.standard_errors > 0).all()
    assert fit.mean_score == pytest.approx(0.7 if count else np.nan, nan_ok=True)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_a_ranking_is_standardised_and_what_it_lacks_gets_its_mean(scale):
    ranking = {"a>b": 3 * scale, "b>a": 5 * scale, "another": 99}
    assert model.standardise(["a>b", "a+b", "b>a"], ranking) == pytest.approx([-1, 0, 1])


def test_the_confirmation_is_welchs_test():
    rng = np.random.default_rng(0)
    winners, controls = rng.normal(0.7, 0.05, 9), rng.normal(0.6, 0.2, 14)
    found = confirmation.compare(winners, controls)
    expected = stats.ttest_ind(winners, controls, equal_var=False)
    assert found.difference == pytest.approx(winners.mean() - controls.mean())
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval())
    assert (found.p_value, found.degrees_of_freedom) == pytest.approx(
        (expected.pvalue, expected.df)
    )


def test_a_confirmation_that_cannot_measure_its_noise_has_no_test():
    assert confirmation.compare([0.75], [0.25, 0.75]) == confirmation.Comparison(0.25)
    assert confirmation.compare([0.1] * 3, [0.3] * 3).p_value is None
    with pytest.raises(ValueError, match="at least one score"):
        confirmation.compare([], [0.5, 0.6])
