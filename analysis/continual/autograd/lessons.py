"""A lesson is one network learning one task. It gives a learner's loss all that it may use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from analysis.continual.draws import Draws
from analysis.continual.learners import BufferLearner
from analysis.continual.orders import Indices, Task
from analysis.continual.scenarios import TRAIN, Scenario
from analysis.continual.sources import Source

from .networks import Network

Loss = Tensor


class Batch(NamedTuple):
    # These are the examples' numbers in the training set.
    examples: Indices
    inputs: Tensor
    labels: Tensor
    # Under the scenario `task`, this marks the outputs that are not of an example's own task.
    is_ignored: Tensor | None
    # With the head `paper`, this marks the features that dropout keeps.
    kept: Tensor | None
    # These say which part of which pass through the task this is.
    epoch: int
    span: slice

    def cross_entropy(self, outputs: Tensor) -> Loss:
        """Return the mean over the batch, among the outputs that the scenario allows."""
        if self.is_ignored is not None:
            outputs = outputs.masked_fill(self.is_ignored, -torch.inf)
        return functional.cross_entropy(outputs, self.labels)

    def joined(self, other: "Batch") -> "Batch":
        tensors = {
            name: torch.cat([own, getattr(other, name)])
            for name, own in self._asdict().items()
            if isinstance(own, Tensor)
        }
        return self._replace(examples=np.r_[self.examples, other.examples], **tensors)  # type: ignore[arg-type]


@dataclass(eq=False)
class Lesson:
    network: Network
    # This is the network as it stood before the task, and what `remember` returned then.
    previous: Network
    memory: Any
    earlier: Sequence[Task]
    task: Task

    source: Source
    scenario: Scenario
    draws: Draws
    inputs: Tensor
    # These decide the labels. They are `earlier` and `task`, unless the learner ignores order.
    tasks: Sequence[Task]
    _drawn: dict[str, tuple[int, Any]] = field(default_factory=dict)

    def outputs(self, batch: Batch) -> Tensor:
        outputs: Tensor = self.network(batch.inputs, batch.kept)
        return outputs

    def previous_outputs(self, batch: Batch) -> Tensor:
        # As in Avalanche, the paper's dropout stays on in the old head, with draws of its own.
        with torch.no_grad():
            kept = self._kept("teacher", batch.epoch, batch.span)
            outputs: Tensor = self.previous(batch.inputs, kept)
        return outputs

    @cached_property
    def earlier_outputs(self) -> list[Tensor]:
        """These index the earlier tasks' outputs, in the groups within which outputs compete."""
        groups = (
            [[each] for each in self.earlier] if self.scenario.name == "task" else [self.earlier]
        )
        return [self._tensor(np.flatnonzero(self.scenario.taught_outputs(e))) for e in groups]

    @cached_property
    def weights(self) -> list[Tensor]:
        return [each for each in self.network.parameters() if each.requires_grad]

    def gradients(self, loss: Loss) -> Sequence[Tensor]:
        return torch.autograd.grad(loss, self.weights, materialize_grads=True)

    def batches(self) -> Iterator[Batch]:
        for epoch in range(self.source.epochs):
            yield from self._batches(self.draws.order(self.task), "learner", epoch)

    def batches_without_dropout(self) -> Iterator[Batch]:
        return self._batches(self.draws.order(self.task))

    def replayed(self, batch: Batch) -> Batch:
        """Draw as many examples from the learner's buffer as the batch has."""
        if self._drawn.get("picks", [None])[0] != batch.epoch:
            buffer = self._buffer(self._learner.buffered_tasks(self.earlier, self.task))
            picks = self.draws.picks(len(buffer), self.task, batch.epoch)
            self._drawn["picks"] = batch.epoch, buffer[picks]
        return self._batch(self._drawn["picks"][1], "replay", batch.epoch, batch.span)

    def batches_entering_buffer(self) -> Iterator[Batch]:
        buffer = self._buffer([*self.earlier, self.task])
        return self._batches(buffer[np.isin(self.scenario.classes[TRAIN][buffer], self.task)])

    @property
    def _learner(self) -> BufferLearner:
        assert isinstance(self.source.learner, BufferLearner)
        return self.source.learner

    def _buffer(self, tasks: Sequence[Task]) -> Indices:
        return self.draws.buffer(tasks, self._learner.buffer, is_online=self.source.is_online)

    def _batches(self, examples: Indices, dropout: str = "", epoch: int = 0) -> Iterator[Batch]:
        for start in range(0, len(examples), size := self.source.batch_size):
            yield self._batch(examples, dropout, epoch, slice(start, start + size))

    def _batch(self, examples: Indices, dropout: str, epoch: int, span: slice) -> Batch:
        chosen, (labels, is_ignored) = examples[span], self._targets
        if is_ignored is not None:
            is_ignored = is_ignored[self._tensor(self.scenario.classes[TRAIN][chosen])]
        indices, kept = self._tensor(chosen), self._kept(dropout, epoch, span)
        inputs = self.inputs.index_select(0, indices)
        return Batch(chosen, inputs, labels.index_select(0, indices), is_ignored, kept, epoch, span)

    @cached_property
    def _targets(self) -> tuple[Tensor, Tensor | None]:
        labels = self._tensor(self.scenario.labels(self.tasks, TRAIN))
        is_ignored = self.scenario.ignored_outputs(self.tasks)
        return labels, self._tensor(is_ignored) if is_ignored.any() else None

    def _kept(self, dropout: str, epoch: int, span: slice) -> Tensor | None:
        if not dropout or self.source.head != "paper":
            return None
        if self._drawn.get(dropout, [None])[0] != epoch:
            mask = self.draws.dropout_mask(dropout, self.task, epoch, self.network.width)
            self._drawn[dropout] = epoch, self._tensor(mask)
        kept: Tensor = self._drawn[dropout][1][span]
        return kept

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self.inputs.device)
