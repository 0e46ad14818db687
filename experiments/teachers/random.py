from collections.abc import Iterator, Sequence

from numpy.random import Generator

from .selection import Lesson, Teacher


def teach(lesson: Lesson, sizes: Sequence[int], rng: Generator) -> Iterator[list[int]]:
    order = rng.permutation(len(lesson.pool))
    return (order[:size].tolist() for size in sizes)


teacher = Teacher(teach)
