"""A learner is its parameters, and a loop that takes a block of nodes through one task.

These files use tensors' methods and never import torch, so that a form can check the parameters.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from analysis.continual.blocks import Block


@dataclass(frozen=True)
class Learner(ABC):
    # Arrays shaped like the weights, which a node hands on to its children. They start at zero.
    state_array_count: ClassVar[int] = 0
    # If so, a block holds only nodes that have had the same tasks, in whatever order.
    reads_earlier_tasks: ClassVar[bool] = False
    # Its time beside vanilla's, for estimates.
    relative_cost: ClassVar[float] = 1

    @classmethod
    def defaults(cls, head: str) -> dict[str, float]:
        """Those that differ for this head."""
        return {}

    @abstractmethod
    def train(self, block: "Block") -> None: ...
