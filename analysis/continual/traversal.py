"""A sweep goes down the tree of its curricula's prefixes, and a trainer trains each node once.

A node is a learner after some tasks. The traversal is depth first over slices of nodes, which
bounds its memory.
"""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .data import Data, Vectors
from .orders import Indices, Orders, Task, membership
from .scenarios import Flags, Scenario
from .sources import Source

# A callback gets the nodes trained so far and their total. It may raise to stop the sweep.
Progress = Callable[[int, int], None]
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True, eq=False)
class Nodes:
    """These are nodes at one depth, with what a trainer needs to know of their sweep."""

    tasks: Sequence[Task]
    # For each of those tasks, these have its classes and its number of training examples.
    members: Flags
    sizes: Indices
    # Each node's row holds indices into `tasks`.
    prefixes: Indices
    needs_test: bool = True
    needs_outputs: bool = False

    def tasks_of(self, index: int) -> list[Task]:
        return [self.tasks[each] for each in self.prefixes[index]]


class Tested(NamedTuple):
    # This counts the right answers of each node, as (nodes, classes).
    right_counts: NDArray[Any]
    # This sums the nodes' answers, as (classes, outputs).
    confusions: Indices
    # If they are needed, these are (nodes, all test examples, outputs), before any softmax.
    outputs: Vectors | None = None


class Place(NamedTuple):
    """This says where in a trainer's `states` some nodes are kept."""

    states: Any
    indices: Indices


class Trainer(ABC):
    # This many blocks can be trained at once.
    thread_count: int
    # A node that is kept for its children takes this much memory.
    node_bytes: int

    def __init__(self, data: Data, source: Source, scenario: Scenario) -> None:
        self.data, self.source, self.scenario = data, source, scenario

    @abstractmethod
    def root(self) -> Any:
        """Return states that hold one node, which has learnt nothing."""

    def allocate(self, count: int) -> Any:
        return [None] * count

    def blocks(self, nodes: Nodes) -> list[Indices]:
        """Say which nodes train together. Each block has the shape (parts, nodes of a part)."""
        return list(np.arange(len(nodes.prefixes)).reshape(-1, 1, 1))

    @abstractmethod
    def train(
        self, nodes: Nodes, part_count: int, parents: Place, children: Place | None
    ) -> Tested | None:
        """Train a block, keep it in `children` if that is given, and test it if that is needed."""

    def split(self, tasks: Sequence[Task]) -> tuple[Sequence[Task], Task]:
        """Return what a node has learnt before and what it learns now."""
        if self.source.learner.ignores_order:
            return (), tuple(sorted(each for task in tasks for each in task))
        return tasks[:-1], tasks[-1]

    def overflow(self) -> ValueError:
        return ValueError(
            f"The training of {self.source.name} overflowed. Lower its learning rate or strength, "
            "or scale the features down."
        )


