"""A notebook's data frame goes through the same reader as a file, so both give the same result."""

import itertools
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from core.errors import InputError

from . import reading

PathOrFrame = str | os.PathLike[str] | pd.DataFrame


def name_and_content(table: PathOrFrame, frame_name: str) -> tuple[str, bytes]:
    """Return what messages should call the table, and its bytes as a file would hold them."""
    if isinstance(table, str | os.PathLike):
        return str(table), reading.read_file(Path(table).expanduser())
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{frame_name} must be a path or a data frame.")
    # An index is data if it has a name, or if it repeats the columns as in a table of distances.
    has_index = any(table.index.names) or set(map(str, table.index)) == set(map(str, table.columns))
    # The byte order mark tells the reader the encoding.
    return frame_name, table.to_csv(index=has_index).encode("utf-8-sig")


def categories(table: reading.Table, columns: Sequence[str]) -> pd.DataFrame:
    """Return the columns' texts, indexed by line. Each cell of a long table takes a few bytes."""
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    rows = ((line, *map(numbers.__getitem__, cells)) for line, cells in table.texts(*columns))
    coded = np.fromiter(itertools.chain.from_iterable(rows), np.int32).reshape(-1, len(columns) + 1)
    texts, found = np.array(list(numbers), object), {}
    for column, own in zip(columns, coded.T[1:], strict=True):
        codes, used = pd.factorize(own)
        found[column] = pd.Categorical.from_codes(codes, pd.Index(texts[used], dtype=str))
    return pd.DataFrame(found, index=pd.Index(coded[:, 0], name="line"))
