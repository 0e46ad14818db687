"""Every report's page has the same frame: the answer, cautions, sections, and the methods.

All text is escaped. Figures and pictures are embedded, so the page needs no other file.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jinja2

from analysis import plotting

# Longer tables are collapsed on the page, and the longest are left to their files.
MAX_OPEN_ROWS, MAX_ROWS = 25, 200

_templates = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [
            jinja2.PackageLoader("analysis.reports"),
            jinja2.PackageLoader("analysis", "static/analysis"),
        ]
    ),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class CurriculumCell:
    """A table shows this cell as a curriculum, with any thumbnails of its classes."""

    tasks: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    # A cell is formatted text, or a CurriculumCell. A table with no rows is skipped.
    rows: Sequence[Sequence[Any]]
    # This names the report's table that has the same numbers in full, if one does.
    file: str = ""
    # This many of the first columns hold names, and are aligned to the left.
    name_columns: int = 1
    is_secondary: bool = False

    @property
    def is_folded(self) -> bool:
        return self.is_secondary or len(self.rows) > MAX_OPEN_ROWS

    @property
    def is_too_long(self) -> bool:
        return len(self.rows) > MAX_ROWS


@dataclass(frozen=True)
class Picture:
    # This is a data URL, or is empty if the report does not have the image.
    url: str
    # These are shown under the picture, and the first is in bold.
    lines: Sequence[str]


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    # This maps figures' names to their captions. A figure that was not drawn is skipped.
    figures: Mapping[str, str] = field(default_factory=dict)
    tables: Sequence[Table] = ()
    # Each row of pictures is under its title.
    galleries: Mapping[str, Sequence[Picture]] = field(default_factory=dict)
    cautions: Sequence[str] = ()


@dataclass(frozen=True)
class Page:
    title: str
    # Each paragraph is a list of sentences, and the very first sentence is in bold.
    answer: list[list[str]]
    cautions: list[str]
    sections: Sequence[Section]
    # These paragraphs end the page.
    methods: Sequence[str]
    # The first of these figures that was drawn stands beside the answer, and not in a section.
    lead_figures: Mapping[str, str] = field(default_factory=dict)
    # This explains the answer's terms, in small print.
    key: str = ""
    # These name the groups whose answers came from a program.
    simulated: Sequence[str] = ()
    # Each class may have a picture's data URL, for the cells that show a curriculum.
    thumbnails: Mapping[str, str] = field(default_factory=dict)
    # These figures take the page's whole width, and the others half of it.
    wide_figures: Sequence[str] = ()

    def render(self, files: Mapping[str, bytes], *, only_body: bool = False) -> str:
        """Return the HTML. `files` has the report's other files, whose SVG figures it embeds.

        The body alone has no title or styles, and needs a link to analysis/report_page.css.
        """
        figure_urls = {
            name.removesuffix(".svg"): plotting.data_url(content)
            for name, content in files.items()
            if name.endswith(".svg")
        }
        return _templates.get_template("body.html" if only_body else "report.html").render(
            page=self,
            files=list(files),
            figure_urls=figure_urls,
            thumbnail_numbers={name: number for number, name in enumerate(self.thumbnails)},
        )
