"""This trainer groups linear heads into blocks, and takes each block through its task."""

import importlib.util
import math
from collections import defaultdict
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from analysis.continual.data import Data
from analysis.continual.draws import Draws
from analysis.continual.learners import BufferLearner, Learner, Terms
from analysis.continual.orders import Indices, Task
from analysis.continual.scenarios import TRAIN, Flags, Scenario
from analysis.continual.sources import Source
from analysis.continual.traversal import Nodes, Place, Tested, Trainer

from . import products
from .blocks import Block, Feed
from .examples import Examples

# A processor is fastest on blocks that stay in its cache.
CPU_BLOCK_WEIGHTS = 64 * 520


class States(NamedTuple):
    # These are a block's `state` and `recorded`, for all the nodes of a slice.
    state: Tensor
    recorded: Tensor


def arithmetic_for(device: torch.device) -> ModuleType:
    if device.type != "cpu" or not importlib.util.find_spec("numba"):
        return products
    # Numba is slow to import, and a host with a GPU need not have it.
    from . import kernels

    return kernels


class FastTrainer(Trainer):
    def __init__(
        self,
        data: Data,
        source: Source,
        scenario: Scenario,
        seed: int,
        device: torch.device,
        core_count: int,
        memory_bytes: int,
    ) -> None:
        super().__init__(data, source, scenario)
        self._draws, self._device, self.thread_count = Draws(data, seed), device, core_count
        self._examples = Examples(data, source.head == "centred", device, core_count)
        self._arithmetic = arithmetic_for(device)
        self._buffered = source.learner if isinstance(source.learner, BufferLearner) else None

        terms, counts = self._terms(1), list(map(len, data.train))
        outputs, width = scenario.output_count, self._examples.width
        self._array_count, self._record_count = 5 if terms.fisher_weight else 3, 0
        if self._buffered and terms.record_weight:
            self._record_count = math.ceil((self._buffered.buffer * max(counts) + 1) * len(counts))
        self.node_bytes = 4 * outputs * (self._array_count * width + self._record_count)

        batch_size = min(source.batch_size, sum(counts))
        columns = 3 * width + 2 * products.TEST_EXAMPLES_AT_ONCE + 12 * batch_size
        thread_bytes = memory_bytes // 2 // core_count
        self._block_nodes = max(thread_bytes // (self.node_bytes + 4 * outputs * columns), 1)
        if device.type == "cpu":
            cached_nodes = math.ceil(CPU_BLOCK_WEIGHTS / outputs / width)
            self._block_nodes = min(self._block_nodes, cached_nodes)
        # Each part of a block has its own batch, and five numbers for each example of the task.
        self._block_parts = max(thread_bytes // (16 * batch_size * width + 40 * sum(counts)), 1)

    def root(self) -> States:
        states = self.allocate(1)
        initial = self._draws.initial_weights(self.scenario.output_count, self.data.width)
        states.state.zero_()[0, 0, :, : initial.shape[1]] = self._tensor(initial)
        return states

    def allocate(self, count: int) -> States:
        outputs, empty = self.scenario.output_count, self._examples.train.new_empty
        state = empty(self._array_count, count, outputs, self._examples.width)
        return States(state, empty(count, outputs, self._record_count))

    def blocks(self, nodes: Nodes) -> list[Indices]:
        earlier, tasks = np.sort(nodes.prefixes[:, :-1], axis=1), nodes.prefixes[:, -1]
        steps = self._steps(nodes)
        # Only nodes that have had the same tasks, in any order, have the same buffer.
        shared = np.column_stack([earlier, tasks]) if self._buffered else tasks[:, None]
        sorting = np.lexsort((*earlier.T, steps, *shared.T))
        is_new = (shared[sorting[1:]] != shared[sorting[:-1]]).any(axis=1)
        blocks = [
            block
            for group in np.split(sorting, 1 + np.flatnonzero(is_new))
            for block in np.array_split(group, math.ceil(len(group) / self._block_nodes))
        ]
        if self._arithmetic is not products and len(blocks) % 2 and len(blocks[-1]) > 1:
            # An odd number of blocks would leave a core idle.
            blocks[-1:] = np.array_split(blocks[-1], 2)
        if not (self._buffered and self._arithmetic is products):
            return [block[None] for block in blocks]
        # torch would wait for Python unless heads with different buffers trained together too.
        alike, stacks = defaultdict(list), []
        for block in sorted(blocks, key=lambda each: steps[each[0]]):
            alike[tasks[block[0]], len(block)].append(block)
        for (_, size), parts in alike.items():
            parts_each = min(self._block_parts, self._block_nodes // size)
            stacks += np.array_split(np.stack(parts), math.ceil(len(parts) / parts_each))
        return stacks

    @torch.inference_mode()
    def train(
        self, nodes: Nodes, part_count: int, parents: Place, children: Place | None
    ) -> Tested | None:
        node_count, members = len(nodes.prefixes), nodes.members[nodes.prefixes]
        parts = list(map(nodes.tasks_of, range(0, node_count, node_count // part_count)))
        earlier, task = self.split(parts[0])
        block = self._block(nodes, members, parents, len(earlier))
        labels = [self.scenario.labels(tasks, TRAIN) for tasks in parts]
        buffers = []
        if earlier and self._buffered:
            buffered_tasks = self._buffered.buffered_tasks
            buffers = [self._buffer(buffered_tasks(tasks[:-1], task)) for tasks in parts]

        batch_count = -(-len(self._draws.order(task)) // self.source.batch_size)
        for epoch in range(self.source.epochs):
            feed = self._feed(task, labels, buffers, epoch, block.previous is not None)
            self._arithmetic.fit(block._replace(steps=block.steps + epoch * batch_count), feed)
        weights = self._for_uncentred(block.state[0], block.centres)
        if children and block.terms.fisher_weight:
            self._add_fisher(block, self._feed(task, labels[:1]), batch_count)
        # An overflow in Adam's variance alone would silently freeze the weights.
        if not block.state.sum().isfinite():
            raise self.overflow()
        if children:
            indices = self._tensor(children.indices)
            children.states.state.index_copy_(1, indices, block.state)
            if block.recorded is not None:
                self._record(block, weights, parts)
                children.states.recorded.index_copy_(0, indices, block.recorded)
        return self._test(nodes, members, weights, block.has_relu) if nodes.needs_test else None

    def _block(self, nodes: Nodes, members: Flags, parents: Place, earlier_count: int) -> Block:
        """`members` has the classes of each node's tasks, as (nodes, tasks, classes)."""
        source, indices = self.source, self._tensor(parents.indices)
        state, terms = parents.states.state.index_select(1, indices), self._terms(earlier_count)
        was_seen = members[:, :earlier_count].any(axis=1)
        centres = previous = previous_centres = None
        if source.has_running_centre:
            is_joint = source.learner.ignores_order and members.sum() > 1
            centres = self._examples.means(members.any(axis=1) if is_joint else was_seen)
        was_taught = np.zeros(state.shape[1:3], bool)
        if terms.distillation_weight and earlier_count:
            rows, classes = was_seen.nonzero()
            was_taught[rows, self.scenario.class_labels(members)[rows, classes]] = True
        # With fewer than two earlier outputs, any two heads agree and there is nothing to distil.
        if was_taught.sum(axis=1).max() > 1:
            if source.has_running_centre:
                previous_centres = self._examples.means(members[:, :-2].any(axis=1))
            previous = self._for_uncentred(state[0], previous_centres)
        recorded = parents.states.recorded.index_select(0, indices) if self._record_count else None
        steps = self._steps(nodes) * bool(earlier_count)
        settings = terms, source.learning_rate, source.head == "paper"
        return Block(state, steps, centres, previous, was_taught, recorded, *settings)

    def _feed(
        self,
        task: Task,
        labels: Sequence[Indices],
        buffers: Sequence[Indices] = (),
        epoch: int | None = None,
        has_previous: bool = False,
    ) -> Feed:
        """Lay out a pass through the task. One that is not an epoch of training has no dropout."""
        order, picks = self._draws.order(task), None
        examples = np.tile(order, (len(labels), 2 if buffers else 1, 1))
        if buffers:
            picks = np.stack([self._draws.picks(len(each), task, epoch or 0) for each in buffers])
            examples[:, 1] = list(map(np.take, buffers, picks))

        def kept(*purposes: str) -> Any:
            if epoch is None or self.source.head != "paper":
                return None
            width = self.data.width
            return np.stack([self._draws.dropout_mask(e, task, epoch, width) for e in purposes])

        streams = ("learner", "replay")[: examples.shape[1]]
        return Feed(
            self._examples.train,
            self._examples.bias_column,
            self.source.batch_size,
            examples,
            np.stack(list(map(np.take, labels, examples))),
            picks,
            kept(*streams),
            kept(*["teacher"] * len(streams)) if has_previous else None,
        )

    def _add_fisher(self, block: Block, feed: Feed, batch_count: int) -> None:
        """Join this task's penalty to the earlier ones, since a sum of quadratics is one."""
        weights, _, _, stiffness, anchor = block.state
        plain = block._replace(previous=None, terms=Terms())
        fisher = self._arithmetic.squared_gradients(plain, feed)
        fisher *= 2 * block.terms.fisher_weight / batch_count
        stiffness += fisher
        anchor.lerp_(weights, (fisher / stiffness).nan_to_num_())

    def _record(self, block: Block, weights: Tensor, parts: list[list[Task]]) -> None:
        """Lay the recorded outputs out for the next task's buffer, which this task joins."""
        assert block.recorded is not None
        for part, tasks in enumerate(parts):
            own, recorded = weights.chunk(len(parts))[part], block.recorded.chunk(len(parts))[part]
            buffer = self._buffer(tasks)
            outputs = own @ self._examples.train[self._tensor(buffer)].T
            if block.has_relu:
                outputs.relu_()
            if len(tasks) > 1:
                earlier = self._buffer(tasks[:-1])
                _, now, before = np.intersect1d(buffer, earlier, True, return_indices=True)
                outputs[..., self._tensor(now)] = recorded[..., self._tensor(before)]
            recorded[..., : len(buffer)] = outputs

    def _test(self, nodes: Nodes, members: Flags, weights: Tensor, has_relu: bool) -> Tested:
        inputs, bounds = self._examples.test, self._examples.test_bounds
        counts = self._arithmetic.count_answers(
            weights, inputs, bounds, members.any(axis=1), has_relu
        )
        labels = self._tensor(self.scenario.class_labels(members).copy())
        right_counts = counts.gather(2, labels[..., None])[..., 0].cpu().numpy()
        tested = Tested(right_counts, counts.sum(0, dtype=torch.int64).cpu().numpy())
        if not nodes.needs_outputs:
            return tested
        outputs = inputs @ weights.mT
        return tested._replace(outputs=(outputs.relu() if has_relu else outputs).cpu().numpy())

    def _for_uncentred(self, weights: Tensor, centres: Tensor | None) -> Tensor:
        """Return a copy of the weights with the centres moved into the biases."""
        moved = weights.clone()
        if centres is not None:
            moved[..., self._examples.bias_column] -= centres[:, None].bmm(weights.mT)[:, 0]
        return moved

    def _terms(self, earlier_count: int) -> Terms:
        learner = self.source.learner
        assert isinstance(learner, Learner)
        terms = learner.terms(earlier_count)
        assert terms is not None
        return terms

    def _steps(self, nodes: Nodes) -> Indices:
        """Count the steps of Adam that each node takes before its last task."""
        batch_counts = -(-nodes.sizes[nodes.prefixes[:, :-1]] // self.source.batch_size)
        return np.asarray(batch_counts.sum(axis=1) * self.source.epochs)

    def _buffer(self, tasks: Sequence[Task]) -> Indices:
        assert self._buffered
        return self._draws.buffer(tasks, self._buffered.buffer, is_online=self.source.is_online)

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self._device)
