"""A catalogue indexes the curricula under comparison, and relabels their classes for tests."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from experiments.paradigms.curriculum import curricula

from .effectiveness import Floats, Indices

# This is the index of a curriculum that is not in the catalogue.
ABSENT = -1


class Catalogue:
    """Each curriculum has an index. Scores are arrays in that order, with NaN for none."""

    def __init__(self, texts: Iterable[str]) -> None:
        """The texts must be as `curricula.write` gives them, and all over the same classes."""
        self.texts = sorted(set(texts))
        self.index_of = {text: index for index, text in enumerate(self.texts)}
        self.classes = sorted(curricula.classes(self.texts[0]))
        tasks = (
            {name: number for number, task in enumerate(curricula.parse(text)) for name in task}
            for text in self.texts
        )
        # This has the task, from 0, that teaches each class, as (curricula, classes).
        self.task_of: Indices = np.array(
            [[task_by_class[name] for name in self.classes] for task_by_class in tasks]
        )

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def positions(self) -> Indices:
        """This has the class at each position of each curriculum, sorted within a task."""
        return np.argsort(self.task_of, axis=1, kind="stable")

    @cached_property
    def task_counts(self) -> Indices:
        return np.asarray(self.task_of.max(axis=1) + 1)

    @cached_property
    def first_tasks(self) -> Indices:
        """Each curriculum has a number here, which it shares with those of the same first task."""
        return np.ravel(np.unique(self.task_of == 0, axis=0, return_inverse=True)[1])

    @cached_property
    def relabelling_count(self) -> int:
        return math.prod(math.factorial(len(units)) for units in self._swappable)

    def relabellings(self, at_most: int, rng: Generator) -> Indices:
        """Return the index that each curriculum gets when the classes swap names.

        There is a row for every relabelling, or for a sample. The first row changes nothing.
        """
        kinds = self._swappable
        if self.relabelling_count <= at_most:
            swaps: Iterable[Iterable[Any]] = itertools.product(*map(itertools.permutations, kinds))
        else:
            swaps = [kinds, *([rng.permutation(k) for k in kinds] for _ in range(at_most - 1))]
        flat = np.array([np.concatenate([np.ravel(kind) for kind in swap]) for swap in swaps])
        # A curriculum is looked up by a 64-bit hash of its tasks.
        weights = np.random.default_rng(0).integers(2**63, size=len(self.classes))
        keys = weights[flat] @ self.task_of[:, flat[0]].T
        order = np.argsort(keys[0])
        matches = order[np.searchsorted(keys[0][order], keys).clip(max=len(self) - 1)]
        return np.where(keys[0][matches] == keys, matches, ABSENT)

    @cached_property
    def _swappable(self) -> list[Indices]:
        """Classes that are always taught together swap as one unit, with units of their size."""
        units, by_size = defaultdict(list), defaultdict(list)
        for number, column in enumerate(self.task_of.T):
            units[column.tobytes()].append(number)
        for unit in units.values():
            by_size[len(unit)].append(unit)
        return list(map(np.array, by_size.values()))


def spelling_among(classes: Sequence[str], name: str) -> str:
    """Return the class that has this name, or else this name in another letter case."""
    alike = (each for each in classes if each.casefold() == name.casefold())
    return name if name in classes else next(alike, name)


def relabelled(scores: Floats, relabellings: Indices) -> Floats:
    return np.append(scores, np.nan)[relabellings]
