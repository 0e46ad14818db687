"""These sections show a staged study's confirmation, and the stages that led to it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis.reports.curriculum import best_order, tables
from analysis.reports.curriculum.confirmations import Confirmation
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.inputs import SEARCH_SCORES
from analysis.reports.curriculum.searches import CONFIRMATION
from analysis.reports.curriculum.sources import Source
from analysis.reports.page import CurriculumCell, Section, Table
from analysis.stats.formatting import number, p_value, span
from experiments.paradigms.curriculum import curricula

SEARCH_STAGES = range(1, CONFIRMATION)
# The table of the orders that were kept is open if it has no more rows than this.
MAX_OPEN_KEPT = 20


def confirmation(findings: Findings) -> Iterator[Section]:
    shown, bases = [], []
    for source, result in findings.confirmations.items():
        if not result.search.winner:
            continue
        if result.verdict != "untested":
            whose = f"For {source.name}: " * (len(findings.confirmations) > 1)
            bases.append(whose + best_order.basis(source, result))
        header = ["Arm", "Order", "Began", "Usable", "Mean (%)", "SD"]
        title = f"{source.name}, by {SEARCH_SCORES[source.search_score]}"
        shown.append(Table(title, header, list(_arm_rows(result)), "confirmation", 2))
        if result.status == "complete" and result.comparison:
            header = ["Winner − control, in points (95% interval)", "t", "df", "p"]
            title = f"{source.name}: Welch's test"
            shown.append(Table(title, header, [_test_row(result)], "confirmation"))
    if shown:
        yield Section(
            "The confirmation",
            [
                "The winner of a search looks better than it is, because luck helped it to win. So "
                "fresh people are randomised between the winner and a control over the same "
                "period, and only they give the effect and its test.",
                *bases,
            ],
            {
                "confirmation": "Each dot is a participant of the confirmation. A bar is the mean, "
                "and the dashed line is chance."
            },
            shown,
        )


def stages(findings: Findings) -> Iterator[Section]:
    shown = []
    for source in findings.confirmations:
        counts = tables.stage_table(findings, source)
        header = ["Stage", "Places", "Began", "Usable", "Mean (%)", "Orders in", "Tried", "Kept"]
        rows = list(_stage_rows(source, counts))
        shown.append(Table(f"{source.name}: the stages", header, rows, "stages"))
        header = ["Order", *(f"Stage {each}" for each in SEARCH_STAGES), "Outcome"]
        rows = list(_kept_rows(source, counts))
        title = f"{source.name}: the orders kept after stage 1, with their mean % (people)"
        shown.append(Table(title, header, rows, "stages", 1, len(rows) > MAX_OPEN_KEPT))
    if shown:
        yield Section(
            "The search, stage by stage",
            [
                "After each stage the model was fitted to the scores so far, and the orders with "
                "the highest estimates were kept. So an order can stay in with a low mean, or with "
                "nobody having had it. Later exclusions and erasures change the numbers here, and "
                "never a decision.",
                "A later stage may score higher because its orders are better, or because its "
                "people are different. Its mean is therefore no measure of what the search gained.",
            ],
            tables=shown,
        )


def _arm_rows(result: Confirmation) -> Iterator[list[Any]]:
    search = result.search
    for name, text, arm in (
        ("Winner", search.winner, result.winner),
        ("Control", search.control, result.control),
    ):
        order = CurriculumCell(curricula.parse(text)) if text else "A random one for each person"
        cells = ["not yet" if result.status == "confirming" else "–"] * 2
        if result.comparison:
            sd = number(100 * arm.scores.std(ddof=1), 1) if len(arm.scores) > 1 else "–"
            cells = [number(100 * arm.scores.mean(), 1), sd]
        yield [name, order, f"{arm.began:,}", f"{arm.usable:,}", *cells]


def _test_row(result: Confirmation) -> list[str]:
    assert result.comparison
    difference, low, high, p, error, dof = result.comparison
    if low is None or high is None or error is None or dof is None:
        return [f"{number(100 * difference, 1)} (no interval)", "–", "–", p_value(p)]
    effect = f"{number(100 * difference, 1)} ({span(100 * low, 100 * high, 1)})"
    return [effect, number(difference / error), number(dof, 1), p_value(p)]


def _stage_rows(source: Source, counts: pd.DataFrame) -> Iterator[list[str]]:
    assert source.search
    decided = source.search.stages
    for at, stage in enumerate(decided[: len(SEARCH_STAGES)], start=1):
        own, scores = (
            counts[counts.stage == at],
            source.finishers.score[source.finishers.stage == at],
        )
        yield [
            f"Stage {at}",
            "–" if stage.places is None else f"{stage.places:,}",
            *(f"{own[column].sum():,}" for column in ("began", "usable")),
            number(100 * scores.mean(), 1) if len(scores) else "–",
            *(f"{len(stage.still_in):,}", f"{(own.began > 0).sum():,}"),
            f"{len(decided[at].still_in):,}" if at < len(decided) else "–",
        ]


def _kept_rows(source: Source, counts: pd.DataFrame) -> Iterator[list[str]]:
    """Yield a row for each order that outlived the first stage, the longest lived first."""
    assert source.search
    decided = source.search.stages
    cells = {
        (at, text): "nobody" if pd.isna(mean) else f"{number(100 * mean, 1)} ({usable:,})"
        for at, text, mean, usable in counts[["stage", "curriculum", "mean", "usable"]].to_numpy()
        if at in SEARCH_STAGES
    }
    last_stages: dict[str, int] = {}
    for at in range(len(decided), 1, -1):
        last_stages |= {text: at for text in decided[at - 1].still_in if text not in last_stages}
    for text, last in last_stages.items():
        outcome = "dropped" if last < len(decided) else "still in"
        means = (cells.get((at, text), "") for at in SEARCH_STAGES)
        yield [text, *means, "winner" if last == CONFIRMATION else outcome]
