"""These figures show which order is best for people."""

from matplotlib.figure import Figure

from analysis import plotting
from analysis.reports.curriculum.best_order import percent
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.inputs import SEARCH_SCORES
from analysis.reports.curriculum.sources import Source

from .lines import CHANCE
from .scores import MAX_VECTOR_DOTS

MAX_PANELS, MAX_ROWS = 3, 20
LABEL_WIDTH = 30


def estimates(findings: Findings) -> Figure | None:
    """Draw the leading orders of the first few groups of people."""
    if not (panels := list(findings.orders.items())[:MAX_PANELS]):
        return None
    heights = []
    for _, each in panels:
        line_count = 1 + (len(each.fit.curricula[0]) > LABEL_WIDTH)
        heights.append(0.6 + 0.13 * line_count * min(len(each.fit.curricula), MAX_ROWS))
    figure, colour = plotting.column_figure(sum(heights)), plotting.COLOURS[1]
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (source, each) in zip(grid, panels, strict=True):
        rows, winner = each.best_first[:MAX_ROWS], source.search and source.search.winner
        names = [each.fit.curricula[row] for row in rows]
        for height, row in enumerate(rows):
            axes.hlines(height, *(100 * end for end in each.interval(row)), colour)
        axes.plot(100 * each.fit.effects[rows], range(len(rows)), "o", color=colour, markersize=3)
        axes.axvline(0, color=plotting.GREY, linewidth=0.5)
        plotting.label_rows(axes, names, LABEL_WIDTH)
        for label, name in zip(axes.get_yticklabels(), names, strict=True):
            label.set_fontweight("bold" if name == winner else "normal")
        chances = axes.secondary_yaxis("right")
        chances.set_yticks(range(len(rows)), map(percent, each.chances_of_best[rows]))
        chances.set_ylabel("Chance of being best")
        chances.tick_params(length=0)
        chances.spines[:].set_visible(False)
        shown = f"{len(rows)} of {len(each.fit.curricula):,} orders"
        title = plotting.wrap_label(f"{source.name}: {shown}", 36)
        axes.set(title=title, xlabel="Points above the average order")
    return figure


def confirmation(findings: Findings) -> Figure | None:
    panels = [(s, each) for s, each in findings.confirmations.items() if each.comparison]
    if not (panels := panels[:MAX_PANELS]):
        return None
    figure, rng = plotting.column_figure(1.4 * len(panels)), findings.draws.stream("jitter")
    grid = figure.subplots(len(panels), squeeze=False)[:, 0]
    for axes, (source, result) in zip(grid, panels, strict=True):
        for row, arm in enumerate((result.winner, result.control)):
            heights = row + rng.uniform(-0.25, 0.25, len(arm.scores))
            axes.scatter(
                100 * arm.scores,
                heights,
                s=8,
                color=plotting.COLOURS[1 - row],
                alpha=0.6,
                linewidths=0,
                rasterized=len(heights) > MAX_VECTOR_DOTS,
            )
            axes.vlines(100 * arm.scores.mean(), row - 0.38, row + 0.38, "black")
        axes.axvline(100 * _chance(source), **CHANCE)
        plotting.label_rows(axes, ["Winner", "Control"])
        score = SEARCH_SCORES[source.search_score]
        axes.set(
            title=plotting.wrap_label(source.name, 44), xlabel=f"{score[0].upper()}{score[1:]}, %"
        )
    return figure


def _chance(source: Source) -> float:
    assert source.chance
    by_task = source.chance.by_task[:, 0]
    # A first task of one class has no test.
    return source.chance.alpha if source.search_score == "alpha" else by_task[by_task < 1].mean()
