"""This section gives the model's estimate of each order, for each group of people."""

from collections.abc import Iterator
from typing import Any

from analysis.reports.curriculum import best_order, orders
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.inputs import SEARCH_SCORES
from analysis.reports.curriculum.orders import Orders
from analysis.reports.page import MAX_ROWS, CurriculumCell, Section, Table
from analysis.stats.formatting import number, span
from experiments.paradigms.curriculum import curricula

SHOWN_WITH_PICTURES = 5
HEADER = ["Rank", "Order", "Estimate (%)", "Against the average order (95% interval)"]
HEADER += ["Chance of being best", "Raw mean (%)", "People"]


def estimates(findings: Findings) -> Iterator[Section]:
    if not findings.orders:
        return
    shown, trust = [], []
    for source, each in findings.orders.items():
        rows = [_row(each, rank, row) for rank, row in enumerate(each.best_first[:MAX_ROWS], 1)]
        total, by = len(each.fit.curricula), SEARCH_SCORES[source.search_score]
        leading = [
            [rank, CurriculumCell(curricula.parse(text)), *rest]
            for rank, text, *rest in rows[:SHOWN_WITH_PICTURES]
        ]
        shown.append(
            Table(f"{source.name}: the leading orders by {by}", HEADER, leading, "orders", 2)
        )
        if total > len(leading):
            which = f"all {total}" if total == len(rows) else f"the first {len(rows)} of {total:,}"
            shown.append(Table(f"{source.name}: {which} orders", HEADER, rows, "orders", 2, True))
        for machine, weight in each.fit.trust.items():
            cell = _points(weight.weight, *orders.interval(*weight))
            trust.append([source.name, machine, cell, best_order.borne_out(weight)])
    header = ["Source", "Ranking", "Points for one SD of it (95% interval)", "It was"]
    shown.append(Table("How far the people bore out each ranking", header, trust, "trust", 4))
    yield Section(
        "How good is each order?",
        list(_paragraphs(findings)),
        {
            "orders": "The leading orders against the average one, with 95% intervals, and each "
            "one's chance of being the best."
        },
        shown,
    )


def _paragraphs(findings: Findings) -> Iterator[str]:
    has_machines = bool(findings.source_set.by_kind("learner", "designer"))
    for people in findings.people:
        # Without machines, the report has opened with the likely best order.
        is_news = has_machines and not people.search
        said = best_order.of_model(findings, people, findings.name_of(people)) if is_news else []
        if said := [*said, *best_order.of_rankings(findings, people)]:
            yield " ".join(said)
    yield (
        "Orders share classes and positions, so each person tells us about many. A model uses that "
        "to estimate every order, even one that nobody had. It pulls a raw mean of few people "
        "towards what similar orders scored. Its intervals and chances hold as far as the model "
        "does, and are no test: some order comes first even when order makes no difference. "
        "One that is little known can have a higher chance of being best than one ranked above it."
    )
    for source, each in findings.orders.items():
        if not source.search:
            continue
        part = "search and the confirmation" if each.has_confirmation else "search"
        text = (
            f"The estimates for {source.name} rest on the {part}, and allow for drift between "
            "stages. The raw means do not, and those of the orders that lasted are flattered by "
            "the luck that kept them in."
        )
        if winner := source.search.winner:
            text += " For the winner's gain, quote the confirmation alone."
            if (leader := each.fit.curricula[each.best_first[0]]) != winner:
                text += (
                    f" The model now puts {leader} first. The winner stays {winner}, since it was "
                    "chosen on the scores of that time, and only it went into the confirmation."
                )
        yield text
    if any(each.fit.trust for each in findings.orders.values()):
        yield (
            "The study gave the model machines' rankings, and the model learnt from the people how "
            "much weight each deserves. The estimates contain those rankings, so no test of "
            "agreement uses them."
        )


def _row(each: Orders, rank: int, row: int) -> list[Any]:
    effect, people = each.fit.effects[row], each.counts[row]
    return [
        *(f"{rank:,}", each.fit.curricula[row], number(100 * each.scores[row], 1)),
        _points(effect, *each.interval(row)),
        best_order.percent(each.chances_of_best[row]),
        number(100 * each.raw_means[row], 1) if people else "–",
        f"{people:,}",
    ]


def _points(value: float, low: float, high: float) -> str:
    return f"{number(100 * value, 1)} ({span(100 * low, 100 * high, 1)})"
