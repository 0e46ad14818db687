import itertools
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from analysis import plotting
from experiments.teachers import ADAPTIVE_TEACHERS, TEACHERS, schedules

from .curves import CASES
from .options import YOKED

WIDTH_IN = 10
ROW_HEIGHT_IN = 2.4
EXEMPLAR_HEIGHT_IN = 3.8
# More bars than this on one curve would hide the curves.
MAX_BARS = 10


def error_curves(curves: pd.DataFrame) -> Figure:
    """Draw the paper's Figure 5 for the learners who weigh hypotheses, and then the exemplar's."""
    is_exemplar = curves.learner_model == "exemplar"
    spaces = curves.hypothesis_space.nunique()
    parts = [
        (_draw_hypothesis_learners, curves[~is_exemplar], 0.6 + ROW_HEIGHT_IN * spaces),
        (_draw_exemplar_learner, curves[is_exemplar], EXEMPLAR_HEIGHT_IN),
    ]
    parts = [(draw, rows, height) for draw, rows, height in parts if len(rows)]
    heights = [height for _, _, height in parts]
    figure = Figure(figsize=(WIDTH_IN, 0.4 + sum(heights)), layout="constrained")
    places = figure.subfigures(len(parts), squeeze=False, height_ratios=heights, hspace=0.04)
    for (draw, rows, _), place in zip(parts, places[:, 0], strict=True):
        draw(place, rows)
    count = curves.learners.iloc[0]
    bars = "bars are ±1 standard error" if count > 1 else "too few for error bars"
    figure.supxlabel(f"Teaching examples ({count} simulated learners; {bars})", fontsize=10)
    return figure


def _draw_hypothesis_learners(figure: SubFigure, curves: pd.DataFrame) -> None:
    spaces = list(curves.hypothesis_space.unique())
    columns = list(itertools.product(curves.learner_model.unique(), CASES))
    grid = figure.subplots(len(spaces), len(columns), sharex=True, sharey=True, squeeze=False)
    panels = curves.groupby(["hypothesis_space", "learner_model", "hypotheses"])
    for (row, space), (column, (model, case)) in itertools.product(
        enumerate(spaces), enumerate(columns)
    ):
        axes = grid[row, column]
        _draw_panel(axes, panels.get_group((space, model, case)))
        axes.set_title(f"{model.capitalize()} learner, {case} hypotheses", fontsize=9)
        axes.set_ylabel("" if column else f"{space.capitalize()} space\nExpected test error")
    grid[0, 0].set_ylim(bottom=0)
    handles, labels = grid[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=6, frameon=False)


def _draw_exemplar_learner(figure: SubFigure, curves: pd.DataFrame) -> None:
    """Give each family of teachers a panel, with `random` in all of them to compare by."""
    is_set = curves.teacher.isin(list(TEACHERS))
    spaces = curves[is_set].groupby("hypothesis_space", sort=False)
    panels = {f"Sets from {space} spaces": rows for space, rows in spaces}
    first = curves[curves.hypothesis_space == curves.hypothesis_space.iloc[0]]
    is_schedule = first.teacher.map(schedules.is_schedule)
    is_adaptive = first.teacher.str.removesuffix(YOKED).isin(list(ADAPTIVE_TEACHERS))
    for title, is_shown in [("Schedules", is_schedule), ("Adaptive teachers", is_adaptive)]:
        if is_shown.any():
            panels[title] = first[is_shown | (first.teacher == "random")]
    row = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, rows) in zip(row, panels.items(), strict=True):
        _draw_panel(axes, rows)
        axes.set_title(f"Exemplar learner\n{title}", fontsize=9)
        axes.grid(axis="y", color="0.92")
        axes.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, -0.1),
            ncols=2,
            frameon=False,
            fontsize=7,
            columnspacing=0.8,
            handlelength=3.5,
            handletextpad=0.4,
        )
    row[0].set_ylabel("Class-balanced test error")


def _draw_panel(axes: Axes, curves: pd.DataFrame) -> None:
    shown = list(curves.teacher.unique())
    step = -(-curves["size"].max() // MAX_BARS)
    for teacher, line in curves.groupby("teacher", sort=False):
        axes.errorbar(
            line["size"],
            line.expected_error,
            line.standard_error,
            label=teacher,
            errorevery=(step - 1, step),
            markevery=(step - 1, step),
            linewidth=1.1,
            elinewidth=0.8,
            capsize=1.5,
            **_style(str(teacher), shown),
        )
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def _style(teacher: str, shown: list[str]) -> dict[str, Any]:
    """A yoked control is its teacher's line, dashed. Only `random` has the first style."""
    name = teacher.removesuffix(YOKED)
    families = [list(TEACHERS), ["random", *ADAPTIVE_TEACHERS], ["random", *shown]]
    number = next(family.index(name) for family in families if name in family)
    return {**plotting.style(number), "linestyle": "-" if name == teacher else "--"}
