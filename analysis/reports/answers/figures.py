"""This module draws people's answers beside a machine's. Draw inside `plotting.journal_style`."""

from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis import plotting

from .comparison import MIN_PEOPLE_PER_IMAGE, Comparison

MAX_DRAWN_CLASSES, MAX_NUMBERED_CLASSES = 30, 6
MAX_VECTOR_POINTS = 2000


def confusions(sides: Mapping[str, pd.DataFrame]) -> Figure | None:
    """Each side has the share of each true class's answers, and is drawn under its name."""
    names = list(next(iter(sides.values())).index)
    if (size := len(names)) > MAX_DRAWN_CLASSES:
        return None
    labels = [
        plotting.wrap_label(name, 12, 2 if size <= MAX_NUMBERED_CLASSES else 1) for name in names
    ]
    figure = plotting.column_figure(2.3)
    panels = figure.subplots(1, len(sides), sharey=True, squeeze=False)[0]
    colours = matplotlib.colormaps["Blues"].with_extremes(bad="#eeeeee")
    for axes, (title, shares) in zip(panels, sides.items(), strict=True):
        percents = 100 * shares.to_numpy()
        errors = np.where(np.eye(size, dtype=bool), np.nan, percents)
        # Each side has its own scale, since the pattern is compared and not the level.
        most = max(np.nan_to_num(errors).max(), 1)
        axes.pcolormesh(errors, cmap=colours, vmin=0, vmax=most)
        for (row, column), value in np.ndenumerate(percents):
            if size <= MAX_NUMBERED_CLASSES and not np.isnan(value):
                colour = "white" if errors[row, column] > 0.6 * most else "black"
                place = column + 0.5, row + 0.5
                axes.text(*place, f"{value:.0f}", ha="center", va="center", color=colour)
        font_size = min(7, 80 / size)
        axes.set_xticks(np.arange(size) + 0.5, labels, rotation=90, fontsize=font_size)
        axes.set_yticks(np.arange(size) + 0.5, labels, fontsize=font_size)
        scale = f", up to {most:.0f}%" if size > MAX_NUMBERED_CLASSES else " (%)"
        axes.set(title=title + scale, ylim=(size, 0), aspect="equal", xlabel="Answer")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    panels[0].set_ylabel("True class")
    return figure


def name_of_people(is_simulated: bool) -> str:
    return "Simulated\nparticipants" if is_simulated else "People"


def difficulty(compared: Comparison, who: str) -> Figure | None:
    images = compared.images[compared.images.people >= MIN_PEOPLE_PER_IMAGE]
    if images.empty:
        return None
    figure = plotting.column_figure(2.8)
    axes = figure.subplots()
    styles: dict[str, dict[str, Any]] = {}
    style: dict[str, Any]
    is_coloured = images.true_class.nunique() < len(plotting.COLOURS)
    groups = images.groupby("true_class", observed=True) if is_coloured else [("Image", images)]
    for number, (name, own) in enumerate(groups, start=1):
        styles[str(name)] = style = plotting.style(number) | {"linestyle": "", "markersize": 3}
        places = 100 * own.machine_probability, 100 * own.accuracy
        axes.plot(*places, alpha=0.7, mew=0.6, rasterized=len(images) > MAX_VECTOR_POINTS, **style)
    styles["Chance"] = {"color": plotting.GREY, "linestyle": ":"}
    axes.axhline(chance := 100 / len(compared.people_confusions), **styles["Chance"])
    axes.axvline(chance, **styles["Chance"])
    axes.set(xlabel="The machine's probability for the true class (%)", xlim=(-3, 103))
    axes.set(ylabel=f"{' '.join(who.split())} who were right (%)", ylim=(-3, 103))
    plotting.legend(figure, styles)
    return figure
