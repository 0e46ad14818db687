"""How well a curriculum teaches: α, β and F."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

# Scores that are equal to this many decimals are tied.
TIE_DECIMALS = 9
# What curricula are ranked by, and how each is written.
MEASURES = {"f": "F", "alpha": "α"}


def alpha_and_beta(accuracies: Floats) -> tuple[Floats, Floats]:
    """From (…, tasks, 2): `accuracy_seen` and `accuracy_first` after each task."""
    return accuracies[..., -1, 0], accuracies[..., 0, 1] - accuracies[..., -1, 1]


def f_score(alpha: Floats, beta: Floats) -> Floats:
    """Average α and β over a curriculum's runs first. α = 1 with β = −1 has no F, and gives NaN."""
    divisor = alpha * beta + 1
    return np.asarray(2 * alpha / np.where(divisor > 0, divisor, np.nan))
