"""This module draws the figures that compare the conditions, inside `plotting.journal_style`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from analysis import plotting
from analysis.stats import contrasts
from analysis.stats.contrasts import Estimate
from analysis.stats.effectiveness import Floats
from experiments.paradigms.teaching.arms import AIDS, Arm

from . import learning, tables
from .findings import Findings
from .people import Person, by_arm, group
from .results import teacher_of

# A journal's double column is 183 mm wide.
WIDTH_IN = 7.2
MAX_VECTOR_POINTS = 2000
MAX_LINES_IN_PANEL = 6
PERCENT_LIMITS = (-3, 103)
Style = dict[str, Any]
GUESSING: Style = {"color": plotting.GREY, "linestyle": ":"}


def conditions(found: Findings) -> Figure:
    """Draw the main outcome with its people, and under it any other tests."""
    others = [each for each in (tables.TAUGHT, tables.PRETEST) if each in found.scores[1:]]
    columns = [found.main, *others]
    figure = plotting.column_figure(1 + (0.24 + 0.1 * len(columns)) * len(found.arms))
    axes, styles = figure.subplots(), {}
    offsets = 0.26 * (np.arange(len(columns)) - len(others) / 2)
    row_of = {arm: row + offsets[0] for row, arm in enumerate(found.arms)}
    dots = np.array([(p.measures[found.main.measure], row_of[p.arm]) for p in found.people], float)
    dots[:, 1] += np.random.default_rng(0).uniform(-0.25, 0.25, len(dots)) / len(columns)
    is_many = len(dots) > MAX_VECTOR_POINTS
    axes.plot(*dots.T, ".", color="#b0b0b0", ms=3.5, mew=0, rasterized=is_many)
    for number, (column, offset) in enumerate(zip(columns, offsets, strict=True), start=1):
        values, lows, highs = _ends([found.outcomes[column].mean(arm) for arm in found.arms], 100)
        style = plotting.style(0 if column == tables.PRETEST else number)
        style["linestyle"] = ""
        bars = np.array([values - lows, highs - values])
        axes.errorbar(values, np.arange(len(found.arms)) + offset, xerr=bars, **style)
        styles[column.title.removesuffix(" (%)")] = style
    if (chance := _chance_of_main(found)) is not None:
        styles["Guessing"] = GUESSING
        axes.axvline(chance, **GUESSING)
    plotting.label_rows(axes, [str(arm).replace("+", " + ") for arm in found.arms], lines=3)
    axes.set(xlabel=f"{'Right' if found.has_test else 'Wrong'} (%)", xlim=PERCENT_LIMITS)
    plotting.legend(figure, styles)
    return figure


def learning_curves(found: Findings) -> Figure:
    figure, panels = _panels(found.arms, "Teaching trial", "Right (%, with 95% band)")
    last_trial = max(points[-1].last_trial for points in found.curves.values())
    for axes, styles in panels:
        for arm, style in styles.items():
            if points := found.curves.get(arm):
                _draw_curve(axes, points, style)
        if found.chance_percent:
            axes.axhline(found.chance_percent, **GUESSING)
        if study_trials := min((each.study_trials for each in found.versions), default=0):
            axes.axvspan(0, study_trials + 0.5, color=plotting.GREY, alpha=0.12, linewidth=0)
        axes.set_xlim(0, 1.02 * last_trial + 0.5)
    return figure


def trials_to_criterion(found: Findings) -> Figure:
    labels = "Teaching trials taken", "Not yet at criterion (%, with 95% band)"
    figure, panels = _panels(found.arms, *labels, shown=list(found.attainments), marks=False)
    for axes, styles in panels:
        for arm, style in styles.items():
            curve, times = found.attainments[arm].curve, found.attainments[arm].times
            trials = np.r_[0, curve.trials]
            remaining, low, high = (
                100 * np.r_[1, line] for line in (curve.remaining, curve.low, curve.high)
            )
            axes.step(trials, remaining, where="post", **style)
            _band(axes, trials, low, high, style, step="post")
            censored = np.isin(trials, times.trials[~times.reached])
            axes.plot(trials[censored], remaining[censored], "|", color=style["color"], ms=6)
        axes.axhline(50, color=plotting.GREY, linestyle=":", linewidth=1)
    panels[0][0].set_xlim(left=0)
    return figure


def review_behaviour(found: Findings) -> Figure:
    """Draw when people reviewed, what they reviewed, and their score by number of reviews."""
    reviewers = by_arm(found.people, [arm for arm in found.arms if arm.review])
    figure = Figure(figsize=(WIDTH_IN, 2.4 + 0.09 * len(reviewers)), layout="constrained")
    when, which, gain = figure.subplots(1, 3)
    trial_count = max(len(each.lesson.correct) for own in reviewers.values() for each in own)
    # Short teaching is drawn example by example, as in the paper.
    width = 1 if trial_count <= learning.MAX_POINTS else learning.bin_width(trial_count)
    starts = np.arange(0, trial_count, width)
    middles = (starts + 1 + np.minimum(starts + width, trial_count)) / 2
    styles = {arm: style for arm, style in _styles(found.arms).items() if arm in reviewers}
    for number, (arm, members) in enumerate(reviewers.items(), start=1):
        shift = 0.5 * width * (number / (len(reviewers) + 1) - 0.5)
        for axes, part in ((when, "after_example"), (which, "example")):
            values, lows, highs = _ends(list(_review_rates(members, part, starts)))
            bars = np.array([values - lows, highs - values])
            axes.errorbar(middles + shift, values, bars, elinewidth=0.6, lw=1.1, **styles[arm])
        scores = [(len(each.reviews), each.measures[found.main.measure]) for each in members]
        gain.plot(*np.array(scores, float).T, alpha=0.6, **styles[arm] | {"linestyle": ""})
    label = f"Reviews per {'example' if width > 1 else 'person'} (95% interval)"
    when.set(xlabel="After example", ylabel=label, ylim=(0, None))
    which.set(xlabel="Example reviewed", ylabel=label, ylim=(0, None))
    gain.set(xlabel="A person's reviews", ylabel=found.main.title, ylim=PERCENT_LIMITS)
    if (chance := _chance_of_main(found)) is not None:
        gain.axhline(chance, **GUESSING)
    for axes in (when, which, gain):
        _tidy(axes, 5)
    _legend(figure, {str(arm): style for arm, style in styles.items()})
    return figure


def _chance_of_main(found: Findings) -> float | None:
    chance = found.chance_percent
    return chance if chance is None or found.has_test else 100 - chance


def _review_rates(members: Sequence[Person], part: str, starts: Any) -> Iterator[Estimate | None]:
    """Yield the reviews for each example of a bin, among the people who got as far as it."""
    rates = []
    for person in members:
        edges = np.r_[starts, np.inf]
        counts = np.histogram([getattr(each, part) - 1 for each in person.reviews], edges)[0]
        shown = np.diff(edges.clip(max=len(person.lesson.correct)))
        rates.append(
            [n / trials if trials else None for n, trials in zip(counts, shown, strict=True)]
        )
    for in_bin in zip(*rates, strict=True):
        yield contrasts.estimate({own: 1}) if (own := group(members, in_bin)) else None


def _draw_curve(axes: Axes, points: Sequence[learning.Point], style: Style) -> None:
    trials = np.array([(each.first_trial + each.last_trial) / 2 for each in points])
    values, lows, highs = _ends([each.percent_right for each in points], 100)
    observed = sum(2 * each.answering >= each.people for each in points)
    axes.plot(trials[:observed], values[:observed], **style)
    # The rest of the curve is more assumed than seen, and a band there would be falsely narrow.
    assumed = slice(max(observed - 1, 0), None)
    pale: Style = style | {"marker": "", "alpha": 0.4}
    axes.plot(trials[assumed], values[assumed], **pale)
    if len(points) == 1:
        axes.vlines(trials, lows, highs, color=style["color"])
    _band(axes, trials[:observed], lows[:observed], highs[:observed], style)


def _band(axes: Axes, x: Floats, low: Floats, high: Floats, style: Style, **how: Any) -> None:
    axes.fill_between(x, low, high, color=style["color"], alpha=0.11, linewidth=0, **how)


def _ends(estimates: Sequence[Estimate | None], most: float = np.inf) -> Floats:
    """Return the rows of values, low ends and high ends. Whatever is missing is not a number."""
    rows = [(each.value, each.low, each.high) if each else (None,) * 3 for each in estimates]
    return np.array(rows, float).T.clip(0, most)


def _panels(
    arms: Sequence[Arm],
    x_label: str,
    y_label: str,
    shown: Sequence[Arm] = (),
    *,
    marks: bool = True,
) -> tuple[Figure, list[tuple[Axes, dict[Arm, Style]]]]:
    """Give few conditions one panel. Give many a panel for each combination of aids."""
    shown, styles, is_split = shown or arms, _styles(arms), len(arms) > MAX_LINES_IN_PANEL
    # Markers are needed after all where there are more looks than colours.
    if not marks and len({styles[arm]["marker"] for arm in shown}) <= len(plotting.COLOURS):
        styles = {name: style | {"marker": ""} for name, style in styles.items()}
    contents: dict[str, dict[Arm, Style]] = {}
    for arm in shown:
        aids = " and ".join(aid for aid in AIDS if getattr(arm, aid)) or "no aids"
        contents.setdefault(f"With {aids}" if is_split else "", {})[arm] = styles[arm]
    row_count, column_count = -(-len(contents) // 2), min(len(contents), 2)
    figure = Figure(figsize=(WIDTH_IN, 0.6 + 2.1 * row_count), layout="constrained")
    panels: list[tuple[Axes, dict[Arm, Style]]] = []
    for number, (heading, own) in enumerate(contents.items(), start=1):
        first = panels[0][0] if panels else None
        axes = figure.add_subplot(row_count, column_count, number, sharex=first)
        axes.set(xlabel=x_label, ylabel=y_label, ylim=PERCENT_LIMITS)
        axes.set_title(heading)
        _tidy(axes, 8)
        panels.append((axes, own))
    named: dict[str, Style] = {}
    for arm in shown:
        named.setdefault(str(teacher_of(arm) if is_split else arm), styles[arm])
    _legend(figure, named)
    return figure, panels


def _styles(arms: Sequence[Arm]) -> dict[Arm, Style]:
    """A condition looks the same in every figure, and its yoked control is that look, dashed.

    Among many conditions the colour is the teacher's, and explanations fill the marker.
    """
    is_split = len(arms) > MAX_LINES_IN_PANEL
    looks = [Arm(arm.teacher) if is_split else arm.without("yoked") for arm in arms]
    distinct, styles = list(dict.fromkeys(looks)), {}
    for arm, look in zip(arms, looks, strict=True):
        style = plotting.style(distinct.index(look) + 1) | {"linestyle": "--" if arm.yoked else "-"}
        if arm.yoked:
            style["marker"] = "X"
        if is_split and arm.explanations:
            style["markerfacecolor"] = style["color"]
        styles[arm] = style
    return styles


def _legend(figure: Figure, styles: Mapping[str, Style]) -> None:
    handles = [Line2D([], [], **style) for style in styles.values()]
    columns = max(1, 120 // (max(map(len, styles)) + 9))
    place: Any = "outside upper center"
    figure.legend(handles, list(styles), loc=place, ncols=columns, frameon=False)


def _tidy(axes: Axes, tick_count: int) -> None:
    locator = MaxNLocator(tick_count, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
    axes.xaxis.set_major_locator(locator)
