"""A source has one run for each participant, or for each seed on each curriculum."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .effectiveness import Floats, Indices, f_score

DRAWS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Runs:
    curriculum_count: int
    # This has each run's index in the catalogue, in ascending order.
    curricula: Indices
    # This has each run's α and β, with the shape (runs, 2).
    values: Floats
    # Runs are interchangeable only within a block: a learner's seed, or a design's version.
    blocks: Indices
    # If the blocks are seeds, the runs of a block share their noise.
    blocks_are_seeds: bool = False

    def __len__(self) -> int:
        return len(self.curricula)

    @cached_property
    def counts(self) -> Indices:
        return np.bincount(self.curricula, minlength=self.curriculum_count)

    @cached_property
    def means(self) -> Floats:
        return means_by(self.curricula, self.values, self.curriculum_count)

    @cached_property
    def scores(self) -> dict[str, Floats]:
        return scores_from_means(self.means)

    def draw_per_unit(self, draws: Floats) -> Floats:
        """Expand a column for each of the `unit_count` independent units into one for each run."""
        return draws[:, self.blocks] if self.blocks_are_seeds else draws

    @property
    def unit_count(self) -> int:
        return int(self.blocks.max()) + 1 if self.blocks_are_seeds else len(self)


def batches(count: int, width: int) -> list[int]:
    """Split `count` rows of this width into batch sizes that bound the memory."""
    size = max(DRAWS_AT_ONCE // width, 1)
    return [min(size, count - done) for done in range(0, count, size)]


def scores_from_means(means: Floats) -> dict[str, Floats]:
    """Return α, β and F by name, from mean α and β with the shape (…, 2)."""
    alpha, beta = means[..., 0], means[..., 1]
    return {"alpha": alpha, "beta": beta, "f": f_score(alpha, beta)}


def means_by(groups: Indices, values: Floats, count: int) -> Floats:
    """Average each group along the first axis, skipping NaN. An empty group gets NaN."""
    sums, counts = np.zeros((2, count, *values.shape[1:]))
    np.add.at(sums, groups, np.nan_to_num(values))
    np.add.at(counts, groups, ~np.isnan(values))
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
