"""A table that is kept as text in a setting, so that whatever holds the setting holds the table."""

import csv
import io
from collections.abc import Mapping
from dataclasses import dataclass, field

from core.errors import InputError

from . import reading

MAX_LENGTH = 2_000_000
MAX_ROWS = 50_000
MAX_FILE_BYTES = 20 * 1024**2


@dataclass(frozen=True)
class StoredTable:
    """Annotate a `str` setting with this, and forms and commands take a file for it."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    synonyms: Mapping[str, str] = field(default_factory=dict, compare=False)

    def read(self, name: str, text: str) -> reading.Table:
        _check_length(name, len(text))
        # The byte order mark tells the reader the encoding.
        return self._read(name, text.encode("utf-8-sig"))

    def to_text(self, name: str, content: bytes) -> tuple[str, list[str]]:
        """Return a file's known columns as CSV, and any notes on how the file was read."""
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{name} is past the limit of {MAX_FILE_BYTES // 1024**2} MiB.")
        table = self._read(name, content)
        columns = [each for each in (*self.required, *self.optional) if each in table.header]
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerow(columns)
        for line, cells in table.texts(*columns):
            if missing := [c for c, cell in zip(self.required, cells, strict=False) if not cell]:
                raise table.error_at(line, f"it has no {missing[0]}.")
            writer.writerow(cells)
            _check_length(name, text.tell())
        notes = list(table.notes)
        if others := [each[:30] for each in table.header if each and each not in columns]:
            notes.append(f"These columns of {name} were left out: {', '.join(others[:10])}.")
        return text.getvalue().strip(), notes

    def _read(self, name: str, content: bytes) -> reading.Table:
        table = reading.read(name, content, self.required, self.synonyms, MAX_ROWS)
        if repeated := [each for each in self.optional if table.header.count(each) > 1]:
            raise InputError(f"{name} has two columns named {repeated[0]}.")
        return table


def _check_length(name: str, length: int) -> None:
    if length > MAX_LENGTH:
        raise InputError(f"{name} is past the limit of {MAX_LENGTH:,} characters.")
