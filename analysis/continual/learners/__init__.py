"""A learner is its parameters and an ordinary loss, which the autograd engine minimises.

These files use tensors' methods and never import torch, so that a form can check the parameters.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from analysis.continual.orders import Task

if TYPE_CHECKING:
    from analysis.continual.autograd.lessons import Batch, Lesson, Loss


class Terms(NamedTuple):
    """The fast engine can minimise a loss that is a weighted sum of these terms."""

    # These weigh the cross-entropy of the task's batch, and that of a batch from the buffer.
    new_weight: float = 1.0
    replay_weight: float = 0.0
    # If this is set, the first of those covers only the outputs of the classes in its batch.
    covers_only_batch: bool = False
    # This weighs the mean squared change in the outputs for the replayed examples.
    record_weight: float = 0.0
    # This weighs the distillation from the head as it stood before the task.
    distillation_weight: float = 0.0
    temperature: float = 1.0
    # This weighs Σ Fisher·(θ − θ_task)² over the earlier tasks.
    fisher_weight: float = 0.0


@dataclass(frozen=True)
class BaseLearner:
    # If this is set, what is learnt depends on the set of tasks so far, and not on their order.
    ignores_order: ClassVar[bool] = False
    # Estimates of time take the learner to be this many times as slow as vanilla.
    relative_cost: ClassVar[float] = 1

    @classmethod
    def defaults(cls, head: str) -> dict[str, float]:
        """Return the parameters whose defaults are different with this head."""
        return {}


@dataclass(frozen=True)
class Learner(BaseLearner, ABC):
    @abstractmethod
    def loss(self, lesson: "Lesson", batch: "Batch") -> "Loss": ...

    def remember(self, lesson: "Lesson") -> Any:
        """Return the next task's `lesson.memory`. Never change this one's, which is shared."""
        return None

    def terms(self, earlier_task_count: int) -> Terms | None:
        """State the loss again for the fast engine. Without this, the autograd engine runs it."""
        return None


@dataclass(frozen=True)
class BufferLearner(Learner):
    """Such a learner keeps a few examples, from which `lesson.replayed` draws."""

    # The buffer holds this share of the training set.
    buffer: float = 0.02

    relative_cost = 2

    def __post_init__(self) -> None:
        if not 0 < self.buffer <= 1:
            raise ValueError("buffer is a share of the training set: above 0, and at most 1.")

    def buffered_tasks(self, earlier: Sequence[Task], task: Task) -> Sequence[Task]:
        return earlier
