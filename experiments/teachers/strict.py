"""STRICT (Singla et al. 2014) picks the example that most discredits bad hypotheses."""

from collections.abc import Iterator, Sequence

from numpy.random import Generator

from .greedy import choose_greedily
from .selection import Lesson, Teacher


def teach(lesson: Lesson, sizes: Sequence[int], rng: Generator) -> Iterator[list[int]]:
    return choose_greedily(lesson, sizes, lambda chosen: 0)


teacher = Teacher(teach)
