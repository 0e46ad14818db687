"""A curriculum is written with > between tasks and + within one: fa1+fa2>fb1>fb3>fc1."""

import itertools
import math
from collections.abc import Iterator, Sequence

Curriculum = list[list[str]]


def parse(text: str) -> Curriculum:
    return [sorted(name.strip() for name in task.split("+")) for task in text.split(">")]


def classes(text: str) -> list[str]:
    return [name for task in parse(text) for name in task]


def write(curriculum: Curriculum) -> str:
    return ">".join("+".join(sorted(task)) for task in curriculum)


def choices_by_test(task_sizes: Sequence[int]) -> list[int]:
    """Counts each test's classes. A first task of one class leaves no choice, so has no test."""
    return [seen for seen in itertools.accumulate(task_sizes) if seen > 1]


def count(task_sizes: Sequence[int]) -> int:
    return math.factorial(sum(task_sizes)) // math.prod(map(math.factorial, task_sizes))


def every(classes: Sequence[str], task_sizes: Sequence[int]) -> Iterator[Curriculum]:
    if not task_sizes:
        yield []
        return
    for first in itertools.combinations(sorted(classes), task_sizes[0]):
        for rest in every([name for name in classes if name not in first], task_sizes[1:]):
            yield [list(first), *rest]
