"""This module scores each model on people to whom it was not fitted, against the baseline."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from analysis.stats import contrasts
from analysis.stats.contrasts import Estimate, Group
from experiments.teachers.pools import Floats, Indices

from . import baseline, exemplar, hypotheses
from .fitting import Mixture
from .sequences import Grid, Sequences

CHANCE, BASELINE, EXEMPLAR, HYPOTHESES = "chance", "baseline", "exemplar", "hypotheses"
FOLDS, MIN_PEOPLE = 5, 10
# Past any of these limits, the models are tested on a random sample of the people.
MAX_TRIALS, MAX_TRIALS_TIMES_CLASSES, MAX_TRIALS_TIMES_EXAMPLES = 300_000, 1_500_000, 200_000_000


@dataclass(frozen=True)
class Score:
    # This is the mean over the held-out answers, in nats.
    log_loss: float
    # This is the log loss less the baseline's, so below 0 is better.
    difference: Estimate
    # These are the medians over the folds.
    parameters: dict[str, float]


@dataclass(frozen=True)
class Scores:
    by_model: dict[str, Score]
    people_count: int
    answer_count: int
    # The people were drawn from this many, if there were too many to use them all.
    eligible_count: int


def score(
    sequences: Sequences, seed: int = 0, on_progress: Callable[[], None] = lambda: None
) -> Scores | None:
    """Return None if too few people have an answer."""
    rng = np.random.default_rng(seed)
    eligible = np.unique(sequences.person[sequences.is_scored])
    if len(eligible) < MIN_PEOPLE:
        return None
    used = _within_limits(sequences.only(eligible), rng)
    people_count = len(used.conditions)
    # People are dealt out in turn, so that each condition is spread over the folds.
    folds = np.lexsort([rng.random(people_count), used.conditions]).argsort() % FOLDS
    counts = np.bincount(used.person[used.is_scored])
    losses: dict[str, Floats] = {CHANCE: counts * np.log(used.class_count)}
    parameters: dict[str, dict[str, float]] = {CHANCE: {}}
    models: dict[str, Callable[[Sequences], Grid]] = {
        BASELINE: baseline.predict,
        EXEMPLAR: exemplar.predict,
    }
    if hypotheses.is_applicable(used):
        models[HYPOTHESES] = lambda own: hypotheses.predict(own, rng)
    for name, predict in models.items():
        mixture, losses[name], fits = Mixture(predict(used), used), np.empty(people_count), []
        for fold in range(FOLDS):
            on_progress()
            fit = mixture.fit(folds != fold)
            losses[name][folds == fold] = -mixture.log_likelihoods(fit)[folds == fold]
            fits.append(mixture.describe(fit))
        parameters[name] = {key: float(np.median([each[key] for each in fits])) for key in fits[0]}
    differences = {
        name: _per_answer(own - losses[BASELINE], counts) for name, own in losses.items()
    }
    differences |= contrasts.corrected({k: differences[k] for k in models if k != BASELINE})
    differences[CHANCE] = replace(differences[CHANCE], p_corrected=differences[CHANCE].p_value)
    differences[BASELINE] = Estimate(0.0, 0.0, 0.0)
    by_model = {
        name: Score(float(own.sum() / counts.sum()), differences[name], parameters[name])
        for name, own in losses.items()
    }
    return Scores(by_model, people_count, int(counts.sum()), len(eligible))


def _within_limits(sequences: Sequences, rng: Generator) -> Sequences:
    trials = np.diff(sequences.starts)
    examples = np.bincount(sequences.person, sequences.is_example)
    most_trials = min(MAX_TRIALS, MAX_TRIALS_TIMES_CLASSES / sequences.class_count)
    shares = np.maximum(trials / most_trials, trials * examples / MAX_TRIALS_TIMES_EXAMPLES)
    order = rng.permutation(len(trials))
    return sequences.only(order[: max((shares[order].cumsum() <= 1 + 1e-9).sum(), MIN_PEOPLE)])


def _per_answer(totals: Floats, counts: Indices) -> Estimate:
    """Estimate the mean over answers, with a t interval in which the person is the unit."""
    mean = totals.sum() / counts.sum()
    linearised = mean + (totals - mean * counts) / counts.mean()
    return contrasts.estimate({Group(linearised.tolist(), [None] * len(totals)): 1})