class Traversal:
    def __init__(
        self,
        trainer: Trainer,
        orders: Orders,
        on_progress: Progress,
        *,
        ends_only: bool = False,
        keeps_outputs: bool = False,
    ) -> None:
        """The curricula must be sorted."""
        self._trainer, self._orders, data = trainer, orders, trainer.data
        self._on_progress, self._done, self._total = on_progress, 0, sum(orders.nodes_by_depth)
        self._members = membership(orders.tasks, len(data.classes))
        self._sizes = self._members @ np.array(list(map(len, data.train)))
        self._test_counts = np.array(list(map(len, data.test)))
        self._ends_only, self._last_depth = ends_only, orders.task_count - 1
        self._run_all: Map = map
        self.accuracies = np.full((*orders.rows.shape, 2), np.nan)
        # The rest are of the last test: each curriculum's outputs, and sums over the curricula.
        shape = self._test_counts.sum() * keeps_outputs, trainer.scenario.output_count
        self.outputs = np.empty((orders.count, *shape), np.float32)
        self.confusions = np.zeros((len(data.classes), shape[1]), np.int64)
        self.right_counts = np.zeros(len(data.classes), np.int64)

    def run(self, run_all: Map, memory_bytes: int) -> None:
        """`run_all` is a `map`, which may use threads."""
        orders, trainer, self._run_all = self._orders, self._trainer, run_all
        root = Place(trainer.root(), np.zeros(1, np.int64))
        if trainer.source.learner.ignores_order:
            self._train_sets(root)
        else:
            # The traversal holds one slice at each depth, but only the wide depths fill theirs.
            fitting = _largest_cap(memory_bytes // trainer.node_bytes, orders.nodes_by_depth[:-1])
            self._descend(root, orders.count, 0, max(fitting, trainer.thread_count))
        # Only a node's first row has been written.
        rows = np.arange(orders.count)[:, None]
        first_rows = np.maximum.accumulate(np.where(orders.branches, rows, 0), axis=0)
        self.accuracies = np.take_along_axis(self.accuracies, first_rows[:, :, None], axis=0)
        self.outputs = self.outputs[first_rows[:, -1]]

    def _descend(self, parents: Place, stop: int, depth: int, slice_nodes: int) -> None:
        """Train every node below the parents, whose curricula end before the row `stop`.

        The parents' `indices` are their first rows among the curricula.
        """
        start = parents.indices[0]
        rows = start + np.flatnonzero(self._orders.branches[start:stop, depth])
        if depth == self._last_depth:
            self._train(parents, rows, depth, None)
            return
        for part in np.array_split(np.arange(len(rows)), math.ceil(len(rows) / slice_nodes)):
            children = Place(self._trainer.allocate(len(part)), rows[part])
            self._train(parents, children.indices, depth, children.states)
            end = rows[part[-1] + 1] if part[-1] + 1 < len(rows) else stop
            self._descend(children, end, depth + 1, slice_nodes)
            del children

    def _train(self, parents: Place, rows: Indices, depth: int, states: Any) -> None:
        def train(block: Indices) -> tuple[Indices, Tested | None]:
            own = rows[indices := block.ravel()]
            above = Place(parents.states, np.searchsorted(parents.indices, own, side="right") - 1)
            children = None if states is None else Place(states, indices)
            return own, self._trainer.train(self._nodes(own, depth), len(block), above, children)

        for own, tested in self._run_all(train, self._trainer.blocks(self._nodes(rows, depth))):
            self._record(own, depth, tested)

    def _train_sets(self, root: Place) -> None:
        """Train from the root, once for each set of tasks that any curriculum has been through."""

        def train(rows: Indices, depth: int) -> Tested | None:
            nodes = self._nodes(rows[:1], depth)
            return self._trainer.train(nodes, 1, root, None) if nodes.needs_test else None

        for depth, is_node in enumerate(self._orders.branches.T):
            sets = np.sort(self._orders.rows[rows := np.flatnonzero(is_node), : depth + 1], axis=1)
            if self._trainer.scenario.name == "class":
                sets = np.packbits(self._members[sets].any(axis=1), axis=1)
            _, inverse, counts = np.unique(sets, axis=0, return_inverse=True, return_counts=True)
            groups = np.split(rows[np.argsort(inverse.ravel())], counts.cumsum()[:-1])
            found = self._run_all(functools.partial(train, depth=depth), groups)
            for group, tested in zip(groups, found, strict=True):
                if tested:
                    right_counts = tested.right_counts.repeat(len(group), axis=0)
                    tested = Tested(right_counts, tested.confusions * len(group), tested.outputs)
                self._record(group, depth, tested)

    def _nodes(self, rows: Indices, depth: int) -> Nodes:
        return Nodes(
            self._orders.tasks,
            self._members,
            self._sizes,
            self._orders.rows[rows, : depth + 1],
            needs_test=depth in (0, self._last_depth) or not self._ends_only,
            needs_outputs=depth == self._last_depth and self.outputs.size > 0,
        )

    def _record(self, rows: Indices, depth: int, tested: Tested | None) -> None:
        if tested:
            members = self._members[self._orders.rows[rows, : depth + 1]]
            by_class = tested.right_counts / self._test_counts
            for column, counts in enumerate((members.any(axis=1), members[:, 0])):
                self.accuracies[rows, depth, column] = by_class.mean(axis=1, where=counts)
        if tested and depth == self._last_depth:
            self.confusions += tested.confusions
            self.right_counts += tested.right_counts.sum(axis=0, dtype=np.int64)
            if tested.outputs is not None:
                self.outputs[rows] = tested.outputs
        self._done += len(rows)
        self._on_progress(self._done, self._total)


def _largest_cap(total: int, demands: list[int]) -> int:
    """Return the largest cap, at least 1, that keeps the demands' sum within the total."""
    for index, demand in enumerate(sorted(demands)):
        if demand > (share := total // (len(demands) - index)):
            return max(share, 1)
        total -= demand
    return max(demands, default=1)
