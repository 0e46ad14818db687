"""This module measures the distances between classes, and between tasks."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from analysis.continual.data import Vectors
from analysis.continual.orders import Indices
from analysis.stats.effectiveness import Floats

from . import Progress

SAMPLED_EXAMPLES = 500
MAX_TRANSPORT_STEPS = 10**7


@dataclass(frozen=True, eq=False)
class Distances:
    # The matrix has the distance between each pair of classes.
    matrix: Floats
    # A prototype is a class's mean vector. Given and transport distances have none.
    prototypes: Floats | None = None
    metric: str = ""

    def between(self, shares: Floats) -> Floats:
        """Return the distances between tasks, from each class's share of each task.

        Without prototypes, two tasks are as far apart as their classes are on average.
        """
        if self.prototypes is None:
            return shares @ self.matrix @ shares.T
        return _pairwise(shares @ self.prototypes, self.metric)


def sample(count: int, seed: int) -> Indices:
    """Return the indices of the examples that represent a class of `count` examples."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:SAMPLED_EXAMPLES])


def measure(
    classes: Sequence[str],
    examples: Sequence[Vectors],
    metric: str = "cosine",
    on_progress: Progress = lambda done, total: None,
) -> Distances:
    """Measure `cosine` distances, or `euclidean` or `transport` ones scaled to at most 1."""
    if metric == "transport":
        return Distances(_scaled(_transport(examples, on_progress)))
    prototypes = np.array([each.mean(axis=0, dtype=float) for each in examples])
    for name, prototype in zip(classes, prototypes, strict=True):
        if metric == "cosine" and not prototype.any():
            raise ValueError(f"The mean features of {name!r} are all 0, so they have no cosine.")
    matrix = _pairwise(prototypes, metric)
    return Distances(matrix if metric == "cosine" else _scaled(matrix), prototypes, metric)


def _pairwise(vectors: Floats, metric: str) -> Floats:
    if metric == "cosine":
        products = vectors @ vectors.T
        lengths = np.sqrt(products.diagonal()).clip(1e-150)
        matrix = 1 - products / np.outer(lengths, lengths)
    else:
        matrix = cdist(vectors, vectors)
    np.fill_diagonal(matrix, 0)
    return np.asarray(matrix.clip(0))


def _scaled(matrix: Floats) -> Floats:
    return matrix / (float(matrix.max()) or 1)


def _transport(examples: Sequence[Vectors], on_progress: Progress) -> Floats:
    """Return the exact 2-Wasserstein distance between each pair of classes."""
    # POT is slow to import, and it imports torch where that is installed.
    import ot

    matrix = np.zeros((len(examples), len(examples)))
    pairs = list(itertools.combinations(range(len(examples)), 2))
    for done, (a, b) in enumerate(pairs):
        on_progress(done, len(pairs))
        costs = ot.dist(examples[a].astype(float), examples[b].astype(float))
        matrix[a, b] = matrix[b, a] = ot.emd2([], [], costs, MAX_TRANSPORT_STEPS) ** 0.5
    return matrix
