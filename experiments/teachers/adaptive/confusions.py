"""This teacher shows pairs of similar images from the classes that the person mixes up."""

from collections.abc import Sequence

import numpy as np

from . import exemplar_model
from .interface import AdaptiveTeacher, FeatureSpace

# A count of confusions keeps this share of its size from one trial to the next.
RETENTION = 0.98
# The second of a pair is the nearest of this many, so that a large class takes no longer.
MAX_CANDIDATES = 128


class Confusions(AdaptiveTeacher):
    """Draws a pair's first class, then its second given the first, from the same counts.

    That equals drawing both at once, and leaves nothing for `choose` to remember.
    """

    def __init__(self, space: FeatureSpace, members: Sequence[Sequence[int]], seed: int) -> None:
        super().__init__(space, members, seed)
        # A row is a true class, and a column is what it was called.
        self.counts = np.zeros((len(members), len(members)))
        self.unfinished_pair: list[tuple[int, int | None]] = []

    def choose(self) -> int:
        rng = self.generator()
        # The constant is worth one confusion to each class, however many classes there are.
        weights = self.counts + self.counts.T + 1 / (len(self.members) - 1)
        np.fill_diagonal(weights, 0)
        if not self.unfinished_pair:
            label = rng.choice(len(weights), p=weights.sum(axis=1) / weights.sum())
            return int(rng.choice(self.least_shown(label)))
        first = self.unfinished_pair[0][0]
        partners = weights[self.labels[first]]
        label = rng.choice(len(weights), p=partners / partners.sum())
        candidates = rng.permutation(self.least_shown(label))[:MAX_CANDIDATES]
        apart = exemplar_model.distances(self.space.points[candidates], self.space.points[[first]])
        # Rounding lets the shuffle decide between images that are equally near.
        return int(candidates[(apart[:, 0] / self.space.median_distance).round(5).argmin()])

    def observe(self, example: int, answer: int | None) -> None:
        self.unfinished_pair.append((example, answer))
        if len(self.unfinished_pair) == 2:
            for shown, called in self.unfinished_pair:
                self.counts *= RETENTION
                if called is not None:
                    self.counts[self.labels[shown], called] += 1
            self.unfinished_pair = []
        super().observe(example, answer)
