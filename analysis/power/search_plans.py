"""This module plans a search for the best curriculum, in stages and balanced, side by side.

Both designs face the same truths, have the same number of people, choose by the same model and
end with the same confirmation. They differ only in how the search's people are spread.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import stats

from analysis.stats.effectiveness import Floats
from analysis.stats.permutations import SIGNIFICANCE
from experiments.paradigms.curriculum import rankings
from experiments.paradigms.curriculum.search import rule
from experiments.paradigms.curriculum.settings import Settings

from . import searches
from .assumptions import Assumptions
from .projections import ENOUGH_POWER, Results
from .search_assumptions import SearchAssumptions

DESIGNS = ("staged", "balanced")
GAINS_TO_CONFIRM_POINTS = (3, 5, 8, 12)
SIMULATIONS_BETWEEN_REPORTS = 10


class Gains(NamedTuple):
    """These are true gains over the control, in points, in one simulated world."""

    staged: float
    balanced: float
    best: float


@dataclass(frozen=True)
class Confirmation:
    """The standard deviations are those of the two arms' scores, in points."""

    winner_sd: float
    control_sd: float

    def power(self, gains: Floats, people: int) -> Floats:
        """Return the chance that Welch's test calls the winner better, given each true gain.

        A formula has no simulation error, so a plan needs far fewer simulated searches.
        """
        sizes = np.array(list(rule.confirmation_places(people).values()))
        variances = np.array([self.winner_sd, self.control_sd]) ** 2 / sizes
        dof = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
        # Beyond these bounds the chance is 0 or 1, and scipy may not find it.
        shifts = (gains / variances.sum() ** 0.5).clip(-5, 30)
        return np.asarray(stats.nct.sf(stats.t.isf(SIGNIFICANCE / 2, dof), dof, shifts))

    def people_per_arm(self, gain: float) -> int:
        """Count up from the normal approximation, which is always slightly too small."""
        z = stats.norm.isf(SIGNIFICANCE / 2) + stats.norm.ppf(ENOUGH_POWER)
        people = max(int((z / gain) ** 2 * (self.winner_sd**2 + self.control_sd**2)), 2)
        while self.power(np.array(gain), 2 * people) < ENOUGH_POWER:
            people += 1
        return people


def simulate(assumed: Assumptions, on_progress: Callable[[int, int], None]) -> Results:
    search = assumed.search
    assert search
    rows: list[dict[str, Any]] = []
    cases = list(product(search.participants, assumed.effects))
    total = len(cases) * search.simulations
    for case, (people, effect) in enumerate(cases):
        gains = []
        for run in range(search.simulations):
            if run % SIMULATIONS_BETWEEN_REPORTS == 0:
                on_progress(case * search.simulations + run, total)
            # Every size and effect meets the same truths, which keeps their comparison steady.
            rng = np.random.default_rng([assumed.options.seed, run])
            gains.append(_search_once(assumed, search, people, effect, rng))
        rows += _rows(assumed, search, people, effect, pd.DataFrame(gains))
    on_progress(total, total)
    return {
        "paradigm": assumed.paradigm,
        "assumptions": assumed.sentences,
        "rows": rows,
        "confirmations": list(_confirmations(assumed, search)),
        "notes": list(_notes(search)),
    }


def _search_once(
    assumed: Assumptions, search: SearchAssumptions, people: int, effect: float, rng: Generator
) -> Gains:
    orders, options = search.curricula, assumed.options
    truth = searches.draw_effects(orders, options.residual_share, rng)
    effects = dict(zip(orders, (effect / 100 * truth).tolist(), strict=True))
    world = searches.World(effects, assumed.person_sd / 100)
    control = orders[rng.integers(len(orders))] if search.design.has_named_control else ""
    table = ""
    if search.design.has_rankings:
        errors = searches.draw_effects(orders, options.residual_share, rng)
        rho = options.machine_agreement
        scores = rho * truth + (1 - rho**2) ** 0.5 * errors
        table = pd.DataFrame({"curriculum": orders, "score": scores}).to_csv(index=False)
    confirming = search.confirmation_sizes[people]
    # The plan has checked these values, and the ranking is its own.
    settings = Settings.model_construct(
        allocation="staged",
        participants=people,
        confirmation_participants=confirming,
        control=control,
        machine_rankings=table,
        search_seed=int(rng.integers(2**32)),
    )
    staged = searches.run_staged(world, settings, rng).winner

    candidates = {name: each for name, each in effects.items() if name != control}
    others = searches.World(candidates, world.person_sd)
    spread = searches.run_balanced(others, people - confirming, rng)
    balanced = searches.best_by_model(others, spread, rankings.read(table))
    found = effects[staged], effects[balanced], others.best_gain
    return Gains(*(100 * (each - effects.get(control, 0)) for each in found))


def _confirmation(assumed: Assumptions, search: SearchAssumptions, effect: float) -> Confirmation:
    """A random control's scores also vary with the curricula that its people get."""
    between = 0 if search.design.has_named_control else effect
    return Confirmation(assumed.person_sd, float(np.hypot(assumed.person_sd, between)))


def _rows(
    assumed: Assumptions, search: SearchAssumptions, people: int, effect: float, gains: pd.DataFrame
) -> Iterator[dict[str, Any]]:
    confirming, confirmation = (
        search.confirmation_sizes[people],
        _confirmation(assumed, search, effect),
    )
    for design in DESIGNS:
        own = gains[design].to_numpy()
        power = confirmation.power(own, confirming)
        measures = {
            "gain": own.mean(),
            "gain_standard_error": stats.sem(own),
            "gain_10th_percentile": np.percentile(own, 10),
            "gain_90th_percentile": np.percentile(own, 90),
            "best_gain": gains.best.mean(),
            "power": power.mean(),
            "power_standard_error": power.std(ddof=1) / len(power) ** 0.5,
        }
        yield {
            "design": design,
            "participants": people,
            "search_participants": people - confirming,
            "confirmation_participants": confirming,
            "cost_cents": assumed.cost_cents(people),
            "effect": effect,
            **{name: round(float(value), 4) for name, value in measures.items()},
        }


def _confirmations(assumed: Assumptions, search: SearchAssumptions) -> Iterator[dict[str, Any]]:
    for gain in GAINS_TO_CONFIRM_POINTS:
        people = _confirmation(assumed, search, assumed.effects[0]).people_per_arm(gain)
        yield {"gain": gain, "per_arm": people, "cost_cents": assumed.cost_cents(2 * people)}


def _notes(search: SearchAssumptions) -> Iterator[str]:
    yield (
        "The gain is how far the chosen curriculum is truly above the control, in points, on "
        "average. The best gain is that of the truly best curriculum. Power is the chance that the "
        "confirmation finds the winner better, by a two-sided test at 5%."
    )
    yield (
        "The balanced design spreads the same search evenly over the curricula, chooses by the "
        "same model, and has the same confirmation, which you would run as a second study."
    )
    yield (
        "The first table's costs are of the whole study, and the second's of the confirmation "
        "alone. Its sizes are for a true gain of just that much, and a search may find less."
    )
    yield (
        f"Each row is from {search.simulations:,} simulated searches, and ± is the standard error "
        "that this leaves. Accuracies are taken to be normal, which is unsafe near 100% or near "
        "chance."
    )
