"""The one reader of users' tables: CSV in any common dialect, and Excel workbooks."""

import csv
import io
import itertools
import math
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError

from . import decoding

MAX_BYTES = 1024**3
MAX_COLUMNS = 10_000
MAX_ROWS = 250_000
MAX_TITLE_ROWS = 50
SEPARATORS = ",;\t|"
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# As in 1,234: it reads as a number with either decimal mark.
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?")
# A number with a unit or a slip, as in 12 mm, is refused by its line and not taken for a word.
QUANTITY = re.compile(r"[-+$€£(<>]*(inf|[.,]?\d[\d.,' ]*(e[-+]?\d+)?[-)%°€a-zµ]{0,3})")
PLAIN_NUMBER = re.compile(NUMBER.pattern, re.IGNORECASE)
NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
DIGIT_GROUPS = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' ]\d{3})+(,\d*)?"),
}

Row = tuple[int, list[str]]
Rows = Callable[[], Iterator[Row]]


@dataclass(frozen=True)
class Table:
    name: str
    # In lower case, with the columns that were asked for under their usual names.
    header: list[str]
    # Read afresh each time, since a large table's cells would take many times its size.
    _rows: Rows
    _header_line: int
    max_rows: int | None = None
    # What the user should know of how it was read.
    notes: Sequence[str] = ()

    def rows(self) -> Iterator[Row]:
        """Each row that has anything in it, with its line number and one cell for each column."""
        width, count, max_rows = len(self.header), 0, self.max_rows or MAX_ROWS
        for line, cells in self._rows():
            if line <= self._header_line or not any(map(str.strip, cells)):
                continue
            if any(map(str.strip, cells[width:])):
                raise self.error_at(line, f"it has more cells than the header's {width}.")
            if (count := count + 1) > max_rows:
                raise InputError(f"{self.name} is past the limit of {max_rows:,} rows.")
            yield line, cells[:width] + [""] * (width - len(cells))

    def texts(self, *columns: str) -> Iterator[Row]:
        """The cells of these columns. Those of a column that the table lacks are empty."""
        places = [self.header.index(name) if name in self.header else None for name in columns]
        # A long table repeats a few texts, which then share their memory.
        tidied = cache(tidy)
        for line, cells in self.rows():
            yield line, ["" if place is None else tidied(cells[place]) for place in places]

    def numbers(self, places: Sequence[int], *, allow_missing: bool = False) -> NDArray[np.float64]:
        """With `allow_missing`, a cell that is empty or says NA gives NaN."""
        mark = self._decimal_mark(places)
        rows = (
            [self._number(cells[place], mark, line, place, allow_missing) for place in places]
            for line, cells in self.rows()
        )
        return np.fromiter(itertools.chain.from_iterable(rows), float).reshape(-1, len(places))

    def without_numbers(self, places: Sequence[int]) -> list[int]:
        """The columns that are empty or mostly words. A few bad cells do not make one so."""
        words, numbers, numeric_rows = Counter[int](), Counter[int](), 0
        for _, cells in self.rows():
            wanted = [cells[place] for place in places]
            # Most rows of a large table can be passed over in one step.
            if all(map(PLAIN_NUMBER.fullmatch, wanted)):
                numeric_rows += 1
                continue
            for place, cell in zip(places, wanted, strict=True):
                if (text := _plain_digits(cell).casefold()) not in NO_VALUE:
                    (numbers if QUANTITY.fullmatch(text) else words)[place] += 1
        return [p for p in places if numbers[p] + numeric_rows < max(words[p], 1)]

    def error_at(self, line: int, why: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {why}")

    def _decimal_mark(self, places: Sequence[int]) -> str:
        doubt = None
        for line, cells in self.rows():
            for cell in (_plain_digits(cells[place]) for place in places):
                if AMBIGUOUS_NUMBER.fullmatch(cell):
                    doubt = doubt or ((line, cell) if "," in cell else None)
                elif marks := re.findall("[.,]", cell):
                    # A mark that comes twice, as in 1.234.567, groups the digits.
                    return marks[-1] if marks.count(marks[-1]) == 1 else ",."[marks[-1] == ","]
        if doubt:
            why = "its comma could mark decimals or thousands. Write it with a point, or without."
            raise self.error_at(doubt[0], f"{doubt[1]} is ambiguous: {why}")
        return "."

    def _number(self, cell: str, mark: str, line: int, place: int, allow_missing: bool) -> float:
        digits = cell if cell.isascii() and " " not in cell else _plain_digits(cell)
        other = "," if mark == "." else "."
        if DIGIT_GROUPS[mark].fullmatch(digits):
            digits = re.sub(f"[{other}' ]", "", digits)
        try:
            if other not in digits and math.isfinite(value := float(digits.replace(",", "."))):
                return value
        except ValueError:
            pass
        if allow_missing and digits.strip().casefold() in NO_VALUE:
            return math.nan
        what = f"has {cell[:30]!r}, not a number like 1{mark}5" if cell.strip() else "is empty"
        raise self.error_at(line, f"the column {self.header[place]!r} {what}.")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size or MAX_BYTES, MAX_BYTES) + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read(
    name: str,
    content: bytes,
    required: Sequence[str],
    synonyms: Mapping[str, str] = {},
    max_rows: int | None = None,
) -> Table:
    """The header is the first row that has all the `required` columns."""
    find = partial(_find_header, required=required, synonyms=synonyms)
    need = f"a header row with the columns {' and '.join(required)}"
    return replace(_read(name, content, find, need), max_rows=max_rows)


