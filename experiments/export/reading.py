"""Reads an export back into data frames, with no database."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from core.errors import InputError
from core.tables.cells import unescape_formula

DESCRIPTION_FILE = "dataset_description.json"
TABLE_FILE = re.compile(r".*table-(\w+)_data\.csv")
# Someone chose the values of these columns, so even 007 or 1e3 is text there.
TEXT_COLUMNS = re.compile(
    r"condition|curriculum|curriculum_group|teacher|stimulus|instance|response|step|value|comment"
    r"|recruitment|station|browser_version|exclusion_reason|\w+_(class|label|sha256)|survey_\w+"
)


class Export:
    """Each table is an attribute, such as `trials`. `description` explains the columns."""

    def __init__(self, description: dict[str, Any], tables: Mapping[str, pd.DataFrame]) -> None:
        self.description, self.tables = description, dict(tables)
        vars(self).update(tables)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} ({len(each):,} rows)" for name, each in self.tables.items())
        return f"{self.description.get('name')}: {sizes}"


def read_export(folder: str | os.PathLike[str]) -> Export:
    """Read the folder that `export_results` wrote, or that the admin's zip unpacks to.

    Names and free text stay text, even if they look like numbers. Only an empty cell is missing.
    """
    root = Path(folder).expanduser()
    try:
        description = json.loads((root / DESCRIPTION_FILE).read_bytes())
        numeric = _numeric_questions(root)
        tables = {
            match[1]: _read_table(path, numeric)
            for path in sorted((root / "data").iterdir())
            if (match := TABLE_FILE.fullmatch(path.name)) and not path.name.startswith(".")
        }
    except OSError as error:
        raise InputError(
            f"{root} is not the folder of a whole export. Cannot read {error.filename}: "
            f"{error.strerror}."
        ) from error
    return Export(description, tables)


def _numeric_questions(root: Path) -> set[str]:
    """Return the survey's columns that hold a number in every version of the design."""
    forms = [
        (f"survey_{question['name']}", question["answer"])
        for path in root.glob("materials/design-*.json")
        for question in json.loads(path.read_bytes())["survey"]
    ]
    return {name for name, _ in forms} - {name for name, form in forms if form != "number"}


def _read_table(path: Path, numeric: set[str]) -> pd.DataFrame:
    header = pd.read_csv(path, nrows=0).columns
    texts = {name: "str" for name in header if TEXT_COLUMNS.fullmatch(name) and name not in numeric}
    table = pd.read_csv(path, dtype=texts, keep_default_na=False, na_values=[""], low_memory=False)
    for name in header[table.dtypes == "str"]:
        escaped = table[name].str.startswith("'")
        table.loc[escaped, name] = table.loc[escaped, name].map(unescape_formula)
    return table
