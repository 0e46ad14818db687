"""In a report's tables, a value that does not exist is missing, and a note says why."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats.effectiveness import MEASURES, Floats, f_score
from analysis.stats.rankings import MIN_CURRICULA

from . import orders, profiles, stage_counts
from .agreement import STATISTICS, Agreement, Statistic
from .findings import Findings
from .sources import OUTCOMES, Source

Row = list[Any]
# The columns for F have no suffix.
SUFFIXES = {"f": "", "alpha": "_alpha"}
AGREEMENT = [
    *("spearman", "p_value", "discrepancy", "p_corrected", "spearman_low", "spearman_high"),
    *("discrepancy_p_value", "discrepancy_p_corrected", "discrepancy_low", "discrepancy_high"),
    *("discrepancy_chance", "ceiling", "curricula", "note"),
]
VERDICT = [
    *("verdict", "ceiling_low_alpha", "ceiling_high_alpha", "p_is_least_alpha"),
    *("people_to_decide", "chance_to_decide"),
]
RECALL = ["recall", "chance", "p_value", "p_corrected"]
RELIABILITY = ["reliability", "split_half", "curricula", "first_task_share", "note"]
CONFIRMATION = [
    *("source", "status", "winner", "control", "score", "places", "n_winner", "n_control"),
    *("mean_winner", "mean_control", "difference", "low", "high", "p_value", "standard_error"),
    *("degrees_of_freedom", "note"),
]
CONFIRMATION_NOTES = {
    "searching": "The search has no winner.",
    "confirming": "No effect is given until the confirmation is full.",
    "stopped_early": "The study was closed early, so this is not the planned test.",
}
RAW_MEANS = "Raw means over all stages are biased. See orders.csv."
F_IS_NO_TEST = "By F, a small p is no evidence about order."
FIRST_STAGE = "Of a staged study, only stage 1 counts."


def frames(findings: Findings) -> dict[str, pd.DataFrame]:
    return {
        name: _frame(list(rows_of(findings)), header.split(","))
        for name, (header, rows_of) in TABLES.items()
    }


def _frame(rows: list[Row], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=columns)
    # A column with no value at all would have no type, and could not be compared with a number.
    return table.astype(dict.fromkeys(table.columns[table.isna().all() & bool(rows)], float))


def _both_measures(names: list[str]) -> str:
    return ",".join(name + suffix for suffix in SUFFIXES.values() for name in names)


def _with_scope(note: str, *sources: Source) -> str:
    return f"{note} {FIRST_STAGE}".strip() if any(each.search for each in sources) else note


def _with_warning(note: str, measure: str, p: float | None) -> str:
    return f"{note} {F_IS_NO_TEST}".strip() if measure == "f" and p is not None else note


def _orders(findings: Findings) -> Iterator[Row]:
    for source, each in findings.orders.items():
        for row in each.best_first.tolist():
            yield [
                *(source.name, each.fit.curricula[row], each.scores[row].item()),
                *(each.fit.effects[row].item(), *each.interval(row)),
                *(each.chances_of_best[row].item(), each.raw_means[row].item()),
                *(each.counts[row].item(), source.search_score),
            ]


def _trust(findings: Findings) -> Iterator[Row]:
    for source, each in findings.orders.items():
        for machine, trust in each.fit.trust.items():
            yield [source.name, machine, trust.weight, *orders.interval(*trust)]


def _confirmation(findings: Findings) -> Iterator[Row]:
    for source, result in findings.confirmations.items():
        search, arms = result.search, (result.winner, result.control)
        row: Row = [source.name, result.status, search.winner, search.control or "random"]
        row += [source.search_score, search.confirmation_size, *(len(arm.scores) for arm in arms)]
        if result.comparison:
            row += [*(float(arm.scores.mean()) for arm in arms), *result.comparison]
        untested = "Too few people differ for a test." * (result.verdict == "untested")
        blanks = [None] * (len(CONFIRMATION) - 1 - len(row))
        yield [*row, *blanks, CONFIRMATION_NOTES.get(result.status, untested)]


def stage_table(findings: Findings, source: Source) -> pd.DataFrame:
    is_over = findings.confirmations[source].comparison is not None
    return stage_counts.by_order(source, findings.source_set.catalogue, shows_confirmation=is_over)


def _stages(findings: Findings) -> Iterator[Row]:
    for source in findings.confirmations:
        for *row, kept in stage_table(findings, source).itertuples(index=False):
            yield [source.name, *row, None if math.isnan(kept) else int(kept)]


def _effectiveness(findings: Findings) -> Iterator[Row]:
    texts = findings.source_set.catalogue.texts
    for source in findings.described_with_references:
        assert source.runs is not None
        columns = [*(source.scores[key] for key in ("alpha", "beta", "f")), source.runs.counts]
        for index in source.covered():
            values = [column[index].item() for column in columns]
            note = "α = 1 with β = −1 has no F." if math.isnan(values[2]) else ""
            note = note or RAW_MEANS * bool(source.search)
            chance = source.chance and source.chance.alpha
            yield [source.name, texts[index], *values, note, source.head, source.scenario, chance]


def f_by_task(accuracies: Floats) -> Floats:
    """Return F as if each task were the last, from accuracies with the shape (…, tasks, 2)."""
    return f_score(accuracies[..., 0], accuracies[..., :1, 1] - accuracies[..., 1])


def _curves(findings: Findings) -> Iterator[Row]:
    catalogue = findings.source_set.catalogue
    for source in findings.described_with_references:
        assert source.curves is not None
        values = np.dstack([source.curves, f_by_task(source.curves)])
        for index in source.covered():
            for task, row in enumerate(values[index, : catalogue.task_counts[index]].tolist(), 1):
                yield [source.name, catalogue.texts[index], task, *row]


def _agreement(findings: Findings) -> Iterator[Row]:
    def cells(each: Agreement) -> Row:
        rho, h = (each.statistics.get(name, Statistic(math.nan)) for name in STATISTICS)
        note = _with_warning(each.note, each.measure, rho.p_value)
        return [
            *(rho.value, rho.p_value, h.value, rho.p_corrected, *(rho.interval or [None] * 2)),
            *(h.p_value, h.p_corrected, *(h.interval or [None] * 2), h.chance()),
            *(each.ceiling, each.shared, _with_scope(note, each.a, each.b)),
        ]

    verdicts = {(each.pair.a, each.pair.b): each for each in findings.verdicts}
    for by_f, by_alpha in zip(findings.agreements[::2], findings.agreements[1::2], strict=True):
        judged: Row = [None] * len(VERDICT)
        if verdict := verdicts.get((by_f.a, by_f.b)):
            judged = [verdict.said, *(by_alpha.ceiling_interval or [None] * 2)]
            judged += [by_alpha.rho.is_least, *(verdict.need or [None] * 2)]
        yield [by_f.a.name, by_f.b.name, *cells(by_f), *cells(by_alpha), *judged]


def _random(findings: Findings) -> Iterator[Row]:
    for (source, measure), statistics in findings.random.items():
        for name, values in statistics.items():
            yield [source.name, measure, name, *summary(values)]


def summary(values: Floats) -> list[float]:
    """Return the values' mean, and both ends of their middle 95%."""
    return [float(values.mean()), *np.quantile(values, [0.025, 0.975]).tolist()]


