"""Replay doubles each batch with examples from a small buffer of the earlier tasks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import Learner

if TYPE_CHECKING:
    from analysis.continual.blocks import Block


@dataclass(frozen=True)
class Replay(Learner):
    # The buffer holds this share of the training set.
    buffer: float = 0.02

    reads_earlier_tasks = True
    relative_cost = 1.4

    def __post_init__(self) -> None:
        if not 0 < self.buffer <= 1:
            raise ValueError("buffer is a share of the training set: above 0, and at most 1.")

    def train(self, block: "Block") -> None:
        for batch in block.batches_with_replay(self.buffer):
            block.step(block.gradient(batch))
