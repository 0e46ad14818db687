"""Fits the two models of a learner to a plan's trials, for simulated participants."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp, softmax

from experiments.paradigms.common.material import FeatureStore, Material
from experiments.paradigms.common.plans import Plan, PlannedTrial
from experiments.teachers import hypotheses
from experiments.teachers.adaptive.exemplar_learner import ExemplarLearner
from experiments.teachers.adaptive.interface import FeatureSpace
from experiments.teachers.learners import Learner
from experiments.teachers.pools import Floats, Indices

from .catalogue import by_answer, catalogue_of
from .details import Details
from .preparing import build_problem
from .settings import Settings
from .split import split_images

# A second look at an example counts for this much. It is plausible, and not fitted.
REVIEW_WEIGHT = 0.5
# A learner's accuracy is estimated from this many drawn answers, or this many exact ones, for each
# right answer.
DRAWN_ANSWERS, EXACT_ANSWERS = 200, 12


class SimulatedLearner(Protocol):
    def answer(self, trial: PlannedTrial) -> str:
        """Returns the class that she chooses."""

    def accuracy(self) -> float:
        """Estimates her class-balanced accuracy on the pool, as things stand."""

    def learn(self, index: int, chosen_class: str) -> None:
        """Shows her the label of the plan's trial with this index."""

    def review(self) -> Iterator[int]:
        """Yields the index of each trial that she looks at again before the next one."""


class HypothesisLearners:
    def __init__(self, settings: Settings, material: Material, store: FeatureStore) -> None:
        split = split_images(settings, material)
        self.settings, self.problem = settings, build_problem(settings, split, store)
        pool, test = self.problem.pool, self.problem.test
        self.places = {split.images[row].id: place for place, row in enumerate(pool.rows)}
        self.points = {
            split.images[row].id: point
            for side in (pool, test)
            for row, point in zip(side.rows, side.points, strict=True)
        }

    def draw(self, plan: Plan, rng: Generator) -> SimulatedLearner:
        return _WeighsHypotheses(self, plan, rng)


class _WeighsHypotheses:
    def __init__(self, shared: HypothesisLearners, plan: Plan, rng: Generator) -> None:
        self.shared, self.plan, self.rng, settings = shared, plan, rng, shared.settings
        self.hypotheses = hypotheses.draw(shared.problem, settings.hypothesis_space, rng)
        self.learner = Learner(self.hypotheses, settings, "active")
        # With review she takes η looks for each example. Without it, one look is worth as much.
        self.looks_per_example = settings.eta if plan.pool else 1
        self.log_weights = np.zeros(self.hypotheses.pool_errors.shape)
        # Each example that she has met, by its place in the pool, maps to its first trial.
        self.first_trials: dict[int, int] = {}
        self.counts, self.previous = np.zeros(len(shared.places), np.int64), 0
        pool = shared.problem.pool
        rights = _chosen_spaces(pool.signs)
        members = [np.flatnonzero(rights == each) for each in np.unique(rights)]
        self.sample = np.concatenate([rng.choice(each, DRAWN_ANSWERS) for each in members])
        self.rights = rights[self.sample]

    def answer(self, trial: PlannedTrial) -> str:
        """She answers by one hypothesis from each space, drawn from her posterior."""
        posteriors = softmax(self.log_weights, axis=1)
        scores = [
            self.rng.choice(rules, p=posterior) @ self.shared.points[trial.image_id]
            for rules, posterior in zip(self.hypotheses.rules, posteriors, strict=True)
        ]
        chosen = self.shared.problem.taught_classes[int(np.argmax(scores))]
        return f"not {chosen}" if len(scores) == 1 and scores[0] <= 0 else chosen

    def accuracy(self) -> float:
        points = self.shared.problem.pool.points[self.sample]
        posteriors = softmax(self.log_weights, axis=1)
        scores = [
            np.einsum("ij,ij->i", self.rng.choice(rules, len(points), p=posterior), points)
            for rules, posterior in zip(self.hypotheses.rules, posteriors, strict=True)
        ]
        return float(np.mean(_chosen_spaces(np.array(scores)) == self.rights))

    def learn(self, index: int, chosen_class: str) -> None:
        place = self.shared.places[self.plan.trials[index].image_id]
        self.first_trials.setdefault(place, index)
        self._look(place)

    def review(self) -> Iterator[int]:
        """She reviews whichever earlier example leaves Σ weight·err least."""
        met, points = np.array(list(self.first_trials)), self.shared.problem.pool.points
        log_a, looks = self.learner.log_a(met), self.looks_per_example
        for _ in range(1, looks):
            log_b = self.learner.log_b(((points[met] - points[self.previous]) ** 2).sum(1), True)
            remaining = logsumexp(
                self.log_weights[..., None] + log_a / looks,
                axis=(0, 1),
                b=self.hypotheses.pool_errors[..., None],
            )
            costs = remaining + (log_b + self.learner.log_c(self.counts[met])) / looks
            self._look(place := int(met[costs.argmin()]))
            yield self.first_trials[place]

    def _look(self, place: int) -> None:
        self.log_weights += self.learner.log_a(np.array([place]))[..., 0] / self.looks_per_example
        self.counts[place] += 1
        self.previous = place


