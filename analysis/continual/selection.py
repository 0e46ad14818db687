"""This module turns the classes and curricula that a researcher typed into numbered ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.tables.reading import tidy

from .data import check_names
from .options import SelectionOptions
from .orders import Curricula, Grouping, Orders

PAPER_TASKS = 5


@dataclass(frozen=True, eq=False)
class Selection:
    # The classes are in the data's order, so that results do not depend on how they were typed.
    classes: list[str]
    curricula: Curricula


def select(
    available: Sequence[str], options: SelectionOptions, default_count: int | None = None
) -> Selection:
    """Take the chosen classes, or else the first `default_count`. Bad choices raise ValueError."""
    has_sizes = options.task_sizes or options.tasks
    if options.task_sizes and options.tasks:
        raise ValueError("Give the task sizes or the number of tasks, but not both.")
    if options.preset != "none" and (has_sizes or options.curricula):
        raise ValueError("A preset decides the tasks. Drop it, or the task sizes and curricula.")
    if options.curricula and (options.classes or has_sizes):
        raise ValueError(
            "Listed curricula decide the classes and task sizes. Give one or the other."
        )
    rng = np.random.default_rng(options.seed)
    if options.curricula:
        classes, orders = _parse_curricula(available, options.curricula)
        chosen = rng.permutation(orders.count)[: options.sample or None]
        return Selection(classes, orders.take(chosen).compact().sorted())

    units = [_parse_task(each, available) for each in _split_entries(options.classes, available)]
    if options.preset != "none":
        default_count = PAPER_TASKS * (2 if options.preset == "paradigm-2" else 1)
    elif default_count and has_sizes:
        default_count = sum(options.task_sizes) or None
    units = units or [[name] for name in available[:default_count]]
    names = [name for unit in units for name in unit]
    classes, sizes = _in_data_order(names, available), tuple(options.task_sizes)
    if options.preset == "paradigm-2":
        if len(names) % 2:
            raise ValueError(f"paradigm-2 pairs the classes, and there are {len(names)}.")
        units = [names[start : start + 2] for start in range(0, len(names), 2)]
    elif options.preset == "nod":
        sizes = (2, *[1] * (len(units) - 2))
    elif options.tasks:
        if len(units) % options.tasks:
            raise ValueError(
                f"{len(units)} classes or groups do not make {options.tasks} equal tasks. Give "
                "the task sizes instead."
            )
        sizes = (len(units) // options.tasks,) * options.tasks
    sizes = sizes or (1,) * len(units)
    if sum(sizes) != len(units):
        raise ValueError(
            f"The task sizes add up to {sum(sizes)}, but there are {len(units)} classes or groups."
        )
    _check_task_count(len(sizes))
    numbered = sorted(tuple(sorted(map(classes.index, unit))) for unit in units)
    grouping = Grouping(tuple(numbered), sizes)
    is_sampled = 0 < options.sample < grouping.count
    return Selection(classes, grouping.sample(options.sample, rng) if is_sampled else grouping)


def _parse_curricula(available: Sequence[str], texts: Sequence[str]) -> tuple[list[str], Orders]:
    parsed = [[_parse_task(task, available) for task in text.split(">")] for text in texts]
    classes = _in_data_order([name for task in parsed[0] for name in task], available)
    _check_task_count(len(parsed[0]))
    for text, curriculum in zip(texts, parsed, strict=True):
        if sorted(name for task in curriculum for name in task) != sorted(classes):
            raise ValueError(f"The curriculum {text} must name each of {', '.join(classes)} once.")
        if len(curriculum) != len(parsed[0]):
            raise ValueError(
                f"The curriculum {text} must have {len(parsed[0])} tasks, as the first has."
            )
    numbered = ([tuple(sorted(map(classes.index, task))) for task in each] for each in parsed)
    return classes, Orders.from_curricula(numbered).distinct()


def _split_entries(typed: Sequence[str], available: Sequence[str]) -> list[str]:
    """Split the lines at commas, except where a comma is part of a class's name."""
    entries = []
    for line in typed:
        is_whole = any("," in name and name in line for name in available)
        entries += [line] if is_whole else line.split(",")
    return [entry for entry in entries if entry.strip()]


def _parse_task(text: str, available: Sequence[str]) -> list[str]:
    return (
        [text] if text in available else [_find_class(each, available) for each in text.split("+")]
    )


def _find_class(typed: str, available: Sequence[str]) -> str:
    name = tidy(typed)
    if name in available:
        return name
    if len(alike := [each for each in available if each.casefold() == name.casefold()]) == 1:
        return alike[0]
    raise ValueError(f"There is no class {name!r}. There are {', '.join(available[:30])}.")


def _in_data_order(names: Sequence[str], available: Sequence[str]) -> list[str]:
    check_names(names)
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"The class {name!r} is given twice.")
    return sorted(names, key=available.index)


def _check_task_count(count: int) -> None:
    if count < 2:
        raise ValueError("A curriculum needs two or more tasks, or it has no order.")
