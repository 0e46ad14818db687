"""Several sections share these words."""

from collections.abc import Iterable

from analysis.reports.curriculum.agreement import Statistic
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.recall import Point
from analysis.reports.curriculum.verdict_sentences import LEAST
from analysis.stats.formatting import listing, number, p_value

UNKNOWN = "unknown"
NO_TEST_BY_F = (
    "Results by F are given without a test. F depends on which classes come first, so two sources "
    "that confuse the same classes look alike by F even if order has no effect on either."
)


def first_stage_only(findings: Findings) -> list[str]:
    """Return the paragraph for a section whose statistics leave out later stages, if any."""
    names = listing([each.name for each in findings.confirmations])
    why = "Later stages hold only favoured orders, and would feign agreement."
    return [f"Of {names}, only stage 1 counts here. {why}"] * bool(names)


def or_unknown(value: float | None, decimals: int = 2) -> str:
    return UNKNOWN if value is None else number(value, decimals)


def marked_p(test: Statistic | Point) -> str:
    return p_value(test.p_corrected) + " †" * test.is_least


def least_p(tests: Iterable[Statistic | Point]) -> list[str]:
    """Return the paragraph that explains the mark of `marked_p`, if any of the tests has it."""
    if not (least := [each.p_value for each in tests if each.is_least]):
        return []
    return [
        f"† Before correction this p is {LEAST} ({p_value(least[0])}): no swap of the class names "
        "did as well. It would be the same however much better the agreement was."
    ]
