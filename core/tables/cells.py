"""Formats values for files that may be opened in a spreadsheet."""

import re
from datetime import UTC, datetime

FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
# A class may well be called -1 or +1, which is no formula.
PLAIN_NUMBER = re.compile(r"[-+]\d+(\.\d+)?")


def cell(value: object) -> object:
    match value:
        case bool():
            return int(value)
        case float():
            # 1, 1.0 and True are one key in the export's cache, so they must be written alike.
            return int(value) if value.is_integer() else float(f"{value:.13g}")
        case datetime():
            return value.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        case str():
            return escape_formula(value)
    return value


def escape_formula(value: str) -> str:
    is_formula = FORMULA_START.match(value) and not PLAIN_NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def unescape_formula(value: str) -> str:
    return value[1:] if value[1:] and escape_formula(value[1:]) == value else value
