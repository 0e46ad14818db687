"""A hypothesis is a linear rule that a learner may believe in."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.cluster.vq import kmeans2

from .parameters import SpaceKind
from .pools import Floats, Problem, Subset, fit_linear_rule

DRAWN_HYPOTHESES = 200
CLUSTERS_PER_CLASS = 3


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


def draw(problem: Problem, kind: SpaceKind, rng: Generator) -> Hypotheses:
    spaces, width = problem.targets.shape
    rules = rng.standard_normal((spaces, DRAWN_HYPOTHESES + 1, width))
    rules[:, -1] = problem.targets
    if kind == "cluster-random":
        for place, rule in enumerate(_cluster_rules(problem.pool, rng)):
            rules[:, place] = rule
    return Hypotheses(problem, kind, rules)


def _cluster_rules(pool: Subset, rng: Generator) -> list[Floats]:
    """Fit rules that each take one cluster of one class for the whole target class."""
    clusters = []
    for name in np.unique(pool.classes):
        members = np.flatnonzero(pool.classes == name)
        count = min(CLUSTERS_PER_CLASS, len(members))
        # The warning about an empty cluster is harmless: there is just one rule fewer.
        with warnings.catch_warnings(action="ignore"):
            _, labels = kmeans2(pool.points[members], count, minit="points", rng=rng)
        clusters += [members[labels == label] for label in np.unique(labels)]
    chosen = rng.permutation(len(clusters))[: DRAWN_HYPOTHESES // 2]
    rows = np.arange(len(pool))
    return [
        fit_linear_rule(pool.points, np.where(np.isin(rows, clusters[i]), 1.0, -1.0))
        for i in chosen
    ]
