"""This module shows the plan of a search as tables and a figure."""

import pandas as pd
from matplotlib.figure import Figure

from analysis import plotting
from analysis.stats.formatting import number, span

from .projections import ENOUGH_POWER, Results

HEADER = ["Design", "People", "In search", "In confirmation", "Cost", "SD of orders"]
HEADER += ["Expected gain", "Gain, 8 times in 10", "Best gain", "Power"]
CONFIRMATION_HEADER = ["Gain to confirm with 80% power", "In each arm", "In both", "Cost"]
COUNTS = ("participants", "search_participants", "confirmation_participants")


def tables(results: Results) -> dict[str, list[list[str]]]:
    rows = [
        [
            *(row["design"], *(f"{row[name]:,}" for name in COUNTS)),
            *(number(row["cost_cents"] / 100), number(row["effect"], 1)),
            f"{number(row['gain'], 1)} ± {number(row['gain_standard_error'], 1)}",
            span(row["gain_10th_percentile"], row["gain_90th_percentile"], 1),
            number(row["best_gain"], 1),
            _power(row["power"], row["power_standard_error"]),
        ]
        for row in results["rows"]
    ]
    confirmations = [
        [
            *(f"{row['gain']} points", f"{row['per_arm']:,}", f"{2 * row['per_arm']:,}"),
            number(row["cost_cents"] / 100),
        ]
        for row in results["confirmations"]
    ]
    return {
        "Gain, power and cost": [HEADER, *rows],
        "What a confirmation costs": [CONFIRMATION_HEADER, *confirmations],
    }


def figure(results: Results) -> Figure:
    """Draw the main effect's rows, which come first."""
    rows = pd.DataFrame(results["rows"])
    rows = rows[rows.effect == rows.effect[0]]
    drawn = plotting.column_figure(3.6)
    gain_axes, power_axes = drawn.subplots(2, sharex=True)
    styles = {name: plotting.style(n) for n, name in enumerate(rows.design.unique(), start=1)}
    for name, style in styles.items():
        own = rows[rows.design == name]
        for axes, measure in ((gain_axes, "gain"), (power_axes, "power")):
            axes.errorbar(own.participants, own[measure], own[f"{measure}_standard_error"], **style)
    gain_axes.axhline(0, color=plotting.GREY, linewidth=0.6)
    gain_axes.set(title="Simulated, with standard errors", ylabel="Expected gain (points)")
    power_axes.axhline(ENOUGH_POWER, color=plotting.GREY, linewidth=0.6, linestyle="--")
    power_axes.set(xlabel="Participants in all", ylabel="Power of the confirmation", ylim=(0, 1.03))
    power_axes.set_xlim(0, 1.1 * rows.participants.max())
    plotting.legend(drawn, styles)
    return drawn


def _power(share: float, standard_error: float) -> str:
    return "> 99%" if share > 0.99 else f"{100 * share:.0f} ± {100 * standard_error:.1f}%"
