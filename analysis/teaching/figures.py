import itertools

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis import plotting
from experiments.teachers import TEACHERS

from .curves import CASES, LEARNER_MODELS


def error_curves(curves: pd.DataFrame) -> Figure:
    """Draw the paper's Figure 5, with a panel for each kind of learner."""
    spaces = list(curves.hypothesis_space.unique())
    columns = list(itertools.product(LEARNER_MODELS, CASES))
    figure = Figure(figsize=(10, 1 + 2.5 * len(spaces)), layout="constrained")
    grid = figure.subplots(len(spaces), len(columns), sharex=True, sharey=True, squeeze=False)
    panels = curves.groupby(["hypothesis_space", "learner_model", "hypotheses"])
    for (row, space), (column, (model, case)) in itertools.product(
        enumerate(spaces), enumerate(columns)
    ):
        axes = grid[row, column]
        for teacher, line in panels.get_group((space, model, case)).groupby("teacher", sort=False):
            style = list(TEACHERS).index(str(teacher))
            plot_with_bars(
                axes, style, str(teacher), line["size"], line.expected_error, line.standard_error
            )
        axes.set_title(f"{model.capitalize()} learner, {case} hypotheses", fontsize=9)
        axes.set_ylabel("" if column else f"{space.capitalize()} space\nExpected test error")
    grid[0, 0].set_ylim(bottom=0)
    count = curves.learners.iloc[0]
    bars = "bars are ±1 standard error" if count > 1 else "too few for error bars"
    figure.supxlabel(f"Teaching examples ({count} simulated learners; {bars})", fontsize=10)
    add_legend(figure, grid[0, 0])
    return figure


def plot_with_bars(
    axes: Axes, style: int, label: str, x: object, y: object, margins: object
) -> None:
    xs, ys, bars = (np.asarray(each, float) for each in (x, y, margins))
    lines = {"linewidth": 1.1, "elinewidth": 0.8, "capsize": 1.5, **plotting.style(style)}
    axes.errorbar(xs, ys, bars, label=label, **lines)
    tidy_axes(axes)


def tidy_axes(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def add_legend(figure: Figure, axes: Axes, title: str = "") -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=6, frameon=False, title=title)
