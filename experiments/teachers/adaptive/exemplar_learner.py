"""The simulated learner is the exemplar model, with attention and a head start of its own."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.random import Generator

from . import exemplar_model
from .exemplar_model import RETENTION, Floats
from .interface import FeatureSpace

FAMILIAR_SHARE = 0.4
HEAD_START_EXAMPLES = 5
HEAD_START_WEIGHT = 0.5


class ExemplarLearner:
    """An example is any row of the space. `members` gives the examples for the head start."""

    def __init__(
        self, space: FeatureSpace, members: Sequence[Sequence[int]], rng: Generator
    ) -> None:
        self._points = space.points
        # Attention weights the squared differences, so its root scales the features.
        self._scales = np.sqrt(rng.dirichlet(np.ones(space.points.shape[1])))
        self._median = exemplar_model.median_distance(space.median_sample * self._scales)
        # Each remembered example has a place, which is its row of strengths for the classes.
        self._places: dict[int, int] = {}
        self._strengths = np.zeros((0, len(members)))
        self._remembered = np.zeros((0, space.points.shape[1]))
        for label in rng.permutation(len(members))[: round(FAMILIAR_SHARE * len(members))]:
            for example in rng.permutation(members[label])[:HEAD_START_EXAMPLES]:
                self.review(int(example), int(label), HEAD_START_WEIGHT)

    def copy(self) -> Self:
        """Return the same learner, to be taught without changing this one."""
        # The points are large and never change, so the copy shares them.
        return copy.deepcopy(self, {id(self._points): self._points})

    def learn(self, example: int, label: int, weight: float = 1.0) -> None:
        """Let one trial pass, and remember its example."""
        self._strengths *= RETENTION
        self.review(example, label, weight)

    def review(self, example: int, label: int, weight: float) -> None:
        """Add evidence, with no time passing."""
        place = self._places.setdefault(example, len(self._places))
        if place == len(self._strengths):
            # Doubling the room keeps a long run from copying its memory on every trial.
            room = ((0, max(place, 64)), (0, 0))
            self._strengths = np.pad(self._strengths, room)
            self._remembered = np.pad(self._remembered, room)
        self._remembered[place] = self._points[example] * self._scales
        self._strengths[place, label] += weight

    def probabilities(self, rows: Sequence[int]) -> Floats:
        """Give each answer's probability, shaped (rows, classes)."""
        count = len(self._places)
        asked = self._points[np.asarray(rows, np.int64)] * self._scales
        apart = exemplar_model.distances(asked, self._remembered[:count])
        evidence = exemplar_model.similarity(apart, self._median) @ self._strengths[:count]
        return exemplar_model.probabilities(evidence)
