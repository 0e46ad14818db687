"""Leitner's boxes bring a class back sooner the less well it is known."""

from collections.abc import Sequence

import numpy as np

from .interface import AdaptiveTeacher, FeatureSpace

TOP_BOX = 4


class Leitner(AdaptiveTeacher):
    def __init__(self, space: FeatureSpace, members: Sequence[Sequence[int]], seed: int) -> None:
        super().__init__(space, members, seed)
        self.boxes = np.zeros(len(members), np.int64)
        # A class that was never shown has waited longest, so the first round has every class.
        self.last_shown = np.full(len(members), -np.inf)

    def choose(self) -> int:
        rng = self.generator()
        urgency = (self.trial_count - self.last_shown) / 2**self.boxes
        label = rng.choice(np.flatnonzero(urgency == urgency.max()))
        return int(rng.choice(self.least_shown(label)))

    def observe(self, example: int, answer: int | None) -> None:
        label = self.labels[example]
        self.last_shown[label] = self.trial_count
        if answer is not None:
            self.boxes[label] = min(self.boxes[label] + 1, TOP_BOX) if answer == label else 0
        super().observe(example, answer)
