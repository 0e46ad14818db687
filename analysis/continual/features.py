"""A simulation is planned from the names and sizes of its classes, wherever they come from."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stimuli.readers import class_names

from . import selection
from .costs import DataSizes
from .data import Answers, Data, Vectors
from .options import TrainingOptions
from .sources import Source

BATCH_SIZE, SMALL_BATCH_SIZE = 64, 4

# Each class has an array of texts for its training examples, and one for its test examples.
AnswerTexts = tuple[Mapping[str, NDArray[Any]], Mapping[str, NDArray[Any]]]


class Material(ABC):
    name: str
    classes: list[str]
    default_class_count: int | None = None
    batch_size = BATCH_SIZE

    @property
    def usual_settings(self) -> dict[str, object]:
        """These are the learners' settings that have other defaults with this material."""
        return {}

    def summary_lines(self) -> list[str]:
        """Say what was read, so that the user can see a slip before the work begins."""
        return []

    def select(self, options: TrainingOptions) -> selection.Selection:
        return selection.select(self.classes, options, self.default_class_count)

    def sources(self, options: TrainingOptions) -> list[Source]:
        batch_size = SMALL_BATCH_SIZE if options.preset == "nod" else self.batch_size
        return options.sources(batch_size, self.usual_settings)

    @abstractmethod
    def sizes(self, classes: Sequence[str]) -> DataSizes:
        """Count the classes' examples, or raise ValueError if a learner could not use them."""


@dataclass
class Features(Material):
    """These are a user's own features, for each class."""

    name: str
    train: Mapping[str, Vectors]
    test: Mapping[str, Vectors]
    answers: AnswerTexts | None = None
    batch_size: int = BATCH_SIZE
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.classes = list(self.train)

    def fields(self) -> dict[str, Any]:
        """Return the arguments from which a subclass holds the same features."""
        return {each.name: getattr(self, each.name) for each in dataclasses.fields(Features)}

    @property
    def usual_settings(self) -> dict[str, object]:
        # A linear layer could only add what the question suggests to what the image does.
        return {"head": "mlp"} if self.answers else {}

    def summary_lines(self) -> list[str]:
        counts = {c: f"{len(self.train[c])} + {len(self.test[c])}" for c in self.classes}
        line = f"Training + test examples in {self.name}: {class_names.format_counts(counts)}."
        if self.answers:
            line += " Each example has its own answer."
        return [*self.notes, line]

    def data(self, classes: Sequence[str]) -> Data:
        train, test = ([side[c] for c in classes] for side in (self.train, self.test))
        texts = [[side[c] for c in classes] for side in self.answers or ()]
        return Data(classes, train, test, Answers.from_texts(*texts) if texts else None)

    def sizes(self, classes: Sequence[str]) -> DataSizes:
        data = self.data(classes)
        sizes = DataSizes(list(map(len, data.train)), list(map(len, data.test)), data.width)
        if not data.answers:
            return sizes
        # The best guess is always the commonest answer.
        chances = [float(np.bincount(each).max() / len(each)) for each in data.answers.test]
        return sizes._replace(chances=chances, answer_count=len(data.answers.names))
