"""A block is many heads that learn the same task from the same batches, as one matrix.

Each `running` head has its own centre μ. Since W(x − μ) + b = Wx + (b − Wμ), the centre moves only
the bias, and the batches stay shared.
"""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from .examples import Batch, Examples
from .orders import Indices, Task

TEST_EXAMPLES_AT_ONCE = 1024
ADAM = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}


class Block:
    """A learner trains a block in place. The arrays have the shape (nodes, outputs, width)."""

    def __init__(
        self,
        examples: Examples,
        state: Tensor,
        steps: Indices,
        was_taught: Tensor,
        was_taught_before_latest: Tensor,
        earlier: Sequence[Sequence[Task]],
        task: Task,
        *,
        is_last: bool,
    ) -> None:
        """`steps` has the number of Adam steps that each node has taken, in ascending order.

        The nodes fall into equal parts, and `earlier` has the tasks of each part's first node.
        """
        self.weights, momentum, variance, *self.learner_state = state
        # This has the shape (nodes, outputs), with 1 for the classes of earlier tasks.
        self.was_taught = was_taught
        self.earlier_task_count, self.is_last = len(earlier[0]), is_last
        self._examples, self._earlier, self._task = examples, earlier, task
        self._source, self._gradient = examples.source, torch.empty_like(self.weights)
        self._has_relu = self._source.head == "paper"
        self._is_running = self._source.head == "running"
        self._was_taught_before_latest = was_taught_before_latest
        # The centres are (nodes, 1, width), and stay fixed through the task and its test.
        self._centres = examples.means(was_taught) if self._is_running else None
        self._flat_weights = self.weights.flatten(0, 1)
        self._flat_gradient = self._gradient.flatten(0, 1)

        # Classes differ in size, so nodes differ in Adam's count of steps.
        distinct, lengths = np.unique(steps, return_counts=True)
        self._steps = torch.tensor(distinct, dtype=torch.float32, device=state.device)
        arrays = (self.weights, self._gradient, momentum, variance)
        # This kernel is private, but a sweep takes a sixth longer through the public function
        # torch.optim.adam.adam, and up to half as long again through the class torch.optim.Adam.
        self._adam = functools.partial(
            torch._fused_adam_,
            *(each.split(lengths.tolist()) for each in arrays),
            [],
            self._steps.unbind(),
            lr=self._source.learning_rate,
            amsgrad=False,
            maximize=False,
            **ADAM,
        )

    def batches(self, dropout: str = "learner") -> Iterator[Batch]:
        for epoch in range(self._source.epochs):
            yield from self._examples.task_batches(self._task, dropout, epoch)

    def batches_without_dropout(self) -> list[Batch]:
        return self._examples.task_batches(self._task)

    def batches_with_replay(self, share: float) -> Iterator[Batch]:
        if not self.earlier_task_count:
            yield from self.batches()
            return
        examples, task = self._examples, self._task
        buffers = [
            examples.draws.buffer(each, share, is_online=self._is_running) for each in self._earlier
        ]
        for epoch in range(self._source.epochs):
            drawn = np.stack([examples.draws.replayed(each, task, epoch) for each in buffers])
            yield from examples.replay_batches(drawn, task, epoch)

    def previous_weights(self) -> Tensor:
        """Return the head as the previous task left it. Call this before the first step."""
        weights: Tensor = self.weights.clone()
        if self._is_running:
            self._fold_centres(weights, self._examples.means(self._was_taught_before_latest))
        return weights

    def outputs(self, batch: Batch, weights: Tensor | None = None) -> Tensor:
        """Return (nodes, outputs, examples). `weights` may come from `previous_weights`."""
        flat = self._flat_weights if weights is None else weights.flatten(0, 1)
        if batch.columns.ndim == 2:
            outputs = flat.mm(batch.columns).view(-1, *batch.targets.shape)
        else:
            outputs = self._by_part(flat).bmm(batch.columns).view(-1, *batch.targets.shape[1:])
        if weights is None and self._centres is not None:
            outputs -= _shifts(self.weights, self._centres)
        return outputs.relu_() if self._has_relu else outputs

    def loss_gradient(self, batch: Batch, outputs: Tensor) -> Tensor:
        """Return the gradient of each example's cross-entropy with respect to the outputs."""
        errors = outputs.softmax(1)
        if batch.targets.ndim == 2:
            return errors.sub_(batch.targets)
        self._by_part(errors).sub_(batch.targets[:, None])
        return errors

    def backward(self, batch: Batch, outputs: Tensor, errors: Tensor) -> Tensor:
        """Return the gradient of the batch's mean loss. The next call overwrites it."""
        if self._has_relu:
            errors *= outputs.sign()
        count = errors.shape[2]
        flat, gradient = errors.view(-1, count), self._flat_gradient
        if batch.inputs.ndim == 2:
            gradient.addmm_(flat, batch.inputs, beta=0, alpha=1 / count)
        else:
            self._by_part(gradient).baddbmm_(
                self._by_part(flat), batch.inputs, beta=0, alpha=1 / count
            )
        if self._centres is not None:
            bias_gradient = self._gradient[..., self._examples.bias_column, None].clone()
            self._gradient.addcmul_(bias_gradient, self._centres, value=-1)
        return self._gradient

    def gradient(self, batch: Batch) -> Tensor:
        outputs = self.outputs(batch)
        return self.backward(batch, outputs, self.loss_gradient(batch, outputs))

    def step(self, gradient: Tensor) -> None:
        if gradient is not self._gradient:
            self._gradient.copy_(gradient)
        self._steps += 1
        self._adam()

    def count_predictions(self, class_number: int, nodes: Tensor) -> Tensor:
        """Count how often each node predicts each output on one class's test examples."""
        weights = self.weights.index_select(0, nodes)
        if self._centres is not None:
            self._fold_centres(weights, self._centres.index_select(0, nodes))
        counts: Tensor = weights.new_zeros(weights.shape[:2])
        for columns in torch.split(self._examples.test[class_number], TEST_EXAMPLES_AT_ONCE, 1):
            outputs = weights.flatten(0, 1).mm(columns).view(len(nodes), -1, columns.shape[1])
            if self._has_relu:
                outputs.relu_()
            # The first of equal outputs wins, as with argmax, which is several times slower.
            priorities = torch.arange(outputs.shape[1], 0, -1, device=nodes.device)[:, None].float()
            ranked = outputs.eq_(outputs.amax(1, keepdim=True)).mul_(priorities)
            counts += ranked.eq_(ranked.amax(1, keepdim=True)).sum(2)
        return counts

    def _fold_centres(self, weights: Tensor, centres: Tensor) -> None:
        """Move the centres into the biases, so that the weights take uncentred features."""
        weights[..., self._examples.bias_column, None].sub_(_shifts(weights, centres))

    def _by_part(self, array: Tensor) -> Tensor:
        return array.view(len(self._earlier), -1, *array.shape[1:])


def _shifts(weights: Tensor, centres: Tensor) -> Tensor:
    """Return the product Wμ of weights and centres, with the shape (nodes, outputs, 1)."""
    return centres.bmm(weights.mT).mT
