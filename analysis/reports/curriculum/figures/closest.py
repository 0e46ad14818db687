"""This figure opens a report: people against the closest machine, and how close the others are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import plotting
from analysis.reports.curriculum import verdicts
from analysis.reports.curriculum.agreement import Agreement
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.verdicts import Verdict

from .lines import CHANCE, reference_styles
from .scores import MAX_VECTOR_DOTS

MAX_MACHINES = 10
SCATTER_HEIGHT_IN = 2.1
CEILING: dict[str, Any] = {
    "color": plotting.COLOURS[2],
    "marker": "|",
    "markersize": 8,
    "linestyle": "",
}


def closest(findings: Findings) -> Figure | None:
    by_group = (findings.verdicts_of(each, "learner", "designer") for each in findings.people)
    if not (found := next(filter(None, by_group), None)):
        return None
    first = verdicts.leading(found)
    shown = sorted(found, key=lambda each: (each is not first, -each.pair.rho.value))[:MAX_MACHINES]
    heights = [SCATTER_HEIGHT_IN, 0.55 + 0.13 * len(shown)]
    figure = plotting.column_figure(sum(heights))
    # Each panel has its own margins, since the machines' names need a wide one.
    top, bottom = figure.subfigures(2, squeeze=False, height_ratios=heights)[:, 0]
    _scatter(top.subplots(), findings, first.pair)
    _correlations(bottom.subplots(), shown)
    return figure


def _scatter(axes: Axes, findings: Findings, pair: Agreement) -> None:
    people, machine = pair.a, pair.b
    xs, ys = machine.scores["alpha"], 100 * people.scores["alpha"]
    label = f"Score from {machine.name}"
    lines = {}
    if machine.chance:
        xs, label = 100 * xs, f"Final accuracy of {machine.name}, %"
        axes.axvline(100 * machine.chance.alpha, **CHANCE)
        for source, style in reference_styles(findings).items():
            if source.scenario == machine.scenario:
                level = 100 * float(np.nanmean(source.scores["alpha"]))
                lines[source.name] = axes.axvline(level, **style)
    if people.chance:
        lines["chance"] = axes.axhline(100 * people.chance.alpha, **CHANCE)
    is_dense = pair.shared > MAX_VECTOR_DOTS
    colour = plotting.COLOURS[1]
    axes.scatter(xs, ys, 2 if is_dense else 10, colour, alpha=0.75, lw=0, rasterized=is_dense)
    axes.set_xlabel(plotting.wrap_label(label, 56))
    axes.set_ylabel(plotting.wrap_label(f"Final accuracy of {people.name}, %", 34))
    names = [plotting.wrap_label(name, 18) for name in lines]
    axes.legend(lines.values(), names, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)


def _correlations(axes: Axes, shown: Sequence[Verdict]) -> None:
    for row, pair in enumerate(each.pair for each in shown):
        colour = plotting.COLOURS[0 if row else 1]
        if pair.ceiling is not None and pair.ceiling_interval:
            axes.hlines(row, *pair.ceiling_interval, CEILING["color"], linewidth=6, alpha=0.2)
            axes.plot(pair.ceiling, row, **CEILING)
        if pair.rho.interval:
            axes.hlines(row, *pair.rho.interval, colour)
        axes.plot(pair.rho.value, row, "o", color=colour, markersize=3)
    axes.axvline(0, color=plotting.GREY, linewidth=0.5)
    axes.set(xlim=(-1.05, 1.05), xticks=[-1, -0.5, 0, 0.5, 1], xlabel="ρ, and its ceiling in green")
    plotting.label_rows(axes, [each.pair.b.name for each in shown], lines=1)
    said = axes.secondary_yaxis("right")
    said.set_yticks(range(len(shown)), [each.said for each in shown])
    said.tick_params(length=0)
    said.spines[:].set_visible(False)
