"""Reads the two tables that a lab may give a design: its own lists, and its own difficulties.

A design keeps each table as text, so that its versions and its study file hold the table too.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import Field

from core.tables import reading
from experiments.paradigms.common.material import Image

MAX_TABLE_LENGTH = 2_000_000

TeachingList = Annotated[str, Field(max_length=MAX_TABLE_LENGTH)]
DifficultyTable = Annotated[str, Field(max_length=MAX_TABLE_LENGTH)]


class ListedTrial(NamedTuple):
    image_name: str
    # Blocks count from 1. The block is None if the table has no such column.
    block: int | None


def read_lists(text: str, images: Sequence[Image]) -> list[list[ListedTrial]]:
    """Raises ValueError, with the cause, unless every row names one of the images."""
    table = reading.read("Your own list", text.encode(), ["file"])
    return [[ListedTrial(name, None) for _, (name,) in table.texts("file")]]


def read_difficulties(text: str, images: Sequence[Image]) -> dict[str, float]:
    """Maps images' names to difficulties. Raises ValueError, with the cause, for a bad row."""
    table = reading.read("Your own difficulties", text.encode(), ["file", "difficulty"])
    return {name: float(value) for _, (name, value) in table.texts("file", "difficulty")}
