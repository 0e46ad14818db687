"""These figures show what each source learnt and forgot."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis import plotting
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.tables import f_by_task
from analysis.stats.effectiveness import Floats

# With more dots than this, they are stored as one bitmap to keep the file small.
MAX_VECTOR_DOTS = 2000
MAX_LABELLED_CLASSES, MAX_NUMBERED_CLASSES = 12, 6


def effectiveness(findings: Findings) -> Figure | None:
    """Draw α, β and F for each curriculum, as in the paper's Figure 2."""
    if not (sources := findings.described):
        return None
    figure, rng = plotting.column_figure(1.3 + 0.66 * len(sources)), findings.draws.stream("jitter")
    scores = {
        key: np.concatenate([each.scores[key][each.covered()] for each in sources])
        for key in ("alpha", "beta", "f")
    }
    rows = np.repeat(np.arange(len(sources)), [len(each.covered()) for each in sources])
    heights, is_dense = rows + rng.uniform(-0.3, 0.3, len(rows)), len(rows) > MAX_VECTOR_DOTS
    dots: Any = {"s": 1 if is_dense else 6, "linewidths": 0, "alpha": 0.8, "rasterized": is_dense}
    titles = ["α: final accuracy", "β: accuracy lost on the first task", "F: effectiveness"]
    for axes, values, title in zip(figure.subplots(3), scores.values(), titles, strict=True):
        axes.scatter(
            values, heights, c=scores["f"], cmap=plotting.SCALE, plotnonfinite=True, **dots
        )
        axes.set_xlabel(title)
        plotting.label_rows(axes, [each.name for each in sources])
    return figure


def curves(findings: Findings) -> Figure | None:
    panels = {
        "Accuracy, all classes so far": lambda source: source.curves[..., 0],
        "Accuracy, first task's classes": lambda source: source.curves[..., 1],
    }
    return _by_task(findings, panels)


def f_by_tasks(findings: Findings) -> Figure | None:
    return _by_task(findings, {"F": f_by_task})


def confusions(findings: Findings) -> Figure | None:
    matrices = {
        each.name: each.confusions for each in findings.described if each.confusions is not None
    }
    if not matrices:
        return None
    widest = max(len(each) for each in matrices.values())
    columns = 2 if widest <= MAX_NUMBERED_CLASSES and len(matrices) > 1 else 1
    rows = math.ceil(len(matrices) / columns)
    figure = plotting.column_figure(0.3 + rows * 3.2 / columns)
    grid = figure.subplots(rows, columns, squeeze=False).ravel()
    for axes in grid[len(matrices) :]:
        axes.remove()
    for axes, (name, counts) in zip(grid, matrices.items(), strict=False):
        shares = 100 * counts.to_numpy() / counts.to_numpy().sum(axis=1, keepdims=True).clip(min=1)
        mesh = axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=100)
        axes.set(title=plotting.wrap_label(name, 26), ylim=(len(shares), 0), xticks=[], yticks=[])
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        if widest <= MAX_LABELLED_CLASSES:
            answers = [plotting.wrap_label(each, 12) for each in counts.columns]
            classes = [plotting.wrap_label(each, 12) for each in counts.index]
            axes.set_xticks(np.arange(len(answers)) + 0.5, answers, rotation=90)
            axes.set_yticks(np.arange(len(classes)) + 0.5, classes)
            for (row, column), share in np.ndenumerate(shares):
                ink = "white" if share > 60 else "black"
                centre = column + 0.5, row + 0.5
                axes.text(
                    *centre, f"{share:.0f}", color=ink, ha="center", va="center", in_layout=False
                )
        else:
            figure.colorbar(mesh)
    figure.supxlabel("Answer (% of the row)")
    figure.supylabel("True class")
    return figure


def _by_task(findings: Findings, panels: dict[str, Callable[[Any], Floats]]) -> Figure | None:
    """Draw each source's mean over its curricula after each task, with their range."""
    if not (sources := findings.described):
        return None
    figure = plotting.column_figure(0.5 + 1.55 * len(panels) + 0.07 * len(sources))
    grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    styles = {each.name: plotting.style(number) for number, each in enumerate(sources)}
    shifts = 0.4 * ((np.arange(len(sources)) + 0.5) / len(sources) - 0.5)
    for axes, (title, values_of) in zip(grid, panels.items(), strict=True):
        for source, shift in zip(sources, shifts, strict=True):
            values, style = values_of(source), styles[source.name]
            tasks = np.flatnonzero(~np.isnan(values).all(axis=0))
            values, xs = values[:, tasks], tasks + 1 + shift
            ends = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
            axes.vlines(xs, *ends, style["color"], linewidth=0.6)
            axes.plot(xs, np.nanmean(values, axis=0), **style)
        axes.set(ylabel=title, ylim=(0, None if title == "F" else 1.03))
    grid[-1].set_xlabel("Tasks learnt")
    grid[-1].xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
    plotting.legend(figure, styles)
    return figure
