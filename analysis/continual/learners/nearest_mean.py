"""This learner answers with the class whose mean feature is nearest, by cosine."""

from dataclasses import dataclass

import numpy as np

from analysis.continual.data import Vectors

from . import BaseLearner


@dataclass(frozen=True)
class NearestMean(BaseLearner):
    ignores_order = True

    def similarities(self, means: Vectors, inputs: Vectors) -> Vectors:
        """Return (inputs, means). An input's own length scales its row, so it can stay."""
        lengths = np.linalg.norm(means, axis=1, keepdims=True)
        return np.asarray(inputs @ (means / np.where(lengths > 0, lengths, 1)).T)
