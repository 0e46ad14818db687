"""Formats values for files that may be opened in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import UTC, datetime

FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
# A class may well be called -1 or +1, which is no formula.
PLAIN_NUMBER = re.compile(r"[-+]\d+(\.\d+)?")
NEEDS_CARE = re.compile(r'^\W|[,"\r\n]')


def cell(value: object) -> object:
    match value:
        case bool():
            return int(value)
        case float():
            # 1, 1.0 and True are one key in `CsvFormatter`, so they must be written alike.
            return int(value) if value.is_integer() else float(f"{value:.13g}")
        case datetime():
            return value.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        case str():
            return escape_formula(value)
    return value


class CsvFormatter(dict[object, str]):
    """Formats lines of CSV. Most values repeat, so each is formatted once and then looked up."""

    def format_rows(self, rows: Iterable[Iterable[object]]) -> list[str]:
        look_up = self.__getitem__
        return [f"{','.join(map(look_up, row))}\r\n" for row in rows]

    def __missing__(self, value: object) -> str:
        text = "" if value is None else value if isinstance(value, str) else str(cell(value))
        if isinstance(value, str) and NEEDS_CARE.search(value):
            csv.writer(line := io.StringIO()).writerow([escape_formula(value)])
            text = line.getvalue().removesuffix("\r\n")
        self[value] = text
        return text


def escape_formula(value: str) -> str:
    is_formula = FORMULA_START.match(value) and not PLAIN_NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def unescape_formula(value: str) -> str:
    return value[1:] if value[1:] and escape_formula(value[1:]) == value else value
