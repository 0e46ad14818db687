"""The engine trains a learner on many curricula at once, down the tree of their prefixes.

Each node of the tree is a head after some tasks. It is trained once, however many curricula pass
through it. The traversal is depth first over slices of nodes, which bounds its memory.
"""

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .blocks import TEST_EXAMPLES_AT_ONCE, Block
from .data import Data
from .examples import Examples
from .orders import Indices, Orders, membership
from .sources import Source

CPU_MEMORY_BYTES = 2 * 1024**3
GPU_MEMORY_SHARE = 0.4
# A processor is fastest on blocks that stay in its cache.
CPU_BLOCK_WEIGHTS = 128 * 520
# A GPU waits for Python unless heads with different earlier tasks train together too.
STACKING_DEVICES = ("cuda",)
# More threads than this would only wait for Python's interpreter lock.
MAX_THREADS = 8

Accuracies = NDArray[np.float64]
# A callback gets the nodes trained so far and their total. It may raise to stop the sweep.
Progress = Callable[[int, int], None]


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and not torch.cuda.is_available():
        raise ValueError(f"The device {name} is not available: torch finds no CUDA GPU here.")
    return torch.device(name)


class Engine:
    """An engine runs one learner with one seed on one data set."""

    def __init__(
        self,
        data: Data,
        source: Source,
        seed: int = 0,
        device: str = "auto",
        memory_bytes: int | None = None,
    ) -> None:
        """`memory_bytes` limits the working memory, which excludes two copies of the data."""
        self.data, self.source, self.device = data, source, choose_device(device)
        if memory_bytes is None:
            memory_bytes = CPU_MEMORY_BYTES
            if self.device.type == "cuda":
                total_bytes = torch.cuda.get_device_properties(self.device).total_memory
                memory_bytes = int(GPU_MEMORY_SHARE * total_bytes)
        # Batches and the blocks in training get a quarter each, and stored nodes get half.
        self.memory_bytes = memory_bytes
        self.examples = Examples(data, source, seed, self.device, memory_bytes // 4)
        # This counts the predictions after the last task of all sweeps, as (classes, outputs).
        self.confusions = np.zeros((len(data.classes), self.examples.outputs), np.int64)

    def sweep(self, orders: Orders, on_progress: Progress = lambda done, total: None) -> Accuracies:
        """Return `accuracy_seen` and `accuracy_first`, with the shape (curricula, tasks, 2)."""
        sorting = np.lexsort(orders.rows.T[::-1])
        with _threads(self.device) as (thread_count, run_all):
            traversal = _Traversal(self, orders.take(sorting), thread_count, run_all, on_progress)
            return traversal.run()[np.argsort(sorting)]


@dataclass(frozen=True, eq=False)
class _Nodes:
    # The weights, Adam's moments and the learner's state are (arrays, nodes, outputs, width).
    state: Tensor
    # This has each node's first row among the sorted curricula, in ascending order.
    rows: Indices


class _Traversal:
    def __init__(
        self, engine: Engine, orders: Orders, thread_count: int, run_all: Any, on_progress: Progress
    ) -> None:
        self.source, self.examples, self.device = engine.source, engine.examples, engine.device
        self.orders, self.thread_count, self.run_all = orders, thread_count, run_all
        self.on_progress, self.done, self.total = on_progress, 0, sum(orders.nodes_by_depth)
        self.accuracies, self.confusions = np.empty((*orders.rows.shape, 2)), engine.confusions
        self.test_counts = np.array([len(each) for each in engine.data.test])

        outputs, width = self.examples.outputs, self.examples.width
        self.members = membership(orders.tasks, outputs)
        sizes = self.members[:, : len(self.test_counts)] @ [len(e) for e in engine.data.train]
        self.task_steps = -(-sizes // self.source.batch_size) * self.source.epochs

        self.array_count = 3 + self.source.learner.state_array_count
        node_bytes = 4 * self.array_count * outputs * width
        # The traversal holds one slice at each depth, but only the wide depths fill theirs.
        stored_nodes = engine.memory_bytes // 2 // node_bytes
        self.slice_nodes = _largest_cap(stored_nodes, orders.nodes_by_depth[:-1])
        batch_size = min(self.source.batch_size, sizes.max())
        columns = 3 * width + 2 * TEST_EXAMPLES_AT_ONCE + 12 * batch_size
        working_bytes = thread_count * (node_bytes + 4 * outputs * int(columns))
        self.block_nodes = max(engine.memory_bytes // 4 // working_bytes, 1)
        if self.device.type == "cpu":
            self.block_nodes = min(self.block_nodes, math.ceil(CPU_BLOCK_WEIGHTS / outputs / width))
        # Each part of a block has its own batches, which replay doubles in size.
        part_bytes = 2 * 4 * int(sizes.max()) * (width + outputs)
        self.block_parts = max(engine.memory_bytes // 8 // thread_count // part_bytes, 1)

    def run(self) -> Accuracies:
        state = torch.zeros(self.array_count, 1, self.examples.outputs, self.examples.width)
        initial = torch.from_numpy(self.examples.draws.initial_weights(self.examples.outputs))
        state[0, 0, :, : initial.shape[1]] = initial
        self._descend(_Nodes(state.to(self.device), np.zeros(1, np.int64)), self.orders.count, 0)
        # Only a node's first row has been written.
        rows = np.arange(self.orders.count)[:, None]
        first_rows = np.maximum.accumulate(np.where(self.orders.branches, rows, 0), axis=0)
        return np.take_along_axis(self.accuracies, first_rows[:, :, None], axis=0)

    def _descend(self, parents: _Nodes, stop: int, depth: int) -> None:
        """Train every node below the parents, whose curricula end before the row `stop`."""
        start = parents.rows[0]
        rows = start + np.flatnonzero(self.orders.branches[start:stop, depth])
        if depth == self.orders.task_count - 1:
            self._train(parents, rows, depth, None)
            return
        for part in np.array_split(np.arange(len(rows)), math.ceil(len(rows) / self.slice_nodes)):
            shape = (self.array_count, len(part), *parents.state.shape[2:])
            children = _Nodes(parents.state.new_empty(shape), rows[part])
            self._train(parents, children.rows, depth, children.state)
            end = rows[part[-1] + 1] if part[-1] + 1 < len(rows) else stop
            self._descend(children, end, depth + 1)
            del children

    def _train(self, parents: _Nodes, rows: Indices, depth: int, state: Tensor | None) -> None:
        earlier, tasks = self.orders.rows[rows, :depth], self.orders.rows[rows, depth]
        steps = self.task_steps[earlier].sum(axis=1)
        shared = tasks[:, None]
        if self.source.learner.reads_earlier_tasks:
            shared = np.column_stack([np.sort(earlier, axis=1), tasks])
        sorting = np.lexsort((steps, *shared.T))
        is_new = (shared[sorting[1:]] != shared[sorting[:-1]]).any(axis=1)
        blocks = [
            block
            for group in np.split(sorting, 1 + np.flatnonzero(is_new))
            for block in np.array_split(group, math.ceil(len(group) / self.block_nodes))
        ]

        if self.source.learner.reads_earlier_tasks and self.device.type in STACKING_DEVICES:
            blocks = self._stacked(blocks, tasks, steps)
        elif self.device.type == "cpu" and len(blocks) % 2 and len(blocks[-1]) > 1:
            # An odd number of blocks would leave a core idle.
            blocks[-1:] = np.array_split(blocks[-1], 2)

        @torch.inference_mode()
        def train(block: Indices) -> tuple[int, Indices]:
            indices = block.ravel()
            own = self._tensor(np.searchsorted(parents.rows, rows[indices], side="right") - 1)
            trained = parents.state.index_select(1, own)
            answers = self._train_block(trained, rows[np.atleast_2d(block)], steps[indices], depth)
            if state is not None:
                state.index_copy_(1, self._tensor(indices), trained)
            return len(indices), answers

        for count, answers in self.run_all(train, blocks):
            if state is None:
                self.confusions += answers
            self.done += count
            self.on_progress(self.done, self.total)

    def _stacked(self, blocks: list[Indices], tasks: Indices, steps: Indices) -> list[Indices]:
        """Stack blocks of one task and size into larger ones, shaped (parts, nodes)."""
        alike = defaultdict(list)
        for block in sorted(blocks, key=lambda each: steps[each[0]]):
            alike[tasks[block[0]], len(block)].append(block)
        stacks = []
        for (_, size), parts in alike.items():
            parts_each = min(self.block_parts, self.block_nodes // size)
            stacks += np.array_split(np.stack(parts), math.ceil(len(parts) / parts_each))
        return stacks

    def _train_block(self, state: Tensor, parts: Indices, steps: Indices, depth: int) -> Indices:
        """Train and test the nodes at the rows in `parts`, and return their confusion matrix."""
        rows, tasks = parts.ravel(), self.orders.tasks
        prefixes = self.orders.rows[rows, : depth + 1]
        earlier = [[tasks[index] for index in each] for each in prefixes[:: parts.shape[1], :-1]]
        task = tasks[prefixes[0, -1]]
        was_taught = self.members[prefixes[:, :-1]].any(axis=1)
        is_last = depth == self.orders.task_count - 1
        taught = self._tensor(was_taught).float()
        before_latest = self._tensor(self.members[prefixes[:, :-2]].any(axis=1)).float()
        block = Block(
            self.examples, state, steps, taught, before_latest, earlier, task, is_last=is_last
        )
        self.source.learner.train(block)
        # An overflow in Adam's variance alone would silently freeze the weights.
        if not state.sum().isfinite():
            raise ValueError(
                f"The training of {self.source.name} overflowed. Lower its learning rate "
                "or strength, or scale the features down."
            )

        class_count = len(self.test_counts)
        is_seen = (was_taught | self.members[prefixes[0, -1]])[:, :class_count]
        answers = state.new_zeros((*is_seen.shape, self.examples.outputs))
        for number in np.flatnonzero(is_seen.any(axis=0)).tolist():
            nodes = self._tensor(np.flatnonzero(is_seen[:, number]))
            answers[nodes, number] = block.count_predictions(number, nodes)
        by_class = answers.diagonal(dim1=1, dim2=2).cpu().numpy() / self.test_counts
        for column, counts in enumerate((is_seen, self.members[prefixes[:, 0], :class_count])):
            self.accuracies[rows, depth, column] = by_class.mean(axis=1, where=counts)
        return answers.sum(0, dtype=torch.int64).cpu().numpy()

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def _largest_cap(total: int, demands: list[int]) -> int:
    """Return the largest cap, at least 1, that keeps the demands' sum within the total."""
    for index, demand in enumerate(sorted(demands)):
        if demand > (share := total // (len(demands) - index)):
            return max(share, 1)
        total -= demand
    return max(demands, default=1)


@contextlib.contextmanager
def _threads(device: torch.device) -> Iterator[tuple[int, Any]]:
    """Yield the number of blocks that run at once, and a `map` that runs them.

    A step is too short to split between cores, so each core takes whole blocks. A block's
    arithmetic then does not depend on how many cores there are.
    """
    if device.type != "cpu":
        yield 1, map
        return
    before = torch.get_num_threads()
    pool = ThreadPoolExecutor(count := min(before, MAX_THREADS), initializer=_configure_thread)
    try:
        yield count, pool.map
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)


def _configure_thread() -> None:
    torch.set_num_threads(1)
    # A task that is soon learnt leaves denormal gradients, on which some processors are slow.
    torch.set_flush_denormal(True)
