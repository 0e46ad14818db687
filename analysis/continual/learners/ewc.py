"""Elastic weight consolidation adds λ·Σ Fisher·(θ − θ_task)² for each earlier task."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import Learner, Terms

if TYPE_CHECKING:
    from analysis.continual.autograd.lessons import Batch, Lesson, Loss

# The paper's λ does next to nothing with the other heads.
STRENGTHS = {"paper": 0.4, "centred": 400, "linear": 400, "mlp": 100_000}


@dataclass(frozen=True)
class Ewc(Learner):
    # This λ is for `running`. It and that of `mlp` were chosen with benchmarks/ewc_strength.py.
    strength: float = 10_000

    relative_cost = 1.4

    @classmethod
    def defaults(cls, head: str) -> dict[str, float]:
        return {"strength": STRENGTHS[head]} if head in STRENGTHS else {}

    def loss(self, lesson: "Lesson", batch: "Batch") -> "Loss":
        loss = batch.cross_entropy(lesson.outputs(batch))
        for weights, (fisher, anchor) in zip(lesson.weights, lesson.memory or (), strict=False):
            loss = loss + self.strength * (fisher * (weights - anchor).square()).sum()
        return loss

    def remember(self, lesson: "Lesson") -> list[tuple[Any, Any]]:
        """Keep one penalty however many tasks there were, since a sum of quadratics is one."""
        batch_count, squares = 0, [each.new_zeros(each.shape) for each in lesson.weights]
        for batch in lesson.batches_without_dropout():
            batch_count += 1
            gradients = lesson.gradients(batch.cross_entropy(lesson.outputs(batch)))
            for total, gradient in zip(squares, gradients, strict=True):
                total.addcmul_(gradient, gradient)
        memory = []
        for index, weights in enumerate(each.detach() for each in lesson.weights):
            fisher = squares[index] / batch_count
            before, anchor = lesson.memory[index] if lesson.memory else (0, weights)
            share = (fisher / (before + fisher)).nan_to_num()
            memory.append((before + fisher, anchor.lerp(weights, share)))
        return memory

    def terms(self, earlier_task_count: int) -> Terms:
        return Terms(fisher_weight=self.strength)
