"""Elastic weight consolidation adds λ·Σ Fisher·(θ − θ_task)² for each earlier task."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import Learner

if TYPE_CHECKING:
    from analysis.continual.blocks import Block

# The paper's λ does next to nothing with the other heads.
STRENGTHS = {"paper": 0.4, "centred": 400, "linear": 400}


@dataclass(frozen=True)
class Ewc(Learner):
    # The default λ is for the `running` head, and was chosen with benchmarks/ewc_strength.py.
    strength: float = 10_000

    # However many tasks there were, their penalties' gradient is stiffness·(θ − anchor).
    state_array_count = 2
    relative_cost = 1.5

    @classmethod
    def defaults(cls, head: str) -> dict[str, float]:
        return {"strength": STRENGTHS[head]} if head in STRENGTHS else {}

    def train(self, block: "Block") -> None:
        stiffness, anchor = block.learner_state
        for batch in block.batches():
            block.step(block.gradient(batch).addcmul_(stiffness, block.weights - anchor))
        if block.is_last:
            return
        batches = block.batches_without_dropout()
        fisher = block.weights.new_zeros(block.weights.shape)
        for batch in batches:
            gradient = block.gradient(batch)
            fisher.addcmul_(gradient, gradient)
        fisher *= 2 * self.strength / len(batches)
        stiffness += fisher
        anchor.lerp_(block.weights, (fisher / stiffness).nan_to_num_())
