"""A report's CSV files. A value that does not exist is an empty cell, and a note says why."""

import csv
import io
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats.effectiveness import MEASURES, Floats, f_score
from analysis.stats.rankings import LEAST_CURRICULA
from core.tables.cells import cell

from .agreement import STATISTICS, Agreement, Statistic
from .findings import Findings
from .sources import FATES, Source

Row = list[Any]
# F's columns have the plain names.
SUFFIXES = {"f": "", "alpha": "_alpha"}
AGREEMENT = [
    *("spearman", "p_value", "discrepancy", "p_corrected", "spearman_low", "spearman_high"),
    *("discrepancy_p_value", "discrepancy_p_corrected", "discrepancy_low", "discrepancy_high"),
    *("discrepancy_chance", "ceiling", "curricula", "note"),
]
RECALL = ["recall", "chance", "p_value", "p_corrected"]
RELIABILITY = ["reliability", "split_half", "curricula", "first_task_share", "note"]


def files(found: Findings) -> dict[str, bytes]:
    written = {}
    for name, (header, rows_of) in TABLES.items():
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerow(header)
        writer.writerows(map(_cell, row) for row in rows_of(found))
        written[f"{name}.csv"] = text.getvalue().encode()
    return written


def _cell(value: object) -> object:
    return None if isinstance(value, float) and math.isnan(value) else cell(value)


def _both(names: list[str]) -> list[str]:
    return [name + suffix for suffix in SUFFIXES.values() for name in names]


def _effectiveness(found: Findings) -> Iterator[Row]:
    for source in found.profiles:
        assert source.runs is not None
        columns = [*(source.scores[key] for key in ("alpha", "beta", "f")), source.runs.counts]
        for place in source.covered():
            values = [column[place].item() for column in columns]
            note = "α = 1 with β = −1 has no F." if math.isnan(values[2]) else ""
            yield [source.name, found.gathered.catalogue.texts[place], *values, note, source.head]


def f_by_task(source: Source) -> Floats:
    """(curricula, tasks): F as if each task were the last."""
    assert source.curves is not None
    return f_score(source.curves[..., 0], source.curves[:, :1, 1] - source.curves[..., 1])


def _curves(found: Findings) -> Iterator[Row]:
    catalogue = found.gathered.catalogue
    for source in found.profiles:
        assert source.curves is not None
        values = np.dstack([source.curves, f_by_task(source)])
        for place in source.covered():
            for task, row in enumerate(values[place, : catalogue.task_counts[place]].tolist(), 1):
                yield [source.name, catalogue.texts[place], task, *row]


def _agreement(found: Findings) -> Iterator[Row]:
    def cells(each: Agreement) -> Row:
        rho, h = (each.statistics.get(name, Statistic(math.nan)) for name in STATISTICS)
        return [
            *(rho.value, rho.p_value, h.value, rho.p_corrected, *(rho.interval or [None] * 2)),
            *(h.p_value, h.p_corrected, *(h.interval or [None] * 2), h.chance()),
            *(each.ceiling, each.shared, each.note),
        ]

    for by_f, by_alpha in zip(found.agreements[::2], found.agreements[1::2], strict=True):
        yield [by_f.a.name, by_f.b.name, *cells(by_f), *cells(by_alpha)]


def _random(found: Findings) -> Iterator[Row]:
    for (source, measure), statistics in found.random.items():
        for name, values in statistics.items():
            yield [source.name, measure, name, *summary(values)]


def summary(values: Floats) -> list[float]:
    """Their mean, and the range of the middle 95%."""
    return [float(values.mean()), *np.quantile(values, [0.025, 0.975]).tolist()]


def _recall(found: Findings, kind: str) -> Iterator[Row]:
    rows: dict[tuple[Any, ...], dict[str, Row]] = {}
    for recalls in found.recalls:
        if recalls.judges[0].kind == kind:
            whose = [recalls.judge_name] * (kind == "people")
            for designer, points in recalls.points.items():
                for k, point in points.items():
                    cells = [point.recall, recalls.chance[k], point.p_value, point.p_corrected]
                    rows.setdefault((*whose, designer.name, k), {})[recalls.measure] = cells
    for key, by_measure in rows.items():
        yield [*key, *(v for m in MEASURES for v in by_measure.get(m, [None] * len(RECALL)))]


