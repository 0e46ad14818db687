"""Designers score curricula without training on them all. Only `search` needs torch."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from analysis.continual.orders import Orders
from analysis.stats.effectiveness import TIE_DECIMALS, Floats

SCORE_DECIMALS = 12

# A callback gets the work done so far and its total. It may raise to stop the designer.
Progress = Callable[[int, int], None]


@dataclass(frozen=True, eq=False)
class Ranking:
    orders: Orders
    # A higher score means a better curriculum.
    scores: Floats
    # The note is shown to whoever reads the scores.
    note: str = ""
    # This names the learner's head, if the scores come from simulating a learner.
    head: str = ""

    def best(self, count: int | None = None) -> "Ranking":
        """Return the best curricula in descending order of score. Ties keep their order."""
        indices = np.argsort(-self.scores.round(TIE_DECIMALS), kind="stable")[:count]
        return replace(
            self, orders=self.orders.take(indices).compact(), scores=self.scores[indices]
        )
