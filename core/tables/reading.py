"""Reads every table that users bring: CSV in any common dialect, and Excel workbooks."""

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
from typing import Any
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
# A number such as 1,234 could have a decimal mark or a thousands separator.
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
# A number with a unit or a slip, as in 12 mm, is refused by its line and not taken for a word.
QUANTITY = re.compile(r"[-+$€£(<>]*(inf|[.,]?\d[\d.,' ]*(e[-+]?\d+)?[-)%°€a-zµ]{0,3})")
NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
DIGIT_GROUPS = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' ]\d{3})+(,\d*)?"),
}

Row = tuple[int, list[str]]
RowReader = Callable[[], Iterator[Row]]


@dataclass(frozen=True)
class Table:
    name: str
    # The names are in lower case, and synonyms are replaced by the usual names.
    header: list[str]
    # Rows are parsed again on each pass, since a large table's cells take many times its size.
    _rows: RowReader
    _header_line: int
    max_rows: int | None = None
    notes: Sequence[str] = ()

    def rows(self) -> Iterator[Row]:
        """Yield the line number and one cell per column for each row that is not blank."""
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
        """Yield each row's cells in these columns. A column that the table lacks is empty."""
        indices = [self.header.index(name) if name in self.header else None for name in columns]
        # A long table repeats a few texts, which then share their memory.
        cached_tidy = cache(tidy)
        for line, cells in self.rows():
            yield line, ["" if index is None else cached_tidy(cells[index]) for index in indices]

    def numbers(
        self, indices: Sequence[int], *, allow_missing: bool = False
    ) -> NDArray[np.float64]:
        """With `allow_missing`, a cell that is empty or says NA gives NaN."""
        mark = self._decimal_mark(indices)
        rows = (
            [self._number(cells[index], mark, line, index, allow_missing) for index in indices]
            for line, cells in self.rows()
        )
        return np.fromiter(itertools.chain.from_iterable(rows), float).reshape(-1, len(indices))

    def non_numeric_columns(self, indices: Sequence[int]) -> list[int]:
        """Return the columns that are empty or mostly words. A few bad cells do not count."""
        words, numbers, numeric_rows = Counter[int](), Counter[int](), 0
        for _, cells in self.rows():
            wanted = [cells[index] for index in indices]
            # Most rows of a large table can be passed over in one step.
            if all(map(NUMBER.fullmatch, wanted)):
                numeric_rows += 1
                continue
            for index, cell in zip(indices, wanted, strict=True):
                if (text := _normalise_number(cell).casefold()) not in NO_VALUE:
                    (numbers if QUANTITY.fullmatch(text) else words)[index] += 1
        return [i for i in indices if numbers[i] + numeric_rows < max(words[i], 1)]

    def error_at(self, line: int, why: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {why}")

    def _decimal_mark(self, indices: Sequence[int]) -> str:
        ambiguous = None
        for line, cells in self.rows():
            for cell in (_normalise_number(cells[index]) for index in indices):
                if AMBIGUOUS_NUMBER.fullmatch(cell):
                    ambiguous = ambiguous or ((line, cell) if "," in cell else None)
                elif marks := re.findall("[.,]", cell):
                    # A mark that comes twice, as in 1.234.567, groups the digits.
                    return marks[-1] if marks.count(marks[-1]) == 1 else ",."[marks[-1] == ","]
        if ambiguous:
            why = "its comma could mark decimals or thousands. Write it with a point, or without."
            raise self.error_at(ambiguous[0], f"{ambiguous[1]} is ambiguous: {why}")
        return "."

    def _number(self, cell: str, mark: str, line: int, index: int, allow_missing: bool) -> float:
        digits = cell if cell.isascii() and " " not in cell else _normalise_number(cell)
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
        raise self.error_at(line, f"the column {self.header[index]!r} {what}.")


def tidy(text: str) -> str:
    """Collapse white space and compose accents, so that names which look alike are equal."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def read_file(path: Path) -> bytes:
    try:
        _check_size(str(path), size_bytes := path.stat().st_size)
        with path.open("rb") as file:
            # A pipe has no size.
            return file.read((size_bytes or MAX_BYTES) + 1)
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
    needed = partial(_describe_header, required=required, synonyms=synonyms)
    return replace(_read(name, content, find, needed, len(required) == 1), max_rows=max_rows)


def read_square(name: str, content: bytes) -> Table:
    """Read a table that has the same names in its first row and its first column."""
    needed = "the same names in its first row and first column"
    return _read(name, content, _find_square, lambda readers: needed)


def _check_size(name: str, size_bytes: int) -> None:
    if size_bytes > MAX_BYTES:
        raise InputError(f"{name} is past the limit of {MAX_BYTES // 1024**2:,} MiB for a table.")


def _read(
    name: str,
    content: bytes,
    find: Callable[..., Table | None],
    needed: Callable[[list[RowReader]], str],
    one_column: bool = False,
) -> Table:
    _check_size(name, len(content))
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is an old or locked Excel file. Save it as .xlsx or as CSV.")
    is_workbook = content.startswith(b"PK\x03\x04")
    text, notes = ("", []) if is_workbook else decoding.decode_table(name, content)
    readers = _sheet_readers(name, content) if is_workbook else _csv_readers(name, text, one_column)
    tables = [table for rows in readers if (table := find(name, rows))]
    if not tables:
        raise InputError(f"{name} needs {needed(readers)}.")
    if is_workbook and len(tables) > 1:
        raise InputError(f"{name} has {len(tables)} sheets that could be the table. Keep only one.")
    if next(tables[0].rows(), None) is None:
        raise InputError(f"{name} has a header and no rows.")
    return replace(tables[0], notes=notes)


def _find_header(
    name: str, rows: RowReader, required: Sequence[str], synonyms: Mapping[str, str]
) -> Table | None:
    for line, cells in itertools.islice(rows(), MAX_TITLE_ROWS):
        header = _as_header(cells, synonyms)
        if not set(required) <= set(header):
            continue
        table = _make_table(name, header, rows, line)
        if repeated := [column for column in required if header.count(column) > 1]:
            raise table.error_at(line, f"there are two columns named {repeated[0]}.")
        return table
    return None


def _as_header(cells: Sequence[str], synonyms: Mapping[str, str]) -> list[str]:
    header = [tidy(cell).casefold() for cell in cells]
    for synonym, usual in synonyms.items():
        if usual not in header and synonym in header:
            header[header.index(synonym)] = usual
    return header


def _describe_header(
    readers: Sequence[RowReader], required: Sequence[str], synonyms: Mapping[str, str]
) -> str:
    """Say what a header needs, and what is missing from the row that comes nearest."""
    top = (cells for rows in readers for _, cells in itertools.islice(rows(), MAX_TITLE_ROWS))
    headers = (set(_as_header(cells, synonyms)) for cells in top)
    nearest = max(headers, key=lambda each: len(each.intersection(required)), default=set[str]())
    *others, last = required
    needed = f"the columns {', '.join(others)} and {last}" if others else f"the column {last}"
    missing = [column for column in required if column not in nearest]
    lack = f". It has no {' or '.join(missing)}" if len(missing) < len(required) else ""
    return f"a header row with {needed}{lack}"


def _find_square(name: str, rows: RowReader) -> Table | None:
    top = [row for row in itertools.islice(rows(), MAX_TITLE_ROWS) if any(map(str.strip, row[1]))]
    row_names = [tidy(cells[0]).casefold() for _, cells in top]
    for index, ((line, cells), (_, below)) in enumerate(itertools.pairwise(top), start=1):
        header = [tidy(cell).casefold() for cell in cells]
        # R's write.table leaves out the corner.
        if header[0] and len(below) == len(header) + 1 and below[-1].strip():
            header.insert(0, "")
        names = set(header[1:]) - {""}
        # A number in the corner means that the table has no names at all.
        if len(names) > 1 and names & set(row_names[index:]) and not NUMBER.fullmatch(header[0]):
            return _make_table(name, header, rows, line)
    return None


def _make_table(name: str, header: list[str], rows: RowReader, line: int) -> Table:
    while not header[-1]:
        header.pop()
    table = Table(name, header, rows, line)
    if len(header) > MAX_COLUMNS:
        raise table.error_at(line, f"it is past the limit of {MAX_COLUMNS:,} columns.")
    return table


def _csv_readers(name: str, text: str, one_column: bool) -> list[RowReader]:
    """Return a reader for each separator. The right one is the one that finds the header.

    csv.Sniffer and clevercsv go by the shape of the rows, and titles above a header mislead them.
    """

    def rows(separator: str) -> Iterator[Row]:
        lines = (match[0] for match in LINE.finditer(text))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            yield from ((reader.line_num, cells) for cells in reader)
        except csv.Error as error:
            raise InputError(f"{name}, line {reader.line_num}: {error}.") from error

    # A separator that the file does not use would make each long line one oversized cell.
    used = [each for each in SEPARATORS if each in text or (one_column and each == ",")]
    return [partial(rows, separator) for separator in used]


def _sheet_readers(name: str, content: bytes) -> list[RowReader]:
    # openpyxl is slow to import, and every command loads this module.
    import openpyxl

    read_errors = (zipfile.BadZipFile, KeyError, OSError, ParseError, ValueError)
    damaged = InputError(f"{name} is not a whole Excel workbook. Save it as .xlsx or as CSV.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked_bytes = sum(member.file_size for member in archive.infolist())
        if unpacked_bytes <= MAX_BYTES:
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except read_errors as error:
        raise damaged from error
    if unpacked_bytes > MAX_BYTES:
        raise InputError(f"{name} unpacks past the limit of {MAX_BYTES // 1024**2:,} MiB.")

    def rows(sheet: Any) -> Iterator[Row]:
        # Some programs write a sheet's size wrongly, and openpyxl would believe it.
        sheet.reset_dimensions()
        try:
            for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
                yield line, ["" if value is None else str(value) for value in values]
        except read_errors as error:
            raise damaged from error

    return [partial(rows, each) for each in workbook.worksheets if each.sheet_state == "visible"]


def _normalise_number(cell: str) -> str:
    return tidy(cell).replace("−", "-").replace("’", "'")
