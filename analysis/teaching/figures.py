"""The figures of teaching simulations and teaching studies."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis import drawing
from analysis.stats import contrasts
from experiments.teachers import TEACHERS

from .curves import CASES, LEARNER_MODELS
from .results import Person


def error_curves(curves: pd.DataFrame) -> Figure:
    """The paper's Figure 5, with a panel for each kind of learner."""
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
            _plot(axes, style, str(teacher), line["size"], line.expected_error, line.standard_error)
        axes.set_title(f"{model.capitalize()} learner, {case} hypotheses", fontsize=9)
        axes.set_ylabel("" if column else f"{space.capitalize()} space\nExpected test error")
    grid[0, 0].set_ylim(bottom=0)
    count = curves.learners.iloc[0]
    bars = "bars are ±1 standard error" if count > 1 else "too few for error bars"
    figure.supxlabel(f"Teaching examples ({count} simulated learners; {bars})", fontsize=10)
    _legend(figure, grid[0, 0])
    return figure


def review_behaviour(people: Sequence[Person], example_count: int, title: str = "") -> Figure:
    """When people reviewed, what they reviewed, and how those who reviewed more did."""
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    when, which, gain = figure.subplots(1, 3)
    numbers = np.arange(1, example_count + 1)
    arms = sorted({person.arm for person in people if person.arm.review})
    for style, arm in enumerate(arms, start=1):
        members = [person for person in people if person.arm == arm]
        sets, shift = (
            [person.teaching_set for person in members],
            0.5 * (style / (len(arms) + 1) - 0.5),
        )
        for axes, part in ((when, "after_example"), (which, "example")):
            counts = [
                [sum(getattr(r, part) == n for r in p.reviews) for p in members] for n in numbers
            ]
            means = [contrasts.estimate({contrasts.Group(each, sets): 1}) for each in counts]
            margins = [np.nan if each.high is None else each.high - each.value for each in means]
            _plot(axes, style, str(arm), numbers + shift, [each.value for each in means], margins)
        scored = [(len(p.reviews), a) for p in members if (a := p.measures["accuracy"]) is not None]
        gain.plot(*np.reshape(scored, (-1, 2)).T, linestyle="", alpha=0.6, **drawing.style(style))
    when.set(xlabel="After example", ylabel="Reviews per person (95% interval)", ylim=(0, None))
    which.set(xlabel="Example reviewed", ylabel="Reviews per person (95% interval)", ylim=(0, None))
    gain.set(xlabel="A person's reviews", ylabel="Their test accuracy (%)", ylim=(-3, 103))
    _tidy(gain)
    _legend(figure, when, title)
    return figure


def _plot(axes: Axes, style: int, label: str, x: object, y: object, margins: object) -> None:
    xs, ys, bars = (np.asarray(each, float) for each in (x, y, margins))
    lines = {"linewidth": 1.1, "elinewidth": 0.8, "capsize": 1.5, **drawing.style(style)}
    axes.errorbar(xs, ys, bars, label=label, **lines)
    _tidy(axes)


def _tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def _legend(figure: Figure, axes: Axes, title: str = "") -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=6, frameon=False, title=title)
