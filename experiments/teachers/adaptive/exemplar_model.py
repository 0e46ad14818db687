"""The exemplar model classifies an image by its similarity to the examples that were taught.

The teacher `tracking` and the simulated learner share these equations.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Points = NDArray[np.float32] | Floats

SENSITIVITY = 8
# Evidence keeps this share of its strength from one trial to the next.
RETENTION = 0.98
# Every class has this much evidence for free, so that a learner with no other guesses evenly.
MIN_EVIDENCE = 1e-30


def distances(first: Points, second: Points) -> Floats:
    """Give the Euclidean distance from each row of `first` to each row of `second`."""
    # Double precision keeps the linear algebra library's rounding from changing a choice.
    first, second = first.astype(float, copy=False), second.astype(float, copy=False)
    norms = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
    squared = norms - 2 * (first @ second.T)
    # Rounding leaves equal points a tiny distance apart.
    return np.asarray(np.sqrt(np.where(squared > 1e-12 * norms, squared, 0)))


def median_distance(points: Points) -> float:
    """Leave out the pairs of equal points, or many duplicates would make the median 0."""
    apart = distances(points, points)
    return float(np.median(apart[apart > 0])) if apart.any() else 1.0


def similarity(apart: Floats, median: float) -> Floats:
    return np.asarray(np.maximum(np.exp(-SENSITIVITY / median * apart), MIN_EVIDENCE))


def probabilities(evidence: Floats) -> Floats:
    """Give each answer's probability. The last axis of `evidence` is the class."""
    squared = (evidence + MIN_EVIDENCE) ** 2
    return np.asarray(squared / squared.sum(axis=-1, keepdims=True))
