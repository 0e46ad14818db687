"""A scenario says which output is right for an example, and among which outputs it is judged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .data import Data
from .orders import Curricula, Grouping, Indices, Orders, Task, membership
from .sources import Source

PAPER_OUTPUTS = 10
TRAIN, TEST = 0, 1

Flags = NDArray[np.bool_]


def output_count(source: Source, curricula: Curricula, class_count: int, answer_count: int) -> int:
    """Count the learner's outputs, or raise ValueError if its scenario does not fit the tasks.

    `answer_count` is 0 unless the examples have answers of their own.
    """
    if source.scenario == "domain" and answer_count:
        raise ValueError(
            "These examples have answers of their own, which the tasks already share. Use the "
            "scenario class or task."
        )
    count = answer_count or class_count
    if source.scenario != "class" and not answer_count:
        fewest, most = _task_size_range(curricula)
        if fewest < 2:
            raise ValueError(
                f"The scenario {source.scenario} needs two or more classes in every task, or "
                "there is nothing to choose between. Give task sizes, or the preset paradigm-2."
            )
        if source.scenario == "domain":
            if fewest != most:
                raise ValueError(
                    f"The scenario domain needs tasks of one size, but these have from {fewest} "
                    f"to {most} classes."
                )
            count = most
    return max(count, PAPER_OUTPUTS if source.head == "paper" else 0)


def chance(scenario: str, orders: Orders, chances: Sequence[float]) -> NDArray[np.float64]:
    """Return the `accuracy_seen` of a guess among the answers taught, as (curricula, tasks).

    Where examples have their own answers, `chances` says what a guess scores on each class.
    """
    seen = np.array(list(map(len, orders.tasks)))[orders.rows].cumsum(axis=1)
    if chances:
        by_task = np.array([sum(chances[c] for c in task) for task in orders.tasks])
        return np.asarray(by_task[orders.rows].cumsum(axis=1) / seen)
    return np.asarray((1 if scenario == "class" else np.arange(1, orders.task_count + 1)) / seen)


class Scenario:
    """This applies a scenario to data. Examples are numbered through a side, class after class."""

    def __init__(self, data: Data, name: str, output_count: int) -> None:
        self.name, self.output_count, self.class_count = name, output_count, len(data.classes)
        # Each side has the class of each of its examples.
        self.classes = [
            np.repeat(np.arange(self.class_count), list(map(len, side)))
            for side in (data.train, data.test)
        ]
        answers = data.answers
        self._answers = answers and [np.concatenate(answers.train), np.concatenate(answers.test)]

    def class_labels(self, members: Flags) -> Indices:
        """Return each class's output. `members` marks tasks' classes, as (…, tasks, classes)."""
        if self.name != "domain":
            return np.broadcast_to(np.arange(self.class_count), members[..., 0, :].shape)
        return np.asarray(((members.cumsum(axis=-1) - 1) * members).sum(axis=-2))

    def labels(self, tasks: Sequence[Task], side: int) -> Indices:
        """Return the right output for each example. It means nothing outside these tasks."""
        if self._answers:
            return self._answers[side]
        if self.name != "domain":
            return self.classes[side]
        return self.class_labels(membership(tasks, self.class_count))[self.classes[side]]

    def examples(self, tasks: Sequence[Task], side: int) -> Indices:
        return np.flatnonzero(membership(tasks, self.class_count).any(axis=0)[self.classes[side]])

    def taught_outputs(self, tasks: Sequence[Task]) -> Flags:
        """Mark the outputs that are right for any training example of the tasks."""
        labels = self.labels(tasks, TRAIN)[self.examples(tasks, TRAIN)]
        return np.bincount(labels, minlength=self.output_count) > 0

    def ignored_outputs(self, tasks: Sequence[Task]) -> Flags:
        """Mark the outputs that each class's examples are not judged among."""
        ignored = np.zeros((self.class_count, self.output_count), bool)
        for task in tasks if self.name == "task" else ():
            ignored[list(task)] = ~self.taught_outputs([task])
        return ignored

    def count_answers(
        self, tasks: Sequence[Task], examples: Indices, outputs: NDArray[Any]
    ) -> tuple[Indices, Indices]:
        """Return how many of each class's test examples are right, and the confusion matrix."""
        classes, answers = self.classes[TEST][examples], outputs.argmax(axis=1)
        is_right = answers == self.labels(tasks, TEST)[examples]
        confusions = np.zeros((self.class_count, self.output_count), np.int64)
        np.add.at(confusions, (classes, answers), 1)
        return np.bincount(classes[is_right], minlength=self.class_count), confusions


def _task_size_range(curricula: Curricula) -> tuple[int, int]:
    if isinstance(curricula, Grouping):
        sizes = sorted(map(len, curricula.units))
        return sum(sizes[: min(curricula.sizes)]), sum(sizes[-max(curricula.sizes) :])
    return min(map(len, curricula.tasks)), max(map(len, curricula.tasks))
