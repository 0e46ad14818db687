"""Learners are trained and tested on feature vectors, which this module holds and checks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

MAX_CLASSES = 200
MAX_ANSWERS = 5000
MAX_FEATURES = 20_000
# Larger features could overflow, because Adam squares the gradients in single precision.
MAX_MAGNITUDE = 1e9
VALIDATION_SHARE = 0.1


class Answers(NamedTuple):
    """Each example has an answer of its own, where a class is a kind of question."""

    names: Sequence[str]
    # Each class has an array of indices into `names`.
    train: Sequence[NDArray[np.int64]]
    test: Sequence[NDArray[np.int64]]

    @classmethod
    def from_texts(cls, train: Sequence[NDArray[Any]], test: Sequence[NDArray[Any]]) -> "Answers":
        names = np.unique(np.concatenate([*train, *test]))
        sides = ([np.searchsorted(names, each) for each in side] for side in (train, test))
        return cls(names.tolist(), *sides)


@dataclass(frozen=True, eq=False)
class Data:
    """Each class has arrays of shape (examples, features). Unusable ones raise ValueError.

    For a network that learns, an example may have any shape, such as an image's.
    """

    classes: Sequence[str]
    train: Sequence[Vectors]
    test: Sequence[Vectors]
    answers: Answers | None = None

    def __post_init__(self) -> None:
        for side, arrays in (("training", self.train), ("test", self.test)):
            for name, vectors in zip(self.classes, arrays, strict=True):
                if not len(vectors):
                    raise ValueError(f"The class {name!r} has no {side} examples.")
                is_too_wide = vectors.ndim == 2 and self.width > MAX_FEATURES
                if vectors.shape[1:] != self.train[0].shape[1:] or is_too_wide or not self.width:
                    raise ValueError(
                        f"Every example needs the same 1 to {MAX_FEATURES:,} features, but the "
                        f"{side} examples have {math.prod(vectors.shape[1:]):,}."
                    )
                if not max(-float(vectors.min()), vectors.max()) <= MAX_MAGNITUDE:
                    raise ValueError(
                        f"The {side} features of the class {name!r} have a value that is NaN, "
                        f"infinite or beyond ±{MAX_MAGNITUDE:g}."
                    )
        if answers := self.answers:
            counts = list(map(len, [*answers.train, *answers.test]))
            if counts != list(map(len, [*self.train, *self.test])):
                raise ValueError("Every example needs one answer.")
            if not 2 <= (count := len(answers.names)) <= MAX_ANSWERS:
                raise ValueError(f"There must be 2 to {MAX_ANSWERS:,} answers, not {count:,}.")

    @property
    def width(self) -> int:
        return math.prod(self.train[0].shape[1:])

    def for_validation(self) -> "Data":
        """Return a copy whose test set is held out from each class's training examples."""
        kept, held, rng = [], [], np.random.default_rng(0)
        for name, vectors in zip(self.classes, self.train, strict=True):
            if len(vectors) < 2:
                raise ValueError(f"The class {name!r} has too few examples to validate on.")
            count = max(round(VALIDATION_SHARE * len(vectors)), 1)
            order = rng.permutation(len(vectors))
            held.append(order[:count])
            kept.append(order[count:])

        def split(arrays: Sequence[NDArray[Any]]) -> list[Any]:
            return [
                [each[rows] for each, rows in zip(arrays, side, strict=True)]
                for side in (kept, held)
            ]

        answers = self.answers and Answers(self.answers.names, *split(self.answers.train))
        train, test = split(self.train)
        return Data(self.classes, train, test, answers)


def check_names(classes: Sequence[str]) -> None:
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise ValueError(f"Curricula need 2 to {MAX_CLASSES} classes, not {len(classes):,}.")
    for name in classes:
        if not name or "+" in name or ">" in name:
            raise ValueError(
                f"The class {name!r} cannot be in a curriculum: its name is empty, or has + or >."
            )
