"""This does a block's arithmetic with torch's matrix products, on a GPU or without Numba."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from analysis.continual.orders import Indices
from analysis.continual.scenarios import Flags

from .blocks import BETA_1, BETA_2, EPSILON, Block, Feed

TEST_EXAMPLES_AT_ONCE = 1024


def fit(block: Block, feed: Feed) -> None:
    """Take a step of Adam on each batch."""
    weights, momentum, variance, *penalty = block.state
    gradient = torch.empty_like(weights)
    # Classes differ in size, so nodes differ in Adam's count of steps.
    distinct, lengths = np.unique(block.steps, return_counts=True)
    steps = torch.tensor(distinct, dtype=torch.float32, device=weights.device)
    arrays = [each.split(lengths.tolist()) for each in (weights, gradient, momentum, variance)]
    for _ in _gradients(block, feed, gradient):
        if penalty:
            gradient.addcmul_(penalty[0], weights - penalty[1])
        steps += 1
        # This kernel is private, but the public torch.optim.adam.adam takes a sixth longer.
        torch._fused_adam_(  # type: ignore[call-overload]
            *arrays,
            [],
            steps.unbind(),
            lr=block.learning_rate,
            beta1=BETA_1,
            beta2=BETA_2,
            eps=EPSILON,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
        )


def squared_gradients(block: Block, feed: Feed) -> Tensor:
    """Sum the squares of the batches' gradients."""
    total, gradient = torch.zeros_like(block.state[0]), torch.empty_like(block.state[0])
    for _ in _gradients(block, feed, gradient):
        total.addcmul_(gradient, gradient)
    return total


def count_answers(
    weights: Tensor, inputs: Tensor, bounds: Indices, is_seen: Flags, has_relu: bool
) -> Tensor:
    """Count each node's answers to its classes' examples, as (nodes, classes, outputs)."""
    counts = weights.new_zeros(*is_seen.shape, weights.shape[1])
    priorities = torch.arange(weights.shape[1], 0, -1, device=weights.device)[:, None].float()
    for number in np.flatnonzero(is_seen.any(axis=0)).tolist():
        nodes = torch.from_numpy(np.flatnonzero(is_seen[:, number])).to(weights.device)
        own = weights.index_select(0, nodes)
        for rows in torch.split(inputs[bounds[number] : bounds[number + 1]], TEST_EXAMPLES_AT_ONCE):
            outputs = _products(own, rows[None])
            if has_relu:
                outputs.relu_()
            # The first of equal outputs wins, as with argmax, which is several times slower.
            ranked = outputs.eq_(outputs.amax(1, keepdim=True)).mul_(priorities)
            counts[nodes, number] += ranked.eq_(ranked.amax(1, keepdim=True)).sum(2)
    return counts


def _gradients(block: Block, feed: Feed, gradient: Tensor) -> Iterator[None]:
    """Put the gradient of each batch's loss in `gradient` in turn, without any Fisher term."""
    weights, terms, device = block.state[0], block.terms, gradient.device

    def moved(array: Any) -> Any:
        return None if array is None else torch.from_numpy(array).to(device)

    examples, labels, picks = map(moved, (feed.examples, feed.labels, feed.picks))
    kept, previous_kept = moved(feed.kept), moved(feed.previous_kept)
    only_earlier = moved(block.was_taught).float().log()[:, :, None]
    (part_count, stream_count, total), output_count = examples.shape, weights.shape[1]
    numbers = torch.arange(output_count, device=device)[:, None]

    def by_part(array: Tensor) -> Tensor:
        return array.view(part_count, -1, *array.shape[1:])

    def inputs_in(span: slice, mask: Any) -> Tensor:
        inputs = feed.inputs[examples[..., span].flatten(1)]
        if mask is not None:
            inputs[..., : feed.bias_column] *= mask[:, span].flatten(0, 1) * 2
        return inputs

    for start in range(0, total, feed.batch_size):
        count = min(feed.batch_size, total - start)
        inputs = inputs_in(span := slice(start, start + count), kept)
        targets = (labels[..., span].reshape(part_count, 1, 1, -1) == numbers).float()
        outputs = _products(weights, inputs)
        if block.centres is not None:
            outputs -= block.centres[:, None].bmm(weights.mT).mT
        covered = outputs.relu_() if block.has_relu else outputs
        if terms.covers_only_batch:
            covered = outputs.clone()
            covered[..., :count] += targets[0, ..., :count].amax(-1, keepdim=True).log()
        errors = covered.softmax(1)
        by_part(errors).sub_(targets)
        if terms.new_weight != 1:
            errors[..., :count] *= terms.new_weight
        if stream_count > 1:
            errors[..., count:] *= terms.replay_weight
        if block.recorded is not None and picks is not None:
            recorded = by_part(block.recorded)
            places = picks[:, None, None, span].expand(*recorded.shape[:3], -1)
            changes = outputs[..., count:] - recorded.gather(3, places).flatten(0, 1)
            errors[..., count:].add_(changes, alpha=2 * terms.record_weight / output_count)
        if block.previous is not None:
            seen = inputs if previous_kept is None else inputs_in(span, previous_kept)
            before, scale = _products(block.previous, seen[:, :count]), 1 / terms.temperature
            gap = only_earlier.add(outputs[..., :count], alpha=scale).softmax(1)
            gap -= only_earlier.add(
                before.relu_() if block.has_relu else before, alpha=scale
            ).softmax(1)
            errors[..., :count].add_(gap, alpha=terms.distillation_weight * scale)
        if block.has_relu:
            errors *= outputs.sign()
        flat = errors.view(part_count, -1, errors.shape[2])
        gradient.view(*flat.shape[:2], -1).baddbmm_(flat, inputs, beta=0, alpha=1 / count)
        if block.centres is not None:
            bias_gradient = gradient[..., feed.bias_column, None].clone()
            gradient.addcmul_(bias_gradient, block.centres[:, None], value=-1)
        yield


def _products(weights: Tensor, inputs: Tensor) -> Tensor:
    """Return (nodes, outputs, examples) for inputs with the shape (parts, examples, width)."""
    flat = weights.view(len(inputs), -1, weights.shape[2])
    return flat.bmm(inputs.mT).view(*weights.shape[:2], -1)
