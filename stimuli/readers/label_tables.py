"""Reads tables that give each image's label, and perhaps its group and its features."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.tables import reading

from . import class_names

SYNONYMS = {
    **dict.fromkeys(["filename", "file name", "file_name", "image", "path"], "file"),
    **dict.fromkeys(["class", "category"], "label"),
}
COLUMNS = ("file", "label", "group")
MAX_MAGNITUDE = 1e30


@dataclass(frozen=True, eq=False)
class LabelTable:
    name: str
    files: list[str]
    labels: list[str]
    # An image that is in no group has an empty string.
    groups: list[str]
    features: NDArray[np.float64]
    notes: list[str]


def read_labels(name: str, content: bytes) -> LabelTable:
    """Any further columns are the lab's own, and are left alone."""
    return _labels(reading.read(name, content, ["file", "label"], SYNONYMS))


def read_features(name: str, content: bytes) -> LabelTable:
    table = reading.read(name, content, ["file", "label"], SYNONYMS)
    # pandas and R put row numbers in a first column with no name. They are not a feature.
    indices = [i for i, column in enumerate(table.header) if column and column not in COLUMNS]
    if not indices:
        raise InputError(f"{name} has no column of features beside file, label and group.")
    unnamed = [i for i, column in enumerate(table.header) if i and not column]
    for line, cells in table.rows() if unnamed else ():
        if filled := [index for index in unnamed if cells[index].strip()]:
            raise table.error_at(line, f"column {filled[0] + 1} has a value, and no name.")
    # If no column has numbers, reading them all names the first bad cell.
    left_out = wordy if len(wordy := table.non_numeric_columns(indices)) < len(indices) else []
    features = table.numbers(sorted(set(indices) - set(left_out)))
    label_table = replace(_labels(table), features=features)
    label_table.notes.extend(
        f"{name}: the column {table.header[index]!r} was left out, as it does not hold numbers."
        for index in left_out
    )
    if (largest := np.abs(label_table.features).max()) > MAX_MAGNITUDE:
        raise InputError(f"{name} has a feature of size {largest:g}, above {MAX_MAGNITUDE:g}.")
    return label_table


def _labels(table: reading.Table) -> LabelTable:
    lines: dict[str, int] = {}
    labels, groups = [], []
    for line, (file, label, group) in table.texts(*COLUMNS):
        if not (file and label):
            raise table.error_at(line, f"it has no {'label' if file else 'file'}.")
        if label.casefold() == "label" and file.casefold() == "file":
            raise table.error_at(line, "the header comes again. Delete that line.")
        if lines.setdefault(file, line) != line:
            raise table.error_at(line, f"{file} is already on line {lines[file]}.")
        labels.append(label)
        groups.append(group)
    notes = [*table.notes, *class_names.check(labels)]
    return LabelTable(table.name, list(lines), labels, groups, np.empty((len(labels), 0)), notes)
