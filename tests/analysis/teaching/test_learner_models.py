import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

from analysis.reports.teaching import machines, trial_tables
from analysis.teaching.learner_models import baseline, exemplar, hypotheses, scoring
from analysis.teaching.learner_models.fitting import Mixture
from benchmarks import learner_recovery
from experiments.teachers import newton_svm
from experiments.teachers.adaptive import exemplar_model


def sequences(people=3, taught=40, class_count=3, change=lambda trials: trials):
    world = learner_recovery.World(np.random.default_rng(0), class_count)
    trials = change(world.trials("baseline", people, taught, 5))
    table = trial_tables.read("t", trials.to_csv(index=False).encode())
    return machines.Classroom(table.trials.assign(flagged=False), world.features).sequences()


def uneven(trials):
    """One person leaves early, and everyone begins with a pre-test and a study trial."""
    kinds = trials.trial_index.map({0: "pretest", 1: "study"}).fillna(trials.kind)
    return trials.assign(kind=kinds).drop(range(10, 45))


@pytest.mark.parametrize("kind", learner_recovery.KINDS)
def test_the_model_that_made_the_answers_wins(kind):
    found = learner_recovery.outcome(learner_recovery.scores_of(kind, 60, 0))
    assert found == {"winner": kind, "beats the baseline": kind != "baseline"}


def test_the_exemplar_model_is_the_teachers_own():
    own, expected = sequences(change=uneven), []
    for trial in np.flatnonzero(own.is_scored):
        taught = np.flatnonzero((own.person == own.person[trial])[:trial] & own.is_example[:trial])
        points = own.space.points[own.image[taught]]
        apart = np.linalg.norm(points - own.space.points[own.image[trial]], axis=1)
        weights = (
            np.exp(-8 * apart / own.space.median_distance) * 0.98 ** np.arange(len(taught))[::-1]
        )
        evidence = np.bincount(own.true_class[taught], weights, 3)
        expected.append(exemplar_model.probabilities(evidence)[own.response[trial]])
    grid = exemplar.predict(own)
    place = list(exemplar.SENSITIVITIES).index(8), list(exemplar.RETENTIONS).index(0.98)
    assert grid.probabilities[place] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("class_count", [2, 3])
def test_the_model_of_hypotheses_is_the_passive_learner(class_count, monkeypatch):
    monkeypatch.setattr(hypotheses, "DRAWS", 1)
    own, spaces = sequences(class_count=class_count, change=uneven), 1 if class_count == 2 else 3
    points = np.c_[own.space.points, np.ones(len(own.space.points))]
    rules, pool = np.random.default_rng(0).standard_normal((spaces, 201, 6)), own.pool_classes >= 0
    signs = np.where(own.pool_classes == np.arange(spaces)[:, None], 1, -1)
    rules[:, -1] = [newton_svm.fit(points[pool], each[pool]) for each in signs]
    scores, expected = rules @ points.T, []
    margins = scores * signs[:, None]
    log_a = np.where(margins > 0, 0, -np.logaddexp(0, -0.5 * margins))
    for trial in np.flatnonzero(own.is_scored):
        taught = np.flatnonzero((own.person == own.person[trial])[:trial] & own.is_example[:trial])
        weights = softmax(log_a[:, :, own.image[taught]].sum(axis=2), axis=1)
        claimed = (weights * (scores[:, :, own.image[trial]] > 0)).sum(axis=1)
        odds = np.r_[claimed, 1 - claimed] if spaces == 1 else claimed / (1 - claimed)
        expected.append(odds[own.response[trial]] / odds.sum())
    grid = hypotheses.predict(own, np.random.default_rng(0))
    assert grid.probabilities[list(hypotheses.ALPHAS).index(0.5)] == pytest.approx(
        expected, abs=2e-3
    )


def test_the_fit_has_the_right_gradient_and_never_sees_the_people_held_out():
    def answer_alike(trials):
        return trials.assign(response=trials.response.mask(trials.index < 45, "class-00"))

    first, second = (sequences(6, change=each) for each in (lambda trials: trials, answer_alike))
    mixture, is_used = Mixture(baseline.predict(first), first), np.arange(6) > 0
    at = np.random.default_rng(0).uniform(0, 2, len(fit := mixture.fit(is_used)))
    slopes = approx_fprime(at, lambda each: mixture.loss(each, is_used)[0])
    assert mixture.loss(at, is_used)[1] == pytest.approx(slopes, abs=1e-4)
    assert Mixture(baseline.predict(second), second).fit(is_used) == pytest.approx(fit)


def test_too_few_people_get_no_scores_and_too_many_are_sampled(monkeypatch):
    assert scoring.score(sequences(9, 5)) is None
    monkeypatch.setattr(scoring, "MAX_TRIALS", 120)
    found = scoring.score(sequences(20, 5))
    assert (found.people_count, found.eligible_count, found.answer_count) == (12, 20, 120)
    assert found.by_model["chance"].log_loss == pytest.approx(np.log(3))
