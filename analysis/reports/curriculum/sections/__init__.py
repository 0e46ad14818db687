"""The sections make the body of a report's page, as text and tables for its template."""

from analysis.reports.curriculum.findings import Findings
from analysis.reports.page import Section

from . import agreements, attrition, effects, orders, scores, stages

BUILDERS = [
    stages.confirmation,
    stages.stages,
    orders.estimates,
    scores.effectiveness,
    effects.effect,
    effects.contrasts,
    agreements.agreement,
    agreements.recall,
    scores.best_and_worst,
    attrition.attrition,
]


def body(findings: Findings) -> list[Section]:
    return [section for make in BUILDERS for section in make(findings)]
