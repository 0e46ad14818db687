"""Defines what an adaptive teacher is given, and what it must provide."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from experiments.teachers import ADAPTIVE_TEACHERS

from . import exemplar_model

MEDIAN_SAMPLE_SIZE = 300
# People whose classes differ, as with a target class each, need different samples of the pool.
CACHED_SAMPLES = 24
ROWS_PER_BATCH = 1000


class FeatureSpace:
    """Holds a pool's standardised features. Everyone in a study shares one, across threads."""

    def __init__(self, features: NDArray[np.float64]) -> None:
        # Rounding gives a constant feature a tiny spread, which must not be blown up.
        scales = np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), np.inf)
        self.points = ((features - features.mean(axis=0)) / scales).astype(np.float32)
        # A sample takes the rows of the lowest ranks, so it is random but the same for everyone.
        self.ranks = np.random.default_rng(0).permutation(len(features))
        self.similarities_to = lru_cache(CACHED_SAMPLES)(self._similarities_to)

    @property
    def median_sample(self) -> NDArray[np.float32]:
        """Give the points among which the median distance is measured."""
        return np.asarray(self.points[self.ranks < MEDIAN_SAMPLE_SIZE])

    @cached_property
    def median_distance(self) -> float:
        return exemplar_model.median_distance(self.median_sample)

    def _similarities_to(self, sample: tuple[int, ...]) -> NDArray[np.float32]:
        """Give the exemplar model's similarity of every row to each row of the sample."""
        others = self.points[list(sample)].astype(float)
        similarities = np.empty((len(self.points), len(sample)), np.float32)
        for start in range(0, len(self.points), ROWS_PER_BATCH):
            batch = slice(start, start + ROWS_PER_BATCH)
            apart = exemplar_model.distances(self.points[batch], others)
            similarities[batch] = exemplar_model.similarity(apart, self.median_distance)
        return similarities


class AdaptiveTeacher(ABC):
    """Teaches one person. An example is a row of the space, and a class is a number from 0.

    A server rebuilds a teacher by calling `observe` for each stored trial, and never `choose`. So
    `choose` must change nothing, and must draw its random numbers from `self.generator()`.
    """

    # A teacher that does not look at the answers can also teach by study trials alone.
    needs_answers = True

    def __init__(self, space: FeatureSpace, members: Sequence[Sequence[int]], seed: int) -> None:
        """`members` lists each class's examples."""
        self.space, self.seed = space, seed
        self.members = [np.asarray(each, dtype=np.int64) for each in members]
        self.labels = np.full(len(space.points), -1)
        for label, own in enumerate(self.members):
            self.labels[own] = label
        self.times_shown = np.zeros(len(space.points), np.int64)
        self.trial_count = 0

    @abstractmethod
    def choose(self) -> int:
        """Return the next example."""

    def observe(self, example: int, answer: int | None) -> None:
        """Note the class that the person chose. A study trial has no answer."""
        self.times_shown[example] += 1
        self.trial_count += 1

    def keep_to(self, examples: Sequence[int]) -> None:
        """Show only these from now on. The aim is still that the whole pool be learnt."""
        self.members = [own[np.isin(own, examples)] for own in self.members]

    def generator(self) -> Generator:
        return np.random.default_rng([self.seed, self.trial_count])

    def least_shown(self, label: int) -> NDArray[np.int64]:
        """List a class's candidates, so that no image repeats while the class has an unseen one."""
        counts = self.times_shown[self.members[label]]
        candidates: NDArray[np.int64] = self.members[label][counts == counts.min()]
        return candidates


def load(name: str) -> type[AdaptiveTeacher]:
    teacher: type[AdaptiveTeacher] = pkgutil.resolve_name(ADAPTIVE_TEACHERS[name])
    return teacher
