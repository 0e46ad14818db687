"""This module runs a plan's simulations, and gives the outcome as JSON, a table and a figure."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis import plotting
from analysis.stats.effectiveness import Floats
from analysis.stats.formatting import number

from . import curriculum, search_plans, search_results, teaching
from .assumptions import Assumptions
from .options import USUAL_SIMULATIONS
from .projections import ENOUGH_POWER, Projection, Results

SIMULATORS = {"curriculum": curriculum, "teaching": teaching}
SIMULATIONS_AT_ONCE = 100
# These effects are tried, in standard deviations between people.
GRID = np.geomspace(0.02, 4, 48)
HEADER = ["Design", "People", "In each", "Cost", "Effect", "Power", "Power, agreement"]
HEADER += ["Reliability", "Effect for 80% power"]


def simulate(
    assumed: Assumptions, on_progress: Callable[[int, int], None] = lambda *_: None
) -> Results:
    if assumed.search:
        return search_plans.simulate(assumed, on_progress)
    grid = (GRID * assumed.person_sd).clip(max=100)
    effects = np.unique([0, *assumed.effects, *assumed.yoked_effects, *grid])
    rng, rounds = np.random.default_rng(assumed.options.seed), []
    simulator = SIMULATORS[assumed.paradigm]
    round_count = -(-(assumed.options.simulations or USUAL_SIMULATIONS) // SIMULATIONS_AT_ONCE)
    for done in range(round_count):
        on_progress(done, round_count)
        rounds.append(list(simulator.simulate(assumed, effects, SIMULATIONS_AT_ONCE, rng)))
    on_progress(round_count, round_count)
    if not rounds[0]:
        raise ValueError("That is too few participants to put two on any curriculum.")

    rows, curves = [], []
    for alike in zip(*rounds, strict=True):
        first: Projection = alike[0]
        reported = assumed.yoked_effects if first.is_yoked else assumed.effects
        means = {
            name: np.mean([getattr(each, name) for each in alike], axis=0).clip(0, 1)
            for name in ("power", "power_agreement", "reliability")
            if getattr(first, name) is not None
        }
        design = {"design": first.design, "participants": first.participants}
        curves.append(design | {"power": means["power"].tolist()})
        rows += [
            design
            | {
                "per_condition": round(first.participants / first.conditions, 2),
                "cost_cents": assumed.cost_cents(first.participants),
                "effect": effect,
                **dict.fromkeys(("power", "power_agreement", "reliability")),
                **{name: round(float(v[index]), 4) for name, v in means.items()},
                "detectable_effect": _detectable(effects, means["power"]),
            }
            for effect, index in zip(reported, effects.searchsorted(reported), strict=True)
        ]
    return {
        "paradigm": assumed.paradigm,
        "assumptions": assumed.sentences,
        "rows": rows,
        "notes": [*simulator.notes(assumed), _general_note(round_count * SIMULATIONS_AT_ONCE)],
        "effects": effects.tolist(),
        "curves": curves,
    }


def tables(results: Results) -> dict[str, list[list[str]]]:
    """Return each table under its title."""
    if is_search(results):
        return search_results.tables(results)
    return {"Power, reliability and cost": table(results)}


def is_search(results: Results) -> bool:
    return "confirmations" in results


def table(results: Results) -> list[list[str]]:
    """Return the results as rows of text, with the header first and no empty columns."""

    def percent(share: float | None) -> str:
        return "–" if share is None else "> 99%" if share > 0.99 else f"{share:.0%}"

    rows = [
        [
            *(row["design"], f"{row['participants']:,}", f"{row['per_condition']:,g}"),
            *(number(row["cost_cents"] / 100), number(row["effect"], 1)),
            *(percent(row["power"]), percent(row["power_agreement"]), number(row["reliability"])),
            "none" if row["detectable_effect"] is None else number(row["detectable_effect"], 1),
        ]
        for row in results["rows"]
    ]
    columns = zip(HEADER, *rows, strict=True)
    return list(map(list, zip(*(c for c in columns if set(c[1:]) != {"–"}), strict=True)))


def as_csv(results: Results) -> str:
    return pd.DataFrame(results["rows"]).to_csv(index=False)


def encoded_figure(results: Results, format_name: str) -> bytes:
    with plotting.journal_style():
        draw = search_results.figure if is_search(results) else _figure
        return plotting.encode(draw(results), format_name)


def _figure(results: Results) -> Figure:
    sizes = list(dict.fromkeys(each["participants"] for each in results["curves"]))
    designs = list(dict.fromkeys(each["design"] for each in results["curves"]))
    drawn = plotting.column_figure(0.9 + 1.5 * len(sizes))
    grid = drawn.subplots(len(sizes), sharex=True, squeeze=False)[:, 0]
    styles = {name: plotting.style(index) for index, name in enumerate(designs, start=1)}
    for each in results["curves"]:
        axes = grid[sizes.index(each["participants"])]
        axes.plot(results["effects"], each["power"], markevery=0.15, **styles[each["design"]])
    widest = max(max(row["effect"], row["detectable_effect"] or 0, 1) for row in results["rows"])
    for axes, size in zip(grid, sizes, strict=True):
        axes.axhline(ENOUGH_POWER, color=plotting.GREY, linewidth=0.6, linestyle="--")
        axes.set(title=f"{size:,} participants (simulated)", ylabel="Power", ylim=(0, 1.03))
    grid[-1].set(xlabel="Effect (percentage points)", xlim=(0, 1.4 * widest))
    plotting.legend(drawn, styles)
    return drawn


def _detectable(effects: Floats, power: Floats) -> float | None:
    rising = np.maximum.accumulate(power)
    if rising[-1] < ENOUGH_POWER:
        return None
    return round(float(np.interp(ENOUGH_POWER, rising, effects)), 2)


def _general_note(simulations: int) -> str:
    return (
        "Reliability is the correlation between the conditions' means in two such studies. Tests "
        "are at 5%. Accuracies are taken to be normal, which is unsafe near 100% or near chance. "
        f"Each power is from {simulations:,} simulated studies, so is good to about "
        f"±{100 / simulations**0.5:.0f} points."
    )
