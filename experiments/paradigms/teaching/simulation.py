"""Simulated participants who answer and review by the learner model.

Each has hypotheses of her own, which no teacher has seen. Her times are plausible, not fitted.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp, softmax

from experiments.paradigms.common.material import FeatureStore, Material
from experiments.paradigms.common.plans import Plan, PlannedTrial
from experiments.paradigms.interface import SimulatedRecord
from experiments.teachers import hypotheses
from experiments.teachers.learners import Learner

from .preparing import build_problem
from .settings import Settings
from .split import split_images

ANSWERING_MS, READING_FEEDBACK_MS, REVIEWING_MS = 4000, 4000, 1500


class Population:
    def __init__(self, settings: Settings, material: Material, store: FeatureStore) -> None:
        split = split_images(settings, material)
        self.settings, self.problem = settings, build_problem(settings, split, store)
        self.pool_places, self.test_places = (
            {split.images[row].id: place for place, row in enumerate(side.rows)}
            for side in (self.problem.pool, self.problem.test)
        )

    def take_part(self, plan: Plan, rng: Generator) -> Iterator[SimulatedRecord]:
        return _Person(self, plan, rng).take_part()


class _Person:
    def __init__(self, population: Population, plan: Plan, rng: Generator) -> None:
        self.population, self.plan, self.rng = population, plan, rng
        settings, self.problem = population.settings, population.problem
        self.hypotheses = hypotheses.draw(self.problem, settings.hypothesis_space, rng)
        self.learner = Learner(self.hypotheses, settings, "active")
        self.taught = np.array(
            [population.pool_places[each.image_id] for each in plan.trials if each.kind == "teach"]
        )
        # With review she takes η looks for each example. Without it, one look is worth as much.
        self.looks_per_example = settings.eta if plan.pool else 1
        self.log_a = self.learner.log_a(self.taught)
        self.log_weights = np.zeros(self.hypotheses.pool_errors.shape)
        self.counts, self.previous = np.zeros(len(self.taught), np.int64), 0
        self.pace = rng.lognormal(0, 0.25)

    def take_part(self) -> Iterator[SimulatedRecord]:
        for index, trial in enumerate(self.plan.trials):
            rt_ms = self.duration_ms(ANSWERING_MS if trial.kind == "teach" else ANSWERING_MS / 2)
            yield {"kind": "showing", "trial_index": index}
            yield {
                "kind": "trial",
                "trial_index": index,
                "response": self.answer(trial),
                "rt_ms": rt_ms,
            }
            if trial.kind == "teach":
                self.look(index)
                reading_ms = self.duration_ms(READING_FEEDBACK_MS)
                yield {"kind": "feedback", "trial_index": index, "duration_ms": reading_ms}
                yield {"kind": "teaching_time", "step": "shown", "duration_ms": rt_ms + reading_ms}
                for number in range(1, self.looks_per_example):
                    yield from self.review(index + 1, f"review-{index}-{number}")

    def answer(self, trial: PlannedTrial) -> str:
        """She answers by one hypothesis from each space, drawn from her posterior."""
        if trial.kind == "teach":
            point = self.problem.pool.points[self.population.pool_places[trial.image_id]]
        else:
            point = self.problem.test.points[self.population.test_places[trial.image_id]]
        posteriors = softmax(self.log_weights, axis=1)
        scores = [
            self.rng.choice(rules, p=posterior) @ point
            for rules, posterior in zip(self.hypotheses.rules, posteriors, strict=True)
        ]
        chosen = self.problem.taught_classes[int(np.argmax(scores))]
        if len(scores) == 1 and scores[0] <= 0:
            chosen = f"not {chosen}"
        return next(label for label, name in trial.choices.items() if name == chosen)

    def review(self, answered: int, step: str) -> Iterator[SimulatedRecord]:
        """She reviews whichever earlier example leaves Σ weight·err least."""
        points = self.problem.pool.points[self.taught]
        log_b = self.learner.log_b(((points - points[self.previous]) ** 2).sum(axis=1), True)
        remaining = logsumexp(
            self.log_weights[..., None] + self.log_a / self.looks_per_example,
            axis=(0, 1),
            b=self.hypotheses.pool_errors[..., None],
        )
        costs = remaining + (log_b + self.learner.log_c(self.counts)) / self.looks_per_example
        self.look(index := int(costs[:answered].argmin()))
        duration_ms = self.duration_ms(REVIEWING_MS)
        yield {"kind": "review", "step": step, "trial_index": index, "before_trial_index": answered}
        yield {"kind": "review_time", "step": step, "duration_ms": duration_ms}
        yield {"kind": "teaching_time", "step": "reviewing", "duration_ms": duration_ms}

    def look(self, index: int) -> None:
        self.log_weights += self.log_a[..., index] / self.looks_per_example
        self.counts[index] += 1
        self.previous = index

    def duration_ms(self, typical_ms: float) -> float:
        return round(self.pace * self.rng.lognormal(math.log(typical_ms), 0.35), 1)
