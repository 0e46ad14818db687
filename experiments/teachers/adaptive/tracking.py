"""This teacher runs the exemplar model on what the person has seen, and picks what helps most."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .exemplar_model import MIN_EVIDENCE, RETENTION, Floats, probabilities
from .interface import AdaptiveTeacher, FeatureSpace

CANDIDATES = 64
SAMPLE_SIZE = 400
# Both counts of misses start here, so that a class's weight is 1 until there are answers.
PRIOR_MISSES = 1.0


class Tracking(AdaptiveTeacher):
    def __init__(self, space: FeatureSpace, members: Sequence[Sequence[int]], seed: int) -> None:
        super().__init__(space, members, seed)
        quota = max(SAMPLE_SIZE // len(members), 1)
        sample = np.sort(
            np.concatenate([own[space.ranks[own].argsort()[:quota]] for own in self.members])
        )
        self.similarities = space.similarities_to(tuple(sample.tolist()))
        self.sample_labels = self.labels[sample]
        self.places = [np.flatnonzero(self.sample_labels == each) for each in range(len(members))]
        # Every class starts with the evidence of one average example. Starting from none, a faint
        # outlier would seem as good as a typical example, and what is already known would drown it.
        among = self.similarities[sample].astype(float)
        np.fill_diagonal(among, 0)
        # A row is a class, and a column is an example of the sample.
        self.evidence = np.tile(among.sum(axis=0) / (len(sample) - 1), (len(members), 1))
        self.misses = np.full(len(members), PRIOR_MISSES)
        self.predicted_misses = np.full(len(members), PRIOR_MISSES)

    def choose(self) -> int:
        candidates = self._draw_candidates()
        class_weights = np.maximum(self.misses / self.predicted_misses, 1)
        weights = (class_weights / [len(own) for own in self.places])[self.sample_labels]
        accuracies = (self._right_after(candidates) * weights).sum(axis=1) / weights.sum()
        # Rounding lets the shuffle decide between candidates that are equally good.
        return int(candidates[accuracies.round(12).argmax()])

    def observe(self, example: int, answer: int | None) -> None:
        label = self.labels[example]
        if answer is not None:
            # Evidence is kept only for the sample, so the nearest of its class there stands in.
            own = self.places[label]
            nearest = own[self.similarities[example, own].argmax()]
            self.predicted_misses[label] += 1 - probabilities(self.evidence[:, nearest])[label]
            self.misses[label] += answer != label
        self.evidence *= RETENTION
        self.evidence[label] += self.similarities[example]
        super().observe(example, answer)

    def _draw_candidates(self) -> NDArray[np.int64]:
        """Draw evenly from the classes, so that a rare class is considered as often as any."""
        rng = self.generator()
        quotas = np.bincount(np.resize(rng.permutation(len(self.members)), CANDIDATES))
        drawn = [
            rng.permutation(self.least_shown(label))[:quota]
            for label, quota in enumerate(quotas)
            if quota
        ]
        return rng.permutation(np.concatenate(drawn))

    def _right_after(self, candidates: NDArray[np.int64]) -> Floats:
        """Give the chance of a right answer to each of the sample, after each candidate."""
        evidence, labels = RETENTION * self.evidence + MIN_EVIDENCE, self.labels[candidates]
        squared = evidence**2
        raised = (evidence[labels] + self.similarities[candidates]) ** 2
        own = squared[self.sample_labels, np.arange(len(self.sample_labels))]
        right = np.where(labels[:, None] == self.sample_labels, raised, own)
        return np.asarray(right / (squared.sum(axis=0) - squared[labels] + raised))