def _chosen_spaces(scores: Floats) -> Indices:
    """Gives the highest of each column's scores. With a target class, 1 stands for the rest."""
    return np.asarray(scores.argmax(axis=0) if len(scores) > 1 else scores[0] <= 0, np.int64)


class ExemplarLearners:
    def __init__(self, settings: Settings, material: Material, store: FeatureStore) -> None:
        split = split_images(settings, material)
        self.target, self.pool = settings.target_class, catalogue_of(material).pool
        self.space = FeatureSpace(store.vectors[split.rows])
        self.rows = {image.id: row for row, image in enumerate(split.images)}

    def draw(self, plan: Plan, rng: Generator) -> SimulatedLearner:
        return _KeepsExemplars(self, plan, rng)


class _KeepsExemplars:
    def __init__(self, shared: ExemplarLearners, plan: Plan, rng: Generator) -> None:
        groups = by_answer(shared.pool, shared.target, Details(**plan.details).classes)
        members = [[shared.rows[image.id] for image in own] for own in groups.values()]
        self.rows, self.plan, self.rng, self.classes = shared.rows, plan, rng, list(groups)
        self.learner = ExemplarLearner(shared.space, members, rng)
        self.sample = np.concatenate([rng.choice(each, EXACT_ANSWERS) for each in members]).tolist()
        self.first_trials: dict[int, int] = {}
        self.mistaken_for: str | None = None

    def answer(self, trial: PlannedTrial) -> str:
        [chances] = self.learner.probabilities([self.rows[trial.image_id]]).astype(float)
        return self.classes[self.rng.choice(len(chances), p=chances / chances.sum())]

    def accuracy(self) -> float:
        chances = self.learner.probabilities(self.sample)
        rights = np.arange(len(chances)) // EXACT_ANSWERS
        return float(chances[np.arange(len(chances)), rights].mean())

    def learn(self, index: int, chosen_class: str) -> None:
        trial = self.plan.trials[index]
        self.learner.learn(self.rows[trial.image_id], self.classes.index(trial.true_class))
        self.first_trials.setdefault(trial.image_id, index)
        self.mistaken_for = None if chosen_class == trial.true_class else chosen_class

    def review(self) -> Iterator[int]:
        """After a mistake, she looks at an example of the class that she wrongly chose."""
        trials = self.plan.trials
        alike = [i for i in self.first_trials.values() if trials[i].true_class == self.mistaken_for]
        if alike:
            trial = trials[index := alike[self.rng.integers(len(alike))]]
            label = self.classes.index(trial.true_class)
            self.learner.review(self.rows[trial.image_id], label, REVIEW_WEIGHT)
            yield index