def _recall(kind: str, findings: Findings) -> Iterator[Row]:
    rows: dict[tuple[Any, ...], dict[str, Row]] = {}
    for recalls in findings.recalls:
        if recalls.references[0].kind == kind:
            group = [recalls.reference_name] * (kind == "people")
            for designer, points in recalls.points.items():
                for k, point in points.items():
                    cells = [point.recall, recalls.chance[k], point.p_value, point.p_corrected]
                    rows.setdefault((*group, designer.name, k), {})[recalls.measure] = cells
    for key, by_measure in rows.items():
        yield [*key, *(v for m in MEASURES for v in by_measure.get(m, [None] * len(RECALL)))]


def _reliability(findings: Findings) -> Iterator[Row]:
    for source, profile in findings.profiles.items():
        row: Row = [source.name]
        for measure in MEASURES:
            share = (profile.first_task[measure] or [None])[0]
            if each := profile.reliability[measure]:
                note = "Too few curricula to mean much." * (each.curricula < MIN_CURRICULA)
                row += [
                    each.value,
                    each.split_half,
                    each.curricula,
                    share,
                    _with_scope(note, source),
                ]
            else:
                note = _with_scope(why_no_reliability(source, measure), source)
                row += [None, None, None, share, note]
        yield row


def why_no_reliability(source: Source, measure: str) -> str:
    is_tied = len(source.covered(measure)) > 1 and not source.ranks(measure)
    return "All curricula tie." if is_tied else "Too few curricula with two runs differ."


