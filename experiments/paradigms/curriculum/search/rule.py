"""Says how many people and curricula each stage has, and which curricula those are."""

import math
from collections.abc import Sequence

import numpy as np

from experiments.paradigms.common.stages import CONTROL, WINNER

from . import positions
from .model import Fit

# Of 60 curricula, the search's stages hold these many.
HELD_OF_60 = (60, 20, 8, 3)
SEARCH_STAGES = len(HELD_OF_60)
# One person alone says nothing, since each stage has its own mean.
MIN_PER_STAGE = 2


def stage_sizes(participants: int, confirmation: int | None = None) -> list[int]:
    """The confirmation comes last. By default it has a third, rounded down to two equal arms."""
    confirmation = confirmation or 2 * (participants // 6)
    return [*_split(participants - confirmation, SEARCH_STAGES), confirmation]


def held_counts(candidate_count: int) -> list[int]:
    """Each count is the same power of the number of candidates as it is of 60."""
    powers = (math.log(held, HELD_OF_60[0]) for held in HELD_OF_60)
    return [*(max(2, round(candidate_count**power)) for power in powers), 1]


def best_first(fit: Fit, among: Sequence[str], seed: int) -> list[str]:
    lots = np.random.default_rng(seed).permutation(len(fit.curricula))
    # Rounding errors differ between computers, and must not break a tie.
    ranked = np.lexsort((lots, -fit.effects.round(9)))
    wanted = set(among)
    return [name for row in ranked if (name := fit.curricula[row]) in wanted]


def search_places(curricula: Sequence[str], still_in: Sequence[str], size: int) -> dict[str, int]:
    """The curricula that are still in come best first, so the best get the spare people."""
    if size < len(still_in):
        still_in = positions.balanced_subset(curricula, still_in, size)
    return dict(zip(still_in, _split(size, len(still_in)), strict=True))


def confirmation_places(size: int) -> dict[str, int]:
    return dict(zip((WINNER, CONTROL), _split(size, 2), strict=True))


def _split(total: int, parts: int) -> list[int]:
    each, spare = divmod(total, parts)
    return [each + (part < spare) for part in range(parts)]
