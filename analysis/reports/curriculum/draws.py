"""Each random draw of a comparison follows from the seed and the draw's purpose alone."""

from functools import cached_property

import numpy as np
from numpy.random import Generator

from analysis.stats import bootstrap
from analysis.stats.catalogue import Catalogue
from analysis.stats.effectiveness import Floats, Indices

from .sources import Source

MAX_RESAMPLES, MIN_RESAMPLES, SCORES_AT_ONCE = 1000, 200, 1_000_000
SPLITS, PERMUTATIONS = 200, 1999


class Draws:
    def __init__(self, catalogue: Catalogue, seed: int) -> None:
        self.catalogue, self.seed = catalogue, seed
        # This is the number of resamples, and the greatest number of relabellings.
        self.count = min(max(SCORES_AT_ONCE // len(catalogue), MIN_RESAMPLES), MAX_RESAMPLES)
        self._replicates: dict[Source, dict[str, Floats] | None] = {}

    def stream(self, purpose: str) -> Generator:
        return np.random.default_rng([self.seed, *purpose.encode()])

    @cached_property
    def relabellings(self) -> Indices:
        return self.catalogue.relabellings(self.count, self.stream("relabellings"))

    def replicates(self, source: Source, measure: str) -> Floats | None:
        """Return bootstrap replicates of the scores. A designer has no noise to resample."""
        if source.runs is None:
            return source.scores[measure]
        if source not in self._replicates:
            # Learners with one seed share their noise, so their seeds are resampled together.
            rng = self.stream(f"bootstrap {'' if source.runs.blocks_are_seeds else source.name}")
            self._replicates[source] = bootstrap.replicates(source.runs, self.count, rng)
        by_measure = self._replicates[source]
        return by_measure[measure] if by_measure else None
