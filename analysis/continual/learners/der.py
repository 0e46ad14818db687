"""DER++ is replay in which the buffer also keeps each example's outputs, as its task left them.

See Buzzega et al. (2020), "Dark Experience for General Continual Learning".
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from analysis.continual.data import Vectors

from . import BufferLearner, Terms

if TYPE_CHECKING:
    from analysis.continual.autograd.lessons import Batch, Lesson, Loss


@dataclass(frozen=True)
class Der(BufferLearner):
    # These weigh the squared change in the kept outputs, and the buffer's cross-entropy.
    alpha: float = 0.1
    beta: float = 0.5

    def loss(self, lesson: "Lesson", batch: "Batch") -> "Loss":
        if not lesson.earlier:
            return batch.cross_entropy(lesson.outputs(batch))
        old = lesson.replayed(batch)
        outputs, old_outputs = lesson.outputs(batch.joined(old)).chunk(2)
        recorded = outputs.new_tensor(np.stack([lesson.memory[each] for each in old.examples]))
        return (
            batch.cross_entropy(outputs)
            + self.alpha * (old_outputs - recorded).square().mean()
            + self.beta * old.cross_entropy(old_outputs)
        )

    def remember(self, lesson: "Lesson") -> dict[int, Vectors]:
        recorded = dict(lesson.memory or {})
        for batch in lesson.batches_entering_buffer():
            outputs = lesson.outputs(batch).numpy(force=True)
            recorded.update(zip(batch.examples, outputs, strict=True))
        return recorded

    def terms(self, earlier_task_count: int) -> Terms:
        return Terms(replay_weight=self.beta, record_weight=self.alpha)
