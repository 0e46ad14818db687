"""The body of a report's page, as text and tables for its template."""

from analysis.reports.curriculum.findings import Findings

from . import agreements, effects, losses, scores
from .parts import Section

MAKERS = [
    scores.effectiveness,
    effects.effect,
    effects.contrasts,
    agreements.agreement,
    agreements.recall,
    scores.ends,
    losses.attrition,
]


def body(found: Findings) -> list[Section]:
    return [section for make in MAKERS for section in make(found)]
