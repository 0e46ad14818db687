"""The vanilla learner minimises cross-entropy, and does nothing against forgetting."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import Learner

if TYPE_CHECKING:
    from analysis.continual.blocks import Block


@dataclass(frozen=True)
class Vanilla(Learner):
    def train(self, block: "Block") -> None:
        for batch in block.batches():
            block.step(block.gradient(batch))