def _effects(findings: Findings) -> Iterator[Row]:
    for source, profile in findings.profiles.items():
        row: Row = [source.name, *profiles.count_tested(source)]
        row += [profile.p_value, profile.p_corrected]
        note = "It needs two curricula, and two runs on one of them." * (profile.p_value is None)
        note = note or "The test is on stages 1 to 4, and the SDs on stage 1." * bool(source.search)
        if components := profile.components:
            row += [components.between_sd, *components.between_sd_interval]
            yield [*row, components.within_sd, note]
        else:
            yield [*row, *[None] * 4, note]


def _contrasts(findings: Findings) -> Iterator[Row]:
    for each in findings.contrasts:
        estimate = each.estimate
        note = "Too few people differ for a test." * (estimate.p_value is None)
        yield [
            *(each.people.name, each.family, each.name, each.measure, *each.counts),
            *(estimate.value, estimate.low, estimate.high, each.hedges_g),
            *(estimate.p_value, estimate.p_corrected),
            _with_scope(_with_warning(note, each.measure, estimate.p_value), each.people),
        ]


def attrition(findings: Findings, source: Source) -> Iterator[Row]:
    """Yield, for each curriculum, how many runs began and how many had each outcome."""
    assert source.roster is not None
    indices = np.flatnonzero(source.is_planned)
    outcomes = pd.crosstab(source.roster.curriculum_index, source.roster.outcome)
    counts = outcomes.reindex(index=indices, columns=OUTCOMES[::-1], fill_value=0)
    for index, row in zip(indices, counts.to_numpy().tolist(), strict=True):
        yield [findings.source_set.catalogue.texts[index], sum(row), *row]


def _attrition(findings: Findings) -> Iterator[Row]:
    for source in findings.profiles:
        if source.kind == "people" or len(source.runs or ()) < len(source.roster):  # type: ignore[arg-type]
            yield from ([source.name, *row] for row in attrition(findings, source))


def _confusions(findings: Findings) -> Iterator[Row]:
    for source in findings.profiles:
        if source.confusions is not None:
            counts = source.confusions.reset_index().melt("true_class")
            counts = counts.sort_values("true_class", kind="stable")
            yield from ([source.name, *row] for row in counts.to_numpy().tolist())


AGREEMENT_HEADER = f"source_a,source_b,{_both_measures(AGREEMENT)},{','.join(VERDICT)}"
TABLES: dict[str, tuple[str, Callable[[Findings], Iterator[Row]]]] = {
    "orders": (
        "source,curriculum,estimate,effect,effect_low,effect_high,chance_of_best,raw_mean,people,"
        "score",
        _orders,
    ),
    "trust": ("source,ranking,weight,low,high", _trust),
    "confirmation": (",".join(CONFIRMATION), _confirmation),
    "stages": (f"source,{','.join(stage_counts.COLUMNS)}", _stages),
    "effectiveness": (
        "source,curriculum,alpha,beta,f,runs,note,head,scenario,chance",
        _effectiveness,
    ),
    "curves": ("source,curriculum,task,accuracy_seen,accuracy_first,f", _curves),
    "agreement": (AGREEMENT_HEADER, _agreement),
    "agreement-with-excluded": (
        AGREEMENT_HEADER,
        lambda findings: _agreement(findings.with_excluded) if findings.with_excluded else iter(()),
    ),
    "against-random": ("source,measure,statistic,mean,low,high", _random),
    "recall": (f"designer,k,{_both_measures(RECALL)}", partial(_recall, "learner")),
    "recall-people": (f"source,designer,k,{_both_measures(RECALL)}", partial(_recall, "people")),
    "reliability": (f"source,{_both_measures(RELIABILITY)}", _reliability),
    "effects": (
        "source,runs,curricula,p_value,p_corrected,sd,sd_low,sd_high,sd_within,note",
        _effects,
    ),
    "contrasts": (
        "source,family,contrast,measure,n_a,n_b,difference,low,high,hedges_g,p_value,"
        "p_corrected,note",
        _contrasts,
    ),
    "attrition": (f"source,curriculum,began,{','.join(OUTCOMES[::-1])}", _attrition),
    "confusions": ("source,true_class,response,count", _confusions),
}
