"""Learners are trained and tested on feature vectors, which this module holds and checks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

MAX_CLASSES = 200
MAX_FEATURES = 20_000
# Larger features could overflow, because Adam squares the gradients in single precision.
MAX_MAGNITUDE = 1e9
VALIDATION_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Data:
    """Each class has arrays of shape (examples, features). Unusable ones raise ValueError."""

    classes: Sequence[str]
    train: Sequence[Vectors]
    test: Sequence[Vectors]

    def __post_init__(self) -> None:
        for side, arrays in (("training", self.train), ("test", self.test)):
            for name, vectors in zip(self.classes, arrays, strict=True):
                if not len(vectors):
                    raise ValueError(f"The class {name!r} has no {side} examples.")
                if not 0 < vectors.shape[1] == self.width <= MAX_FEATURES:
                    raise ValueError(
                        f"Every example needs the same 1 to {MAX_FEATURES:,} features, but the "
                        f"{side} examples have {vectors.shape[1]:,}."
                    )
                if not max(-vectors.min(), vectors.max()) <= MAX_MAGNITUDE:
                    raise ValueError(
                        f"The {side} features of the class {name!r} have a value that is NaN, "
                        f"infinite or beyond ±{MAX_MAGNITUDE:g}."
                    )

    @property
    def width(self) -> int:
        return int(self.train[0].shape[1])

    def for_validation(self) -> "Data":
        """Return a copy whose test set is held out from each class's training examples."""
        train, held, rng = [], [], np.random.default_rng(0)
        for name, vectors in zip(self.classes, self.train, strict=True):
            if len(vectors) < 2:
                raise ValueError(f"The class {name!r} has too few examples to validate on.")
            count = max(round(VALIDATION_SHARE * len(vectors)), 1)
            order = rng.permutation(len(vectors))
            held.append(vectors[order[:count]])
            train.append(vectors[order[count:]])
        return Data(self.classes, train, held)


def check_names(classes: Sequence[str]) -> None:
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise ValueError(f"Curricula need 2 to {MAX_CLASSES} classes, not {len(classes):,}.")
    for name in classes:
        if not name or "+" in name or ">" in name:
            raise ValueError(
                f"The class {name!r} cannot be in a curriculum: its name is empty, or has + or >."
            )
