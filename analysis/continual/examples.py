"""This module keeps a run's data on its device, cut into the batches that every head reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .data import Data, Vectors
from .draws import Draws, output_count
from .orders import Indices, Task
from .sources import Source

# Rows are padded with zeros to a whole number of vector registers.
ROW_MULTIPLE = 8


class Batch(NamedTuple):
    """If a block's parts replay different examples, each array starts with an axis of parts."""

    # The inputs have the shape (examples, width).
    inputs: Tensor
    # This is the transpose of `inputs`. Cached batches are stored this way, which is faster.
    columns: Tensor
    # The targets are one-hot, with the shape (outputs, examples).
    targets: Tensor


class Examples:
    """Each example's row ends in a 1, so that the bias is an ordinary weight."""

    def __init__(
        self, data: Data, source: Source, seed: int, device: torch.device, cache_bytes: int
    ) -> None:
        self.source, self.draws, self.device = source, Draws(data, seed), device
        self.outputs = output_count(source.head, len(data.classes))
        self.width = (data.width // ROW_MULTIPLE + 1) * ROW_MULTIPLE
        self.bias_column, self._cache_bytes = data.width, cache_bytes
        # Each class's training rows are summed, so the bias's column counts them.
        sums = np.zeros((self.outputs, self.width))
        for total, each in zip(sums, data.train, strict=False):
            total[: data.width], total[data.width] = each.sum(axis=0, dtype=float), len(each)
        self._sums = torch.from_numpy(sums).to(device)
        self._centre = np.zeros(data.width, np.float32)
        if source.head == "centred":
            total = sums.sum(axis=0)
            self._centre = np.asarray(total[: data.width] / total[data.width], np.float32)
        self._train = self._rows(data.train)
        # Each class has its test examples with the shape (width, examples).
        self.test = [self._rows([each]).T.contiguous() for each in data.test]
        self._labels = np.repeat(np.arange(len(data.train)), list(map(len, data.train)))
        self._one_hot = torch.eye(self.outputs, device=device)
        self._cache: dict[tuple[Task, str, int], list[Batch]] = {}

    def means(self, members: Tensor) -> Tensor:
        """Return the mean training features of each node's classes, as (nodes, 1, width).

        `members` is (nodes, outputs), with 1 for those classes. The bias's column stays 0, and so
        does the mean of no classes.
        """
        totals = members.double().mm(self._sums)
        means = (totals / totals[:, self.bias_column, None].clamp(min=1)).float()
        means[:, self.bias_column] = 0
        return means[:, None]

    def task_batches(self, task: Task, dropout: str = "", epoch: int = 0) -> list[Batch]:
        """Return a task's batches. `dropout` names the random stream, if the head has dropout."""
        key = (task, dropout, epoch) if dropout and self.source.head == "paper" else (task, "", 0)
        if cached := self._cache.get(key):
            return cached
        order = self.draws.order(task)
        size_bytes = 4 * len(order) * self.width
        if size_bytes > self._cache_bytes:
            return self._batches(self._inputs(order, *key), order, self.source.batch_size)
        self._cache_bytes -= size_bytes
        batches = self._batches(self._inputs(order, *key), order, self.source.batch_size, True)
        return self._cache.setdefault(key, batches)

    def replay_batches(self, replayed: Indices, task: Task, epoch: int) -> list[Batch]:
        """Return batches in which a replayed example follows each of the task's examples."""
        examples = np.stack(np.broadcast_arrays(self.draws.order(task), replayed), -1).ravel()
        inputs = self._inputs(examples, task, "", epoch).view(len(replayed), -1, self.width)
        for start, dropout in enumerate(("learner", "replay")):
            self._apply_dropout(inputs[:, start::2], task, dropout, epoch)
        size = 2 * self.source.batch_size
        if len(replayed) == 1:
            return self._batches(inputs[0], examples, size)
        labels = torch.from_numpy(self._labels[examples]).to(self.device)
        targets = self._one_hot[labels].view(len(replayed), -1, self.outputs).mT
        parts = inputs.split(size, 1), inputs.mT.split(size, 2), targets.split(size, 2)  # type: ignore[no-untyped-call]
        return list(map(Batch, *parts))

    def _inputs(self, examples: Indices, task: Task, dropout: str, epoch: int) -> Tensor:
        indices = torch.from_numpy(examples).to(self.device)
        inputs = self._empty(len(indices), self.width)
        torch.index_select(self._train, 0, indices, out=inputs)
        self._apply_dropout(inputs, task, dropout, epoch)
        return inputs

    def _apply_dropout(self, inputs: Tensor, task: Task, dropout: str, epoch: int) -> None:
        if dropout and self.source.head == "paper":
            kept = torch.from_numpy(self.draws.dropout_mask(dropout, task, epoch))
            inputs[..., : self.bias_column] *= kept.to(self.device) * 2

    def _batches(
        self, inputs: Tensor, examples: Indices, size: int, is_cached: bool = False
    ) -> list[Batch]:
        columns = list(torch.split(inputs.T, size, 1))
        if is_cached and (whole := len(inputs) // size):
            stacked = inputs[: whole * size].view(whole, size, self.width).mT
            columns[:whole] = self._empty(*stacked.shape).copy_(stacked).unbind()
            columns[whole:] = [self._empty(*each.shape).copy_(each) for each in columns[whole:]]
        targets = self._one_hot[:, self._labels[examples]].contiguous()
        rows = [each.T for each in columns]
        return list(map(Batch, rows, columns, torch.split(targets, size, 1)))

    def _rows(self, arrays: Sequence[Vectors]) -> Tensor:
        rows = np.empty((sum(map(len, arrays)), self.width), np.float32)
        parts = np.split(rows, np.cumsum(list(map(len, arrays)))[:-1])
        for part, vectors in zip(parts, arrays, strict=True):
            np.subtract(vectors, self._centre, out=part[:, : self.bias_column])
        rows[:, self.bias_column :] = 0
        rows[:, self.bias_column] = 1
        return torch.from_numpy(rows).to(self.device)

    def _empty(self, *shape: int) -> Tensor:
        # numpy asks for huge pages, so the first write is three times as fast as with torch.empty.
        if self.device.type == "cpu":
            return torch.from_numpy(np.empty(shape, np.float32))
        return torch.empty(shape, device=self.device)