def _reliability(found: Findings) -> Iterator[Row]:
    for source, profile in found.profiles.items():
        row: Row = [source.name]
        for measure in MEASURES:
            share = (profile.first_task[measure] or [None])[0]
            if each := profile.reliability[measure]:
                note = "Too few curricula to mean much." * (each.curricula < LEAST_CURRICULA)
                row += [each.value, each.split_half, each.curricula, share, note]
            else:
                row += [None, None, None, share, why_no_reliability(source, measure)]
        yield row


def why_no_reliability(source: Source, measure: str) -> str:
    is_tied = len(source.covered(measure)) > 1 and not source.ranks(measure)
    return "All curricula tie." if is_tied else "Too few curricula with two runs differ."


def _effects(found: Findings) -> Iterator[Row]:
    for source, profile in found.profiles.items():
        row: Row = [source.name, len(source.runs or ()), len(source.covered())]
        if spread := profile.spread:
            row += [profile.p_value, profile.p_corrected, spread.between_sd]
            yield [*row, *spread.between_sd_interval, spread.within_sd, ""]
        else:
            yield [*row, *[None] * 6, "It needs two curricula, and two runs on one of them."]


def _contrasts(found: Findings) -> Iterator[Row]:
    for each in found.contrasts:
        estimate = each.estimate
        yield [
            *(each.people.name, each.family, each.name, each.measure, *each.counts),
            *(estimate.value, estimate.low, estimate.high, each.hedges_g),
            *(estimate.p_value, estimate.p_corrected),
            "Too few people differ for a test." * (estimate.p_value is None),
        ]


def attrition(found: Findings, source: Source) -> Iterator[Row]:
    """For each of its curricula: how many began, and how many met each fate."""
    assert source.roster is not None
    places = np.flatnonzero(source.is_planned)
    fates = pd.crosstab(source.roster.place, source.roster.fate)
    counts = fates.reindex(index=places, columns=FATES[::-1], fill_value=0).to_numpy().tolist()
    for place, row in zip(places, counts, strict=True):
        yield [found.gathered.catalogue.texts[place], sum(row), *row]


def _attrition(found: Findings) -> Iterator[Row]:
    for source in found.profiles:
        if source.kind == "people" or len(source.runs or ()) < len(source.roster):  # type: ignore[arg-type]
            yield from ([source.name, *row] for row in attrition(found, source))


def _confusions(found: Findings) -> Iterator[Row]:
    for source in found.profiles:
        if source.confusions is not None:
            counts = (
                source.confusions.reset_index()
                .melt("true_class")
                .sort_values("true_class", kind="stable")
            )
            yield from ([source.name, *row] for row in counts.to_numpy().tolist())


def _columns(text: str) -> list[str]:
    return text.split(",")


TABLES: dict[str, tuple[list[str], Callable[[Findings], Iterator[Row]]]] = {
    "effectiveness": (_columns("source,curriculum,alpha,beta,f,runs,note,head"), _effectiveness),
    "curves": (_columns("source,curriculum,task,accuracy_seen,accuracy_first,f"), _curves),
    "agreement": (["source_a", "source_b", *_both(AGREEMENT)], _agreement),
    "agreement-with-excluded": (
        ["source_a", "source_b", *_both(AGREEMENT)],
        lambda found: _agreement(found.with_excluded) if found.with_excluded else iter(()),
    ),
    "against-random": (_columns("source,measure,statistic,mean,low,high"), _random),
    "recall": (["designer", "k", *_both(RECALL)], lambda found: _recall(found, "learner")),
    "recall-people": (["source", "designer", "k", *_both(RECALL)], lambda f: _recall(f, "people")),
    "reliability": (["source", *_both(RELIABILITY)], _reliability),
    "effects": (
        _columns("source,runs,curricula,p_value,p_corrected,sd,sd_low,sd_high,sd_within,note"),
        _effects,
    ),
    "contrasts": (
        _columns(
            "source,family,contrast,measure,n_a,n_b,difference,low,high,hedges_g,p_value,"
            "p_corrected,note"
        ),
        _contrasts,
    ),
    "attrition": (["source", "curriculum", "began", *FATES[::-1]], _attrition),
    "confusions": (_columns("source,true_class,response,count"), _confusions),
}
