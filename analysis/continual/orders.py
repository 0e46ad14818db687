"""Curricula are arrays, since there may be millions. A task is a sorted tuple of class numbers."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Task = tuple[int, ...]
Indices = NDArray[np.int64]

# There are enough chunks to share among workers, each large enough to fill a matrix product.
MAX_CHUNKS, MIN_CHUNK_CURRICULA = 100, 500


@dataclass(frozen=True, eq=False)
class Orders:
    """These are curricula that are listed one by one, unlike those of a `Grouping`."""

    tasks: Sequence[Task]
    # Each row is a curriculum, and holds indices into `tasks`.
    rows: Indices

    @classmethod
    def from_curricula(cls, curricula: Iterable[Sequence[Task]]) -> "Orders":
        listed = list(curricula)
        tasks = sorted({task for curriculum in listed for task in curriculum})
        indices = {task: index for index, task in enumerate(tasks)}
        return cls(tasks, np.array([[indices[task] for task in each] for each in listed]))

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def task_count(self) -> int:
        return int(self.rows.shape[1])

    @cached_property
    def branches(self) -> NDArray[np.bool_]:
        """This marks the tree's nodes: where a row's prefix differs from the previous row's."""
        differs = np.ones(self.rows.shape, bool)
        differs[1:] = self.rows[1:] != self.rows[:-1]
        return np.logical_or.accumulate(differs, axis=1)

    @property
    def nodes_by_depth(self) -> list[int]:
        return list(map(int, self.branches.sum(axis=0)))

    def sorted(self) -> "Orders":
        return self.take(np.lexsort(self.rows.T[::-1]))

    def take(self, indices: Indices | range) -> "Orders":
        return Orders(self.tasks, self.rows[indices])

    def distinct(self) -> "Orders":
        """Return the curricula without repeats, each where it first appears."""
        _, inverse = _distinct_rows(self.rows)
        return self.take(np.sort(np.unique(inverse, return_index=True)[1]))

    def compact(self) -> "Orders":
        """Return the same curricula, without the entries of `tasks` that none of them uses."""
        used, inverse = np.unique(self.rows, return_inverse=True)
        return Orders([self.tasks[index] for index in used], inverse.reshape(self.rows.shape))

    def to_list(self) -> list[tuple[Task, ...]]:
        return [tuple(self.tasks[index] for index in row) for row in self.rows.tolist()]

    def chunks(self) -> list[range]:
        return _chunks(self.count, max(math.ceil(self.count / MAX_CHUNKS), MIN_CHUNK_CURRICULA))

    def texts(self, classes: Sequence[str]) -> list[str]:
        # A few curricula from a large sample use few of its tasks.
        used = self.compact() if len(self.tasks) > self.rows.size else self
        names = np.array(["+".join(sorted(classes[c] for c in t)) for t in used.tasks], object)
        return list(map(">".join, names[used.rows].tolist()))


@dataclass(frozen=True)
class Grouping:
    """A grouping is every way to split units into tasks. A unit's classes stay together."""

    units: tuple[Task, ...]
    sizes: tuple[int, ...]

    @property
    def count(self) -> int:
        return self.nodes_by_depth[-1]

    @property
    def task_count(self) -> int:
        return len(self.sizes)

    @cached_property
    def nodes_by_depth(self) -> list[int]:
        choices = (math.comb(sum(self.sizes[d:]), size) for d, size in enumerate(self.sizes))
        return list(itertools.accumulate(choices, int.__mul__))

    def take(self, indices: Indices | range) -> Orders:
        """Return the curricula at these indices in dictionary order, without listing the rest."""
        ranks = np.asarray(indices)
        left, by_task = np.tile(np.arange(len(self.units)), (len(ranks), 1)), []
        for size, nodes in zip(self.sizes, self.nodes_by_depth, strict=True):
            choices, ranks = np.divmod(ranks, self.count // nodes)
            table = np.array(list(itertools.combinations(range(left.shape[1]), size)))
            is_chosen = np.zeros(left.shape, bool)
            np.put_along_axis(is_chosen, table[choices], True, axis=1)
            by_task.append(left[is_chosen].reshape(-1, size))
            left = left[~is_chosen].reshape(len(ranks), -1)
        return self.arrange(np.hstack(by_task))

    def chunks(self) -> list[range]:
        """Split the curricula into whole subtrees, so that few nodes are trained twice."""
        least = max(self.count / MAX_CHUNKS, MIN_CHUNK_CURRICULA)
        subtrees = [self.count // nodes for nodes in self.nodes_by_depth]
        size = next((each for each in subtrees if each <= 3 * least), 1)
        return _chunks(self.count, size * math.ceil(least / size))

    def arrange(self, orders: Indices) -> Orders:
        """Return, for each row, the curriculum that takes the units in that order."""
        if set(self.sizes) == {1}:
            return Orders(self.units, orders)
        tasks, columns = dict[Task, int](), []
        for part in np.split(orders, np.cumsum(self.sizes)[:-1], axis=1):
            distinct, inverse = _distinct_rows(np.sort(part, axis=1))
            merged = (sorted(c for unit in each for c in self.units[unit]) for each in distinct)
            numbers = [tasks.setdefault(tuple(task), len(tasks)) for task in merged]
            columns.append(np.array(numbers)[inverse])
        return Orders(list(tasks), np.column_stack(columns))

    def sample(self, count: int, rng: Generator) -> Orders:
        """Draw curricula uniformly and without replacement."""
        if self.count <= 2 * count:
            return self.take(np.sort(rng.permutation(self.count)[:count]))
        drawn = np.empty((0, len(self.units)), np.int64)
        while True:
            more = np.tile(np.arange(len(self.units)), (count, 1))
            drawn = np.vstack([drawn, rng.permuted(more, axis=1)])
            if (distinct := self.arrange(drawn).distinct()).count >= count:
                return distinct.take(range(count)).compact().sorted()


Curricula = Grouping | Orders


def one_class_per_task(class_count: int) -> Grouping:
    return Grouping(tuple((each,) for each in range(class_count)), (1,) * class_count)


def membership(tasks: Sequence[Task], class_count: int) -> NDArray[np.bool_]:
    """Return which classes each task holds, with the shape (tasks, classes)."""
    members = np.zeros((len(tasks), class_count), bool)
    indices = np.repeat(np.arange(len(tasks)), list(map(len, tasks)))
    members[indices, list(itertools.chain.from_iterable(tasks))] = True
    return members


def _distinct_rows(rows: Indices) -> tuple[list[list[int]], Indices]:
    """Return what `np.unique` gives with `axis=0` and `return_inverse`, but faster."""
    sorting = np.lexsort(rows.T[::-1])
    is_new = np.r_[True, (rows[sorting[1:]] != rows[sorting[:-1]]).any(axis=1)]
    inverse = np.empty(len(rows), np.int64)
    inverse[sorting] = is_new.cumsum() - 1
    return rows[sorting[is_new]].tolist(), inverse


def _chunks(count: int, size: int) -> list[range]:
    return [range(start, min(start + size, count)) for start in range(0, count, size)]
