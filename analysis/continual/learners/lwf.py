"""Learning without forgetting distils the previous head's outputs for the earlier classes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import Learner, Terms

if TYPE_CHECKING:
    from analysis.continual.autograd.lessons import Batch, Lesson, Loss


@dataclass(frozen=True)
class Lwf(Learner):
    # The strength multiplies the paper's weights for the distillation loss.
    strength: float = 1
    temperature: float = 1

    relative_cost = 1.5

    def __post_init__(self) -> None:
        if self.temperature < 0.01:
            raise ValueError("temperature must be at least 0.01.")

    def weight(self, earlier_tasks: int) -> float:
        """Weigh the distillation loss. The paper's weights are 0, 0.5, 1.333, 2.25 and 3.2."""
        return self.strength * earlier_tasks**2 / (earlier_tasks + 1)

    def loss(self, lesson: "Lesson", batch: "Batch") -> "Loss":
        outputs = lesson.outputs(batch)
        loss = batch.cross_entropy(outputs)
        if lesson.earlier:
            previous = lesson.previous_outputs(batch)
            for group in lesson.earlier_outputs:
                taught = (previous[:, group] / self.temperature).softmax(1)
                learnt = (outputs[:, group] / self.temperature).log_softmax(1)
                loss = loss - self.weight(len(lesson.earlier)) * (taught * learnt).sum(1).mean()
        return loss

    def terms(self, earlier_task_count: int) -> Terms:
        weight = self.weight(earlier_task_count)
        return Terms(distillation_weight=weight, temperature=self.temperature)
