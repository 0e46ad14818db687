"""A finished report is a page, figures and tables, which a notebook shows or a folder holds."""

import csv
import html
import io
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from analysis import plotting
from core.errors import InputError
from core.tables.cells import cell

from .page import Page

PAGE = "report.html"
FIGURE_FORMATS = ("svg", "pdf")
# The head of a page lists the other files of its report.
LISTED_FILES = re.compile(rb'<meta name="psychlab-files" content="([\w. -]*)">')
NOTEBOOK_HEIGHT_PX = 900


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Each table is also an attribute, with underscores for the hyphens in its name."""

    # The page is the last of the files.
    files: dict[str, bytes]
    tables: dict[str, pd.DataFrame]
    # Each paragraph of the answer is a list of sentences.
    paragraphs: list[list[str]]
    cautions: list[str]
    # These figures could have been in the report, and had nothing to show.
    undrawn: Sequence[str] = ()
    # These files were read to make the report, so saving it must spare them.
    input_paths: Sequence[Path] = ()

    @property
    def answer(self) -> str:
        return "\n".join(map(" ".join, self.paragraphs))

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the files, in place of any earlier report's, and return the path of the page."""
        folder = Path(folder).expanduser()
        check_folder(folder, self.tables, self.input_paths)
        page, spared = folder / PAGE, {each.resolve() for each in self.input_paths}
        stale = [f"{name}.{suffix}" for name in self.undrawn for suffix in FIGURE_FORMATS]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if page.is_file() and (listed := LISTED_FILES.search(page.read_bytes())):
                stale += listed[1].decode().split()
            # No file of an earlier report may pass for part of this one.
            for path in (folder / name for name in (PAGE, *stale)):
                if path.resolve() not in spared:
                    path.unlink(missing_ok=True)
            for name, content in self.files.items():
                (folder / name).write_bytes(content)
        except OSError as error:
            raise InputError(f"Cannot write {error.filename}: {error.strerror}.") from error
        return page

    def __getattr__(self, name: str) -> pd.DataFrame:
        # Copying and unpickling ask for attributes before there are any tables.
        tables: dict[str, pd.DataFrame] = vars(self).get("tables", {})
        if (table := tables.get(name.replace("_", "-"), tables.get(name))) is None:
            raise AttributeError(f"The report has no {name}. Its tables are {', '.join(tables)}.")
        return table

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name.replace("-", "_") for name in self.tables)]

    def __repr__(self) -> str:
        """This is the answer and its cautions, as a command prints them."""
        return "\n".join([self.answer, *(f"- {each}" for each in self.cautions)])

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and the notebook's apart.
        return (
            f'<div><iframe title="Report" srcdoc="{html.escape(self.files[PAGE].decode())}" '
            f'width="100%" height="{NOTEBOOK_HEIGHT_PX}" style="border: 0"></iframe></div>'
        )


def assemble(
    page: Page,
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, Callable[[], Figure | None]],
    on_progress: Callable[[], None] = lambda: None,
    input_paths: Sequence[Path] = (),
) -> Report:
    files = {f"{name}.csv": to_csv(table) for name, table in tables.items()}
    files |= draw_figures(figures, FIGURE_FORMATS, on_progress)
    undrawn = [name for name in figures if f"{name}.svg" not in files]
    files[PAGE] = page.render(files).encode()
    return Report(files, dict(tables), page.answer, page.cautions, undrawn, input_paths)


def draw_figures(
    figures: Mapping[str, Callable[[], Figure | None]],
    formats: Sequence[str],
    on_progress: Callable[[], None] = lambda: None,
) -> dict[str, bytes]:
    """Return the figures' files, in the journal style. One with nothing to show returns None."""
    files: dict[str, bytes] = {}
    with plotting.journal_style():
        for name, draw in figures.items():
            on_progress()
            if figure := draw():
                files |= {f"{name}.{each}": plotting.encode(figure, each) for each in formats}
    return files


def check_folder(folder: Path, table_names: Iterable[str], input_paths: Iterable[Path]) -> None:
    """Raise InputError if a report cannot go in the folder. A command asks before its work."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give the name of a folder.")
    own = {(folder / f"{name}.csv").resolve() for name in table_names}
    for path in (path for path in input_paths if path.resolve() in own):
        raise InputError(f"The report would overwrite its input, {path}.")


def paths_among(tables: Iterable[object]) -> list[Path]:
    """Return the tables that were given as paths, and not as data frames."""
    paths = (each for each in tables if isinstance(each, str | os.PathLike))
    return [Path(each).expanduser().absolute() for each in paths]


def to_csv(table: pd.DataFrame) -> bytes:
    """A missing value is an empty cell, and no text can run as a spreadsheet's formula."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(map(cell, table.columns))
    values = table.astype(object).where(table.notna(), None)
    writer.writerows(map(cell, row) for row in values.to_numpy().tolist())
    return text.getvalue().encode()
