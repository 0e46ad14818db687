"""This module holds what people were shown and what they answered, in order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from experiments.teachers.adaptive.interface import FeatureSpace
from experiments.teachers.pools import Floats, Indices

PER_TRIAL = ("person", "image", "true_class", "response", "is_example")


class Grid(NamedTuple):
    # Each parameter has its values, in the order of the axes.
    parameters: dict[str, Floats]
    # The last axis has the probability of each answer that was given.
    probabilities: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Sequences:
    """The first five arrays have an entry for each trial, by person and then in order."""

    person: Indices
    # An image is a row of the space.
    image: Indices
    true_class: Indices
    # This is −1 for a trial that has no answer to predict.
    response: Indices
    # The person was told the true class of an example, after any answer.
    is_example: NDArray[np.bool_]
    # This has an entry for each person.
    conditions: Indices
    class_count: int
    space: FeatureSpace
    # Each image of the teaching pool has its class, and any other has −1.
    pool_classes: Indices

    @cached_property
    def starts(self) -> Indices:
        """Give each person's first trial, and then the number of trials."""
        return np.searchsorted(self.person, np.arange(len(self.conditions) + 1))

    @cached_property
    def is_scored(self) -> NDArray[np.bool_]:
        return self.response >= 0

    @cached_property
    def examples_before(self) -> Indices:
        before: Indices = np.cumsum(self.is_example) - self.is_example
        return np.asarray(before - before[self.starts[self.person]])

    def by_person(self) -> Iterator[Indices]:
        return (np.arange(start, end) for start, end in pairwise(self.starts))

    def only(self, people: Indices) -> "Sequences":
        people = np.sort(people)
        is_kept = np.isin(self.person, people)
        kept = {name: getattr(self, name)[is_kept] for name in PER_TRIAL}
        kept["person"] = np.searchsorted(people, kept["person"])
        return replace(self, conditions=self.conditions[people], **kept)
