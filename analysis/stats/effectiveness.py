"""A curriculum is judged by its final accuracy α, its forgetting β and its effectiveness F."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

# Scores that are equal to this many decimals are tied.
TIE_DECIMALS = 9
# Curricula are ranked by these measures, each given with its symbol.
MEASURES = {"f": "F", "alpha": "α"}


def alpha_and_beta(accuracies: Floats) -> tuple[Floats, Floats]:
    """Compute α and β from `accuracy_seen` and `accuracy_first`, shaped (…, tasks, 2)."""
    return accuracies[..., -1, 0], accuracies[..., 0, 1] - accuracies[..., -1, 1]


def f_score(alpha: Floats, beta: Floats) -> Floats:
    """Compute F from α and β averaged over a curriculum's runs. α = 1 with β = −1 gives NaN."""
    divisor = alpha * beta + 1
    return np.asarray(2 * alpha / np.where(divisor > 0, divisor, np.nan))
