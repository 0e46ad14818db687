"""Reads the two tables that a lab may give a design: its own lists, and its own difficulties.

A design keeps each table as text, so that its versions and its study file hold the table too.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import Annotated, NamedTuple

from pydantic import Field

from core.tables.reading import NO_VALUE, Table
from core.tables.stored import MAX_LENGTH, StoredTable
from experiments.paradigms.common.material import Image
from stimuli.readers.label_tables import SYNONYMS
from stimuli.readers.paths import PathIndex

# An export calls the image `stimulus`.
FILE_SYNONYMS = {**SYNONYMS, "stimulus": "file"}
SPREADSHEET_ERROR = re.compile(r"#[\w/]+[!?]")
LISTS = StoredTable(("file",), ("block", "list"), FILE_SYNONYMS)
DIFFICULTIES = StoredTable(("file", "difficulty"), (), FILE_SYNONYMS)

TeachingList = Annotated[str, Field(max_length=MAX_LENGTH), LISTS]
DifficultyTable = Annotated[str, Field(max_length=MAX_LENGTH), DIFFICULTIES]


class ListedTrial(NamedTuple):
    image_name: str
    # Blocks count from 1. The block is None if the table has no such column.
    block: int | None


def read_lists(text: str, images: Sequence[Image]) -> list[list[ListedTrial]]:
    """Raises ValueError, with the cause, unless every row names one of the images."""
    return [list(trials) for trials in _parse_lists(text, _names(images))]


def read_difficulties(text: str, images: Sequence[Image]) -> dict[str, float]:
    """Maps images' names to difficulties. Raises ValueError, with the cause, for a bad row."""
    return dict(_parse_difficulties(text, _names(images)))


def _names(images: Sequence[Image]) -> tuple[str, ...]:
    return tuple(image.name for image in images)


# A design is checked on every save, estimate and enrolment.
@lru_cache(maxsize=8)
def _parse_lists(text: str, names: tuple[str, ...]) -> list[list[ListedTrial]]:
    table = LISTS.read("Your own list", text)
    rows = zip(
        _image_names(table, names), _labels(table, "block"), _labels(table, "list"), strict=True
    )
    lists: dict[str, list[ListedTrial]] = {}
    block_numbers: dict[str, dict[str, int]] = {}
    for (line, image_name), block, list_name in rows:
        numbers = block_numbers.setdefault(list_name, {})
        number = numbers.setdefault(block, len(numbers) + 1)
        if number < len(numbers):
            raise table.error_at(
                line,
                f"the block “{block[:50]}” comes back after another, which is ambiguous. Keep a "
                "block's rows together, give this one a new name, or tell the lists apart in a "
                "column called list.",
            )
        trial = ListedTrial(image_name, number if block else None)
        lists.setdefault(list_name, []).append(trial)
    return list(lists.values())


@lru_cache(maxsize=8)
def _parse_difficulties(text: str, names: tuple[str, ...]) -> dict[str, float]:
    table = DIFFICULTIES.read("Your own difficulties", text)
    values = table.numbers([table.header.index("difficulty")])[:, 0].tolist()
    first_rows: dict[str, tuple[int, float]] = {}
    for (line, name), value in zip(_image_names(table, names), values, strict=True):
        first_line, first_value = first_rows.setdefault(name, (line, value))
        if value != first_value:
            raise table.error_at(line, f"{name} has another difficulty on line {first_line}.")
    return {name: value for name, (_, value) in first_rows.items()}


def _image_names(table: Table, names: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yields each row's line, and the name that its image has in the stimulus set."""
    find = cache(PathIndex([PurePosixPath(name) for name in names]).find)
    for line, (file,) in table.texts("file"):
        if not file:
            raise table.error_at(line, "it has no file.")
        matches = [names[index] for index in find(file)]
        if not matches:
            example = f" Its images have names like {names[0]}." if names else ""
            raise table.error_at(line, f"the stimulus set has no image “{file[:80]}”.{example}")
        if len(matches) > 1:
            raise table.error_at(
                line, f"“{file[:80]}” could be {matches[0]} or {matches[1]}. Give its whole name."
            )
        yield line, matches[0]


def _labels(table: Table, column: str) -> list[str]:
    """Returns an optional column, which must be filled in every row or in none."""
    cells = {}
    for line, (cell,) in table.texts(column):
        label = unicodedata.normalize("NFKC", cell).casefold()
        cells[line] = "" if label in NO_VALUE or SPREADSHEET_ERROR.fullmatch(label) else label
    if any(cells.values()) and (empty := [line for line, cell in cells.items() if not cell]):
        raise table.error_at(empty[0], f"it has no {column}, though other rows have one.")
    return list(cells.values())
