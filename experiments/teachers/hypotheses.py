"""A hypothesis is a linear rule that a learner may believe in."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.cluster.vq import kmeans2

from .parameters import SpaceKind
from .pools import Floats, Indices, Problem, Subset, fit_linear_rule

DRAWN_HYPOTHESES = 200
CLUSTERS_PER_CLASS = 3

# A solver takes points and their signs, and returns a linear rule.
Solver = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """Each taught class has a hypothesis space, with a uniform prior and the target h* last."""

    problem: Problem
    kind: SpaceKind
    # The shape is (spaces, hypotheses, features + 1).
    rules: Floats

    def margins(self, subset: Subset) -> Floats:
        """Return h(x)·y as (spaces, hypotheses, examples). It is positive where h is right."""
        margins = self.rules @ subset.points.T
        margins *= subset.signs[:, None]
        return margins

    @cached_property
    def pool_errors(self) -> Floats:
        return self._errors(self.problem.pool)

    @cached_property
    def test_errors(self) -> Floats:
        return self._errors(self.problem.test)

    def _errors(self, subset: Subset) -> Floats:
        return np.asarray(np.count_nonzero(self.margins(subset) <= 0, axis=-1) / len(subset))


def draw(
    problem: Problem, kind: SpaceKind, rng: Generator, fit: Solver = fit_linear_rule
) -> Hypotheses:
    spaces, width = problem.targets.shape
    rules = rng.standard_normal((spaces, DRAWN_HYPOTHESES + 1, width))
    rules[:, -1] = problem.targets
    if kind == "cluster-random":
        for place, cluster in enumerate(_draw_clusters(problem.pool, rng)):
            rules[:, place] = _rule_for(cluster, problem, fit)
    return Hypotheses(problem, kind, rules)


def _draw_clusters(pool: Subset, rng: Generator) -> list[Indices]:
    clusters = []
    for name in np.unique(pool.classes):
        members = np.flatnonzero(pool.classes == name)
        count = min(CLUSTERS_PER_CLASS, len(members))
        # The warning about an empty cluster is harmless: there is just one rule fewer.
        with warnings.catch_warnings(action="ignore"):
            _, labels = kmeans2(pool.points[members], count, minit="points", rng=rng)
        clusters += [members[labels == label] for label in np.unique(labels)]
    chosen = rng.permutation(len(clusters))[: DRAWN_HYPOTHESES // 2]
    return [clusters[i] for i in chosen]


def _rule_for(cluster: Indices, problem: Problem, fit: Solver) -> Floats:
    """Fit a rule that takes one cluster of one class for the whole target class."""
    if (key := (fit, cluster.tobytes())) not in problem.cluster_rules:
        signs = np.where(np.isin(np.arange(len(problem.pool)), cluster), 1.0, -1.0)
        problem.cluster_rules[key] = fit(problem.pool.points, signs)
    return problem.cluster_rules[key]
