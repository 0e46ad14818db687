from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from analysis.reports.curriculum.findings import Findings
from analysis.stats.formatting import listing, number
from experiments.paradigms.curriculum import curricula

# Longer tables are collapsed on the page, and the longest are left to their files.
MAX_OPEN_ROWS, MAX_ROWS = 25, 200
UNKNOWN = "unknown"


@dataclass(frozen=True)
class CurriculumCell:
    """The page shows this cell as a curriculum, with any thumbnails of its classes."""

    tasks: curricula.Curriculum


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    file: str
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
class Section:
    title: str
    paragraphs: Sequence[str]
    # This maps figures' names to their captions. A figure that was not drawn is skipped.
    figures: dict[str, str] = field(default_factory=dict)
    tables: Sequence[Table] = ()


def first_stage_only(findings: Findings) -> list[str]:
    """Return the paragraph for a section whose statistics leave out later stages, if any."""
    names = listing([each.name for each in findings.confirmations])
    why = "Later stages hold only favoured orders, and would feign agreement."
    return [f"Of {names}, only stage 1 counts here. {why}"] * bool(names)


def or_unknown(value: float | None, decimals: int = 2) -> str:
    return UNKNOWN if value is None else number(value, decimals)
