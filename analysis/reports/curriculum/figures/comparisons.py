"""These figures compare sources, or groups of people, with each other."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis import plotting
from analysis.reports.curriculum.agreement import Agreement
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.recall import TESTED_KS, Recalls
from analysis.reports.curriculum.sources import Source
from analysis.stats.effectiveness import MEASURES
from analysis.stats.rankings import MIN_CURRICULA

MAX_ROWS = 30
MEASURE_STYLES = {"f": plotting.style(1), "alpha": plotting.style(3)}
KIND_NAMES = {"people": "people", "learner": "learners", "designer": "designers"}


def recall(findings: Findings) -> Figure | None:
    """Draw Recall@K against K, as in the paper's Figure 4."""
    if not (panels := _shown_recalls(findings)):
        return None
    designers = list(dict.fromkeys(designer for each in panels for designer in each.points))
    designers = [each for each in designers if not each.is_ablation] or designers
    references = list(dict.fromkeys(each.reference_name for each in panels))
    figure = plotting.column_figure(0.5 + 1.4 * len(references) + 0.07 * len(designers))
    grid = figure.subplots(len(references), 2, sharex=True, sharey=True, squeeze=False)
    styles = {each: plotting.style(number) for number, each in enumerate(designers, start=1)}
    for axes in grid.ravel():
        axes.set_visible(False)
    for each in panels:
        axes = grid[references.index(each.reference_name), list(MEASURES).index(each.measure)]
        axes.plot(list(each.chance), list(each.chance.values()), "--", color=plotting.GREY)
        for designer in (d for d in styles if d in each.points):
            values = {k: point.recall for k, point in each.points[designer].items()}
            axes.plot(list(values), list(values.values()), markevery=5, **styles[designer])
        axes.set(title=_recall_title(each), ylim=(-0.03, 1.03), visible=True)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    figure.supylabel("Recall@K")
    figure.supxlabel("K")
    chance = {"Chance": {"color": plotting.GREY, "linestyle": "--"}}
    plotting.legend(figure, {each.name: style for each, style in styles.items()} | chance)
    return figure


def ablations(findings: Findings) -> Figure | None:
    """Draw the ablations' Recall as in the paper's Figure 5, against learners if there are any."""
    shown = _shown_recalls(findings)
    panels = [e for e in shown if e.reference_name == shown[0].reference_name and len(e.points) > 1]
    if not panels:
        return None
    figure = plotting.column_figure(0.3 + sum(0.6 + 0.17 * len(each.points) for each in panels))
    grid = figure.subplots(len(panels), len(TESTED_KS), sharex=True, sharey="row", squeeze=False)
    for row, each in zip(grid, panels, strict=True):
        for axes, k in zip(row, TESTED_KS, strict=True):
            values = {
                n: points[k].recall for n, points in enumerate(each.points.values()) if k in points
            }
            rows, recalls, colour = list(values), list(values.values()), plotting.COLOURS[1]
            axes.hlines(rows, 0, recalls, colour)
            axes.plot(recalls, rows, "o", color=colour, markersize=3)
            axes.axvline(each.chance.get(k, np.nan), color=plotting.GREY, linestyle="--")
            axes.set(xlim=(-0.08, 1.08), xticks=[0, 1], title=f"K = {k}")
        row[1].set_xlabel(f"Recall@K: {_recall_title(each)}")
        names = [designer.name.removeprefix("designer-") for designer in each.points]
        plotting.label_rows(row[0], names)
    return figure


