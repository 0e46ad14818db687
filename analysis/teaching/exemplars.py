"""Judges any teacher on the exemplar learner, whose attention and head start no teacher knows."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.random import Generator

from experiments.teachers import schedules
from experiments.teachers.adaptive import interface
from experiments.teachers.adaptive.exemplar_learner import ExemplarLearner
from experiments.teachers.adaptive.interface import FeatureSpace
from experiments.teachers.difficulty import estimate_difficulties
from experiments.teachers.pools import Examples, Floats, Problem

from .options import YOKED

# This gives the random numbers for a named purpose, which are the same each time it is named.
Streams = Callable[..., Generator]


class Classroom:
    """Has one learner, who meets each teacher afresh. An example is a place in the pool."""

    def __init__(self, examples: Examples, problem: Problem, stream: Streams) -> None:
        self._examples, self._problem, self._stream = examples, problem, stream
        rows = np.concatenate([problem.pool.rows, problem.test.rows])
        signs = np.hstack([problem.pool.signs, problem.test.signs])
        # With a target class, the rest is one class.
        labels = (signs[0] < 0).astype(int) if len(signs) == 1 else signs.argmax(axis=0)
        self._labels, self._test_labels = np.split(labels, [len(problem.pool)])
        self._members = [
            np.flatnonzero(self._labels == each).tolist() for each in np.unique(self._labels)
        ]
        self._test_places = range(len(problem.pool), len(rows))
        self._seen_space = FeatureSpace(examples.features[rows])
        self._learner = ExemplarLearner(self._seen_space, self._members, stream("exemplar"))

    def errors_after(self, sequences: Iterable[Sequence[int]]) -> list[float]:
        """Give the test error after each sequence. Classes count equally, as in a study's test."""
        weights = 1 / np.bincount(self._test_labels)[self._test_labels]
        errors = []
        for sequence in sequences:
            learner = self._learner.copy()
            for example in sequence:
                learner.learn(example, self._labels[example])
            found = learner.probabilities(self._test_places)
            right = found[np.arange(len(found)), self._test_labels]
            errors.append(float(np.average(1 - right, weights=weights)))
        return errors

    def teach(self, teacher: str, sizes: Sequence[int]) -> list[list[int]]:
        """Give the sequence of each size from a schedule, an adaptive teacher or its control."""
        if schedules.is_schedule(teacher):
            return [self._schedule(teacher, size) for size in sizes]
        name = teacher.removesuffix(YOKED)
        sequence = self._tutor(name, self._learner if name == teacher else self._donor, sizes[-1])
        return [sequence[:size] for size in sizes]

    def _schedule(self, name: str, size: int) -> list[int]:
        # All schedules draw from one stream, so that they differ in order alone.
        rng = self._stream("schedule")
        drawn = schedules.draw_examples(self._members, size, rng)
        turn = int(rng.integers(2 * len(self._members)))
        difficulties = self._difficulties if name == "easy-first" else None
        return schedules.arrange(name, drawn, turn, rng, difficulties)

    def _tutor(self, name: str, pupil: ExemplarLearner, count: int) -> list[int]:
        # A learner and their donor share the teacher's seed, so only the answers set them apart.
        rng, learner = self._stream("adaptive"), pupil.copy()
        teacher = interface.load(name)(self._pool_space, self._members, int(rng.integers(2**48)))
        sequence = []
        for _ in range(count):
            sequence.append(example := teacher.choose())
            answer = rng.choice(len(self._members), p=learner.probabilities([example])[0])
            teacher.observe(example, int(answer))
            learner.learn(example, self._labels[example])
        return sequence

    @cached_property
    def _pool_space(self) -> FeatureSpace:
        """A teacher's space leaves out the test examples."""
        return FeatureSpace(self._examples.features[self._problem.pool.rows])

    @cached_property
    def _donor(self) -> ExemplarLearner:
        return ExemplarLearner(self._seen_space, self._members, self._stream("donor"))

    @cached_property
    def _difficulties(self) -> Floats:
        rows, groups = self._problem.pool.rows, self._examples.groups
        return estimate_difficulties(
            self._examples.features[rows],
            [str(each) for each in self._labels],
            [groups[row] if groups else str(row) for row in rows],
            self._stream("difficulty"),
        )
