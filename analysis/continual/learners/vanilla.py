"""The vanilla learner minimises cross-entropy, and does nothing against forgetting."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import Learner, Terms

if TYPE_CHECKING:
    from analysis.continual.autograd.lessons import Batch, Lesson, Loss


@dataclass(frozen=True)
class Vanilla(Learner):
    def loss(self, lesson: "Lesson", batch: "Batch") -> "Loss":
        return batch.cross_entropy(lesson.outputs(batch))

    def terms(self, earlier_task_count: int) -> Terms:
        return Terms()
