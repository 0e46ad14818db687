"""These figures show what each source learnt and forgot."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis import plotting
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.tables import f_by_task
from analysis.stats.effectiveness import Floats

from .lines import CHANCE, reference_styles

# With more dots than this, they are stored as one bitmap to keep the file small.
MAX_VECTOR_DOTS = 2000
MAX_LABELLED_CLASSES, MAX_NUMBERED_CLASSES = 12, 6
TITLES = {
    "alpha": "α: final accuracy",
    "beta": "β: accuracy lost on the first task",
    "f": "F: effectiveness",
}


def final_accuracy(findings: Findings) -> Figure | None:
    """Draw α alone, to open a report that has no people."""
    if findings.people or not (figure := _by_curriculum(findings, ["alpha"])):
        return None
    # On a narrower axis, scores at the floor would look far apart.
    figure.axes[0].set_xlim(0, 1.01)
    return figure


def effectiveness(findings: Findings) -> Figure | None:
    """Draw α, β and F for each curriculum, as in the paper's Figure 2."""
    return _by_curriculum(findings, list(TITLES))


def curves(findings: Findings) -> Figure | None:
    panels = {
        "Accuracy, all classes so far": lambda accuracies: accuracies[..., 0],
        "Accuracy, first task's classes": lambda accuracies: accuracies[..., 1],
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
    figure.supxlabel(f"Answer (% of the row; chance is {100 / widest:.2g}%)")
    figure.supylabel("True class")
    return figure


def _by_curriculum(findings: Findings, keys: list[str]) -> Figure | None:
    """Draw a row of dots for each source. A line crosses the rows to which it applies."""
    learners = {each.scenario for each in findings.described if each.kind == "learner"}
    lines = {s: style for s, style in reference_styles(findings).items() if s.scenario in learners}
    if not (sources := [each for each in findings.described_with_references if each not in lines]):
        return None
    figure = plotting.column_figure(0.5 + len(keys) * (0.4 + 0.22 * len(sources)))
    scores = {key: np.concatenate([e.scores[key][e.covered()] for e in sources]) for key in TITLES}
    rows = np.repeat(np.arange(len(sources)), [len(each.covered()) for each in sources])
    heights = rows + findings.draws.stream("jitter").uniform(-0.3, 0.3, len(rows))
    is_dense = len(rows) > MAX_VECTOR_DOTS
    dots: Any = {"s": 1 if is_dense else 6, "linewidths": 0, "alpha": 0.8, "rasterized": is_dense}
    by_f = {"c": scores["f"], "cmap": plotting.SCALE, "plotnonfinite": True}
    dots |= by_f if "f" in keys else {"color": plotting.COLOURS[1]}
    grid = figure.subplots(len(keys), squeeze=False)[:, 0]
    for axes, key in zip(grid, keys, strict=True):
        axes.scatter(scores[key], heights, **dots)
        axes.set_xlabel(TITLES[key])
        plotting.label_rows(axes, [each.name for each in sources])
    # Each line goes down the rows in one piece, and has gaps at those to which it does not apply.
    edges = (np.arange(len(sources))[:, None] + [-0.5, 0.5]).ravel()
    chances = [each.chance.alpha if each.chance else np.nan for each in sources]
    grid[0].plot(np.repeat(chances, 2), edges, **CHANCE)
    for line, style in lines.items():
        applies = [(each.kind, each.scenario) == ("learner", line.scenario) for each in sources]
        levels = np.where(applies, np.nanmean(line.scores["alpha"]), np.nan)
        grid[0].plot(levels.repeat(2), edges, **style)
    plotting.legend(
        figure, {each.name: style for each, style in lines.items()} | {"chance": CHANCE}
    )
    return figure


def _by_task(findings: Findings, panels: dict[str, Callable[[Floats], Floats]]) -> Figure | None:
    """Draw each source's mean over its curricula after each task, with their range."""
    sources, lines = findings.described, reference_styles(findings)
    if not (everything := [*sources, *lines]):
        return None
    figure = plotting.column_figure(0.6 + 1.55 * len(panels) + 0.07 * len(everything))
    grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    styles = {each.name: plotting.style(number) for number, each in enumerate(sources)}
    shifts = 0.4 * ((np.arange(len(sources)) + 0.5) / max(len(sources), 1) - 0.5)
    chances = {
        e.chance.by_task.round(2).tobytes(): e.chance.by_task for e in everything if e.chance
    }
    for axes, (title, values_of) in zip(grid, panels.items(), strict=True):
        for chance in chances.values():
            axes.plot(np.arange(len(chance)) + 1, values_of(chance), **CHANCE)
        for source, style in lines.items():
            assert source.curves is not None
            means = pd.DataFrame(values_of(source.curves)).mean()
            axes.plot(means.index + 1, means, **style)
        for source, shift in zip(sources, shifts, strict=True):
            assert source.curves is not None
            values, style = values_of(source.curves), styles[source.name]
            tasks = np.flatnonzero(~np.isnan(values).all(axis=0))
            values, xs = values[:, tasks], tasks + 1 + shift
            ends = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
            axes.vlines(xs, *ends, style["color"], linewidth=0.6)
            axes.plot(xs, np.nanmean(values, axis=0), **style)
        axes.set(ylabel=title, ylim=(0, None if title == "F" else 1.03))
    grid[-1].set_xlabel("Tasks learnt")
    grid[-1].xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
    named_lines = {each.name: style for each, style in lines.items()}
    plotting.legend(figure, styles | named_lines | {"chance": CHANCE})
    return figure
