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
    # A node passes this many arrays, shaped like the weights and at first zero, to its children.
    state_array_count: ClassVar[int] = 0
    # If this is set, a block holds only nodes that have had the same tasks, in any order.
    reads_earlier_tasks: ClassVar[bool] = False
    # Estimates of time take the learner to be this many times as slow as vanilla.
    relative_cost: ClassVar[float] = 1

    @classmethod
    def defaults(cls, head: str) -> dict[str, float]:
        """Return the parameters whose defaults are different with this head."""
        return {}

    @abstractmethod
    def train(self, block: "Block") -> None: ...
