"""The linear rules that a learner may believe in."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.cluster.vq import kmeans2

from .parameters import SpaceKind
from .pools import Floats, Problem, Subset, fit

DRAWN_HYPOTHESES = 200
CLUSTERS_PER_CLASS = 3


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """A space for each taught class. All have a uniform prior, and h* last."""

    problem: Problem
    kind: SpaceKind
    # (spaces, hypotheses, features + 1)
    rules: Floats

    def margins(self, subset: Subset) -> Floats:
        """h(x)·y, as (spaces, hypotheses, examples). It is positive where h is right."""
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
    """Each takes one sub-cluster of one class for the target, rightly or wrongly."""
    clusters = []
    for name in np.unique(pool.classes):
        members = np.flatnonzero(pool.classes == name)
        count = min(CLUSTERS_PER_CLASS, len(members))
        # A cluster that empties only means one rule fewer.
        with warnings.catch_warnings(action="ignore"):
            _, labels = kmeans2(pool.points[members], count, minit="points", rng=rng)
        clusters += [members[labels == label] for label in np.unique(labels)]
    chosen = rng.permutation(len(clusters))[: DRAWN_HYPOTHESES // 2]
    rows = np.arange(len(pool))
    return [fit(pool.points, np.where(np.isin(rows, clusters[i]), 1.0, -1.0)) for i in chosen]
