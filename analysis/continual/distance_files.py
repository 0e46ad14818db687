"""This module reads a user's square table of distances between classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.stats.effectiveness import Floats
from core.tables import reading
from stimuli.readers import class_names

from .costs import DataSizes
from .data import MAX_MAGNITUDE
from .features import Material

# Rounding leaves a computed distance of a class from itself about this far from 0.
TOLERANCE = 1e-5


@dataclass
class DistanceTable(Material):
    name: str
    classes: list[str]
    matrix: Floats
    notes: Sequence[str] = ()

    def summary_lines(self) -> list[str]:
        return list(self.notes)

    def between(self, classes: Sequence[str]) -> Floats:
        indices = list(map(self.classes.index, classes))
        return self.matrix[np.ix_(indices, indices)]

    def sizes(self, classes: Sequence[str]) -> DataSizes:
        raise ValueError(f"{self.name} has only distances, and no features.")


def read(name: str, content: bytes) -> tuple[list[str], Floats, list[str]]:
    """Return the classes in row order, their distances, and notes on how the file was read."""
    table = reading.read_square(name, content)
    classes = [reading.tidy(cells[0]) for _, cells in table.rows()]
    class_names.check(classes)
    columns = table.header[1:]
    for side, names in (("row", classes), ("column", columns)):
        if repeated := [each for each, count in Counter(names).items() if count > 1]:
            raise ValueError(f"{name} has more than one {side} named {repeated[0]!r}.")
    rows = [each.casefold() for each in classes]
    for side, these, those in (("row", columns, rows), ("column", rows, columns)):
        if missing := [each for each in these if each not in those]:
            raise ValueError(f"{name} must be square, but has no {side} named {missing[0]!r}.")
    matrix = table.numbers([1 + columns.index(each) for each in rows])
    for row, column in np.argwhere((matrix < -TOLERANCE) | (matrix > MAX_MAGNITUDE))[:1]:
        raise ValueError(
            f"{name}: the distance from {classes[row]!r} to {classes[column]!r} is "
            f"{matrix[row, column]:g}. It cannot be negative, or above {MAX_MAGNITUDE:g}."
        )
    for row in np.flatnonzero(matrix.diagonal() > TOLERANCE * max(matrix.max(), 1))[:1]:
        raise ValueError(
            f"{name}: the distance from {classes[row]!r} to itself is {matrix[row, row]:g}, not "
            "0. If these are similarities, subtract them from 1."
        )
    np.fill_diagonal(matrix, 0)
    return classes, matrix, list(table.notes)
