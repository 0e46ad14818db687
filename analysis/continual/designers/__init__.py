"""Designers score curricula without training on them all. None of them imports torch."""

from dataclasses import dataclass, replace

import numpy as np

from analysis.continual.orders import Orders
from analysis.stats.effectiveness import TIE_DECIMALS, Floats


@dataclass(frozen=True, eq=False)
class Ranking:
    orders: Orders
    # Higher is better.
    scores: Floats
    # What a reader of the scores should know.
    note: str = ""
    # The learner's, if the scores come from simulating one.
    head: str = ""

    def best(self, count: int | None = None) -> "Ranking":
        """In falling order of score. Ties keep their order."""
        places = np.argsort(-self.scores.round(TIE_DECIMALS), kind="stable")[:count]
        return replace(self, orders=self.orders.take(places).compact(), scores=self.scores[places])
