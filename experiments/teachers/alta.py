"""ALTA, as its authors ran it, is STRICT with a preference for an example far from the last."""

from collections.abc import Iterator, Sequence

from numpy.random import Generator

from .greedy import choose_greedily
from .learners import Learner
from .pools import Floats
from .selection import Lesson, Teacher


def teach(lesson: Lesson, sizes: Sequence[int], rng: Generator) -> Iterator[list[int]]:
    learner, points = Learner(lesson.hypotheses, lesson.parameters, "active"), lesson.pool.points

    def log_b(chosen: list[int]) -> Floats | float:
        if not chosen:
            return 0
        return learner.log_b(((points - points[chosen[-1]]) ** 2).sum(axis=1), True)

    return choose_greedily(lesson, sizes, log_b)


teacher = Teacher(teach)
