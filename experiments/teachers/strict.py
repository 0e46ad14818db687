"""STRICT (Singla et al. 2014): the example that most discredits bad hypotheses."""

from collections.abc import Iterator, Sequence

from numpy.random import Generator

from .greedy import grow
from .selection import Lesson, Teacher


def teach(lesson: Lesson, sizes: Sequence[int], rng: Generator) -> Iterator[list[int]]:
    return grow(lesson, sizes, lambda chosen: 0)


teacher = Teacher(teach)
