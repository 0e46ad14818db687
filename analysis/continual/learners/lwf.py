"""Learning without forgetting distils the previous head's outputs for the earlier classes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import Learner

if TYPE_CHECKING:
    from analysis.continual.blocks import Block


@dataclass(frozen=True)
class Lwf(Learner):
    # The strength multiplies the paper's weights for the distillation loss.
    strength: float = 1
    temperature: float = 1

    relative_cost = 1.4

    def __post_init__(self) -> None:
        if self.temperature < 0.01:
            raise ValueError("temperature must be at least 0.01.")

    def weight(self, earlier_tasks: int) -> float:
        """Weigh the distillation loss. The paper's weights are 0, 0.5, 1.333, 2.25 and 3.2."""
        return self.strength * earlier_tasks**2 / (earlier_tasks + 1)

    def train(self, block: "Block") -> None:
        # With fewer than two earlier classes, any two heads agree and there is nothing to distil.
        if block.was_taught.sum(1).max() < 2:
            for batch in block.batches():
                block.step(block.gradient(batch))
            return
        previous, scale = block.previous_weights(), 1 / self.temperature
        only_earlier = block.was_taught.log()[:, :, None]
        weight = self.weight(block.earlier_task_count) * scale
        # As in Avalanche, the old head's dropout stays on, with draws of its own.
        for batch, teacher_batch in zip(block.batches(), block.batches("teacher"), strict=True):
            outputs = block.outputs(batch)
            gap = only_earlier.add(outputs, alpha=scale).softmax(1)
            gap -= only_earlier.add(block.outputs(teacher_batch, previous), alpha=scale).softmax(1)
            errors = block.loss_gradient(batch, outputs).add_(gap, alpha=weight)
            block.step(block.backward(batch, outputs, errors))
