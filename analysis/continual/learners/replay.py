"""Replay doubles each batch with examples from a small buffer of the earlier tasks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import BufferLearner, Terms

if TYPE_CHECKING:
    from analysis.continual.autograd.lessons import Batch, Lesson, Loss


@dataclass(frozen=True)
class Replay(BufferLearner):
    def loss(self, lesson: "Lesson", batch: "Batch") -> "Loss":
        if lesson.earlier:
            batch = batch.joined(lesson.replayed(batch))
        return batch.cross_entropy(lesson.outputs(batch))

    def terms(self, earlier_task_count: int) -> Terms:
        return Terms(new_weight=0.5, replay_weight=0.5) if earlier_task_count else Terms()