def read_square(name: str, content: bytes) -> Table:
    """A table whose rows are named in its first column, with the same names as its columns."""
    return _read(name, content, _find_square, "the same names in its first row and first column")


def _read(name: str, content: bytes, find: Callable[[str, Rows], Table | None], need: str) -> Table:
    if len(content) > MAX_BYTES:
        raise InputError(f"{name} is past the limit of {MAX_BYTES // 1024**2:,} MiB for a table.")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is an old or locked Excel file. Save it as .xlsx or as CSV.")
    is_workbook = content.startswith(b"PK\x03\x04")
    text, notes = ("", []) if is_workbook else decoding.table(name, content)
    tables = [
        table
        for rows in (_sheets(name, content) if is_workbook else _dialects(name, text))
        if (table := find(name, rows))
    ]
    if not tables:
        raise InputError(f"{name} needs {need}.")
    if is_workbook and len(tables) > 1:
        raise InputError(f"{name} has {len(tables)} sheets that could be the table. Keep only one.")
    if next(tables[0].rows(), None) is None:
        raise InputError(f"{name} has a header and no rows.")
    return replace(tables[0], notes=notes)


def _find_header(
    name: str, rows: Rows, required: Sequence[str], synonyms: Mapping[str, str]
) -> Table | None:
    for line, cells in itertools.islice(rows(), MAX_TITLE_ROWS):
        header = [tidy(cell).casefold() for cell in cells]
        for synonym, usual in synonyms.items():
            if usual not in header and synonym in header:
                header[header.index(synonym)] = usual
        if not set(required) <= set(header):
            continue
        table = _table(name, header, rows, line)
        if repeated := [column for column in required if header.count(column) > 1]:
            raise table.error_at(line, f"there are two columns named {repeated[0]}.")
        return table
    return None


def _find_square(name: str, rows: Rows) -> Table | None:
    top = [row for row in itertools.islice(rows(), MAX_TITLE_ROWS) if any(map(str.strip, row[1]))]
    row_names = [tidy(cells[0]).casefold() for _, cells in top]
    for place, ((line, cells), (_, below)) in enumerate(itertools.pairwise(top), start=1):
        header = [tidy(cell).casefold() for cell in cells]
        # R's write.table leaves out the corner.
        if header[0] and len(below) == len(header) + 1 and below[-1].strip():
            header.insert(0, "")
        names = set(header[1:]) - {""}
        # A number in the corner means that the table has no names at all.
        if len(names) > 1 and names & set(row_names[place:]) and not NUMBER.fullmatch(header[0]):
            return _table(name, header, rows, line)
    return None


def _table(name: str, header: list[str], rows: Rows, line: int) -> Table:
    while not header[-1]:
        header.pop()
    table = Table(name, header, rows, line)
    if len(header) > MAX_COLUMNS:
        raise table.error_at(line, f"it is past the limit of {MAX_COLUMNS:,} columns.")
    return table


def _dialects(name: str, text: str) -> list[Rows]:
    """The separator is the one under which the header is found, so none has to be guessed."""

    def rows(separator: str) -> Iterator[Row]:
        lines = (match[0] for match in LINE.finditer(text))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            yield from ((reader.line_num, cells) for cells in reader)
        except csv.Error as error:
            raise InputError(f"{name}, line {reader.line_num}: {error}.") from error

    # A separator that the file does not use would make each long line one oversized cell.
    return [partial(rows, separator) for separator in SEPARATORS if separator in text]


def _sheets(name: str, content: bytes) -> list[Rows]:
    # It is slow to import, and every command loads this module.
    import openpyxl

    faults = (zipfile.BadZipFile, KeyError, OSError, ParseError, ValueError)
    damaged = InputError(f"{name} is not a whole Excel workbook. Save it as .xlsx or as CSV.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked_bytes = sum(member.file_size for member in archive.infolist())
        if unpacked_bytes <= MAX_BYTES:
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except faults as error:
        raise damaged from error
    if unpacked_bytes > MAX_BYTES:
        raise InputError(f"{name} unpacks past the limit of {MAX_BYTES // 1024**2:,} MiB.")

    def rows(title: str) -> Iterator[Row]:
        sheet = workbook[title]
        # Some programs write a sheet's size wrongly, and openpyxl would believe it.
        sheet.reset_dimensions()
        try:
            for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
                yield line, ["" if value is None else str(value) for value in values]
        except faults as error:
            raise damaged from error

    return [
        partial(rows, each.title) for each in workbook.worksheets if each.sheet_state == "visible"
    ]


def _plain_digits(cell: str) -> str:
    return tidy(cell).replace("−", "-").replace("’", "'")
