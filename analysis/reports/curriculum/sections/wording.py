"""Several sections share these words."""

from analysis.reports.curriculum.findings import Findings
from analysis.stats.formatting import listing, number

UNKNOWN = "unknown"


def first_stage_only(findings: Findings) -> list[str]:
    """Return the paragraph for a section whose statistics leave out later stages, if any."""
    names = listing([each.name for each in findings.confirmations])
    why = "Later stages hold only favoured orders, and would feign agreement."
    return [f"Of {names}, only stage 1 counts here. {why}"] * bool(names)


def or_unknown(value: float | None, decimals: int = 2) -> str:
    return UNKNOWN if value is None else number(value, decimals)
