"""ER-ACE is replay in which the new batch's loss covers only the classes in that batch.

See Caccia et al. (2022), "New Insights on Reducing Abrupt Representation Change in Online Continual
Learning".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from analysis.continual.orders import Task

from . import BufferLearner, Terms

if TYPE_CHECKING:
    from analysis.continual.autograd.lessons import Batch, Lesson, Loss


@dataclass(frozen=True)
class ErAce(BufferLearner):
    def buffered_tasks(self, earlier: Sequence[Task], task: Task) -> Sequence[Task]:
        # Only the buffer sets new classes against old ones, so as in Avalanche it has both.
        return [*earlier, task]

    def loss(self, lesson: "Lesson", batch: "Batch") -> "Loss":
        outputs = lesson.outputs(batch)
        if not lesson.earlier:
            return batch.cross_entropy(outputs)
        old, is_absent = lesson.replayed(batch), batch.labels.bincount(None, outputs.shape[1]) == 0
        new_loss = batch.cross_entropy(outputs.masked_fill(is_absent, -float("inf")))
        return (new_loss + old.cross_entropy(lesson.outputs(old))) / 2

    def terms(self, earlier_task_count: int) -> Terms:
        if not earlier_task_count:
            return Terms()
        return Terms(new_weight=0.5, replay_weight=0.5, covers_only_batch=True)