def agreement(findings: Findings) -> Figure | None:
    """Draw ρ and H for each pair of sources. Secondary pairs are left to the table."""
    pairs: dict[str, list[Agreement]] = defaultdict(list)
    for each in findings.agreements:
        if each.is_meaningful and not each.is_secondary:
            a, b = (plotting.wrap_label(source.name, 18) for source in (each.a, each.b))
            pairs[f"{a} –\n{b}"].append(each)
    if not (shown := dict(list(pairs.items())[:MAX_ROWS])):
        return None
    figure = plotting.column_figure(0.9 + 0.28 * len(shown))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, name, quantile in zip(panels, ("spearman", "discrepancy"), (0.95, 0.05), strict=True):
        for shift, (measure, style) in zip((-0.17, 0.17), MEASURE_STYLES.items(), strict=True):
            rows = [
                (row + shift, s.value, *(s.interval or [None] * 2), s.chance(quantile))
                for row, both in enumerate(shown.values())
                for s in (each.statistics[name] for each in both if each.measure == measure)
            ]
            heights, values, lows, highs, thresholds = np.array(rows, float).reshape(-1, 5).T
            if measure == "alpha":
                axes.plot(thresholds, heights, "|", color="black", markersize=4)
            axes.hlines(heights, lows, highs, style["color"])
            axes.plot(values, heights, linestyle="", **style | {"markersize": 3})
    panels[0].axvline(0, color=plotting.GREY, linewidth=0.5)
    panels[0].set(xlabel="Spearman's ρ", xlim=(-1.08, 1.08), xticks=[-1, 0, 1])
    panels[1].set(xlabel="Discrepancy H", xlim=(-0.04, 1.04), xticks=[0, 0.5, 1])
    panels[0].set_yticks(range(len(shown)), list(shown))
    panels[0].set_ylim(len(shown) - 0.5, -0.5)
    limit = {"5% limit of chance": {"color": "black", "marker": "|", "linestyle": ""}}
    plotting.legend(figure, _measure_styles() | limit)
    return figure


def discrepancy(findings: Findings) -> Figure | None:
    """Draw the mean H for each kind of pair, as in the paper's Figure 6."""

    def kind(source: Source) -> str:
        return source.name if source.kind == "people" else KIND_NAMES[source.kind]

    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for each in findings.agreements:
        if each.is_meaningful and not each.is_secondary:
            name = f"{kind(each.a)} – {kind(each.b)}"
            values[name][each.measure].append(each.statistics["discrepancy"].value)
    for (source, measure), statistics in findings.random.items():
        if values and source.kind != "designer":
            values[f"{kind(source)} – random"][measure].append(statistics["discrepancy"].mean())
    if not values:
        return None
    names = sorted(values, key=lambda name: (name.endswith("– random"), name))[:MAX_ROWS]
    figure = plotting.column_figure(0.8 + 0.28 * len(names))
    axes = figure.subplots()
    for shift, (measure, style) in zip((-0.19, 0.19), MEASURE_STYLES.items(), strict=True):
        rows = {
            row + shift: values[n][measure] for row, n in enumerate(names) if values[n][measure]
        }
        means = [np.mean(each) for each in rows.values()]
        axes.barh(list(rows), means, 0.34, color=style["color"], alpha=0.25)
        heights = [height for height, each in rows.items() for _ in each]
        axes.plot([v for each in rows.values() for v in each], heights, linestyle="", **style)
    axes.set(xlabel="Discrepancy H (0 is full agreement)", xlim=(0, 1))
    plotting.label_rows(axes, names)
    plotting.legend(figure, _measure_styles())
    return figure


def contrasts(findings: Findings) -> Figure | None:
    """Draw the contrasts in α. Pairs of curricula are drawn only if there is nothing else."""
    tested = [e for e in findings.contrasts if e.measure == "alpha" and e.estimate.low is not None]
    tested = [each for each in tested if each.family != "pair"] or tested
    labels = [f"{each.people.name}: {each.name}" for each in tested]
    if not (names := list(dict.fromkeys(labels))[:MAX_ROWS]):
        return None
    figure = plotting.column_figure(0.6 + 0.4 * len(names))
    axes = figure.subplots()
    for label, each in zip(labels, tested, strict=True):
        if label in names:
            height, style, estimate = names.index(label), MEASURE_STYLES["alpha"], each.estimate
            axes.hlines(height, estimate.low or 0, estimate.high or 0, style["color"])
            axes.plot(estimate.value, height, **style)
    axes.axvline(0, color=plotting.GREY, linewidth=0.5)
    axes.set_xlabel("Difference in α")
    plotting.label_rows(axes, names, width=26, lines=3)
    return figure


def _shown_recalls(findings: Findings) -> list[Recalls]:
    return [each for each in findings.recalls if each.curricula >= MIN_CURRICULA]


def _recall_title(recalls: Recalls) -> str:
    return f"{plotting.wrap_label(recalls.reference_name, 20)}, by {MEASURES[recalls.measure]}"


def _measure_styles() -> dict[str, dict[str, Any]]:
    return {f"By {MEASURES[m]}": style | {"linestyle": ""} for m, style in MEASURE_STYLES.items()}
