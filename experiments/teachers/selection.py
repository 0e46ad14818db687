"""Defines the teachers' interface, and runs a teacher by name."""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from numpy.random import Generator

from . import TEACHERS
from .hypotheses import Hypotheses
from .learners import Learner, Model, expected_error
from .parameters import Parameters
from .pools import Floats, Subset

MAX_SIZE = 200


@dataclass(frozen=True, eq=False)
class Lesson:
    hypotheses: Hypotheses
    parameters: Parameters
    # Each example in the pool has the entropy of its explanation map, or NaN if it has no map.
    map_entropies: Floats | None = None

    @property
    def pool(self) -> Subset:
        return self.hypotheses.problem.pool


@dataclass(frozen=True)
class Teacher:
    # For each of the ascending sizes, this yields indices into the pool in teaching order.
    teach: Callable[[Lesson, Sequence[int], Generator], Iterator[list[int]]]
    # This learner model's expected error decides when the teacher may stop.
    model: Model = "passive"
    max_size: int = MAX_SIZE


def load(name: str) -> Teacher:
    teacher: Teacher = pkgutil.resolve_name(TEACHERS[name])
    return teacher


def teach(name: str, lesson: Lesson, sizes: Sequence[int], rng: Generator) -> Iterator[list[int]]:
    teacher, available = load(name), len(lesson.pool)
    if not 1 <= sizes[0] <= sizes[-1] <= teacher.max_size:
        raise ValueError(f"The teacher {name} chooses from 1 to {teacher.max_size} examples.")
    if sizes[-1] > available:
        problem = lesson.hypotheses.problem
        raise ValueError(
            f"A set of {sizes[-1]} needs more examples than the pool's {available}. "
            f"{len(problem.test)} are held out for testing, and {problem.dropped_count} are "
            "dropped because a linear rule gets them wrong."
        )
    return teacher.teach(lesson, sizes, rng)


def select(
    name: str, lesson: Lesson, size: int, rng: Generator, max_error: float | None = None
) -> tuple[list[int], float]:
    """Return a set and its expected error on the pool. Stop at `size`, or sooner at `max_error`."""
    learner = Learner(lesson.hypotheses, lesson.parameters, load(name).model)
    sizes = [size] if max_error is None else range(1, min(size, len(lesson.pool)) + 1)
    for chosen in teach(name, lesson, sizes, rng):
        error = float(
            expected_error(learner.log_weights_after([chosen]), lesson.hypotheses.pool_errors)[0]
        )
        if max_error is not None and error <= max_error:
            break
    return chosen, error
