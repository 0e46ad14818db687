"""The sections make the body of a report's page, as text and tables for its template."""

from collections.abc import Sequence

from analysis.reports.curriculum.findings import Findings
from analysis.reports.page import Section

from . import agreements, attrition, effects, orders, scores, stages, verdicts

# These sections bear out the answer, and the others hold the full results.
EVIDENCE = [
    stages.confirmation,
    stages.stages,
    verdicts.with_machines,
    effects.contrasts,
    orders.estimates,
]
DETAILS = [
    effects.effect,
    scores.effectiveness,
    agreements.agreement,
    agreements.recall,
    scores.best_and_worst,
    attrition.attrition,
]


def body(findings: Findings, single_answers: Sequence[Section] = ()) -> list[Section]:
    evidence, details = (
        [section for make in builders for section in make(findings)]
        for builders in (EVIDENCE, DETAILS)
    )
    return [*evidence, *single_answers, *details]
