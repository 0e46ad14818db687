"""Measure how good an order a staged search finds, and whether its confirmation is honest.

Run with: .venv/bin/python -m benchmarks.staged_search
"""

import argparse
import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from analysis.power import searches
from analysis.power.searches import World
from analysis.stats.effectiveness import Floats
from experiments.paradigms.curriculum import curricula
from experiments.paradigms.curriculum.search import model
from experiments.paradigms.curriculum.settings import Settings

CURRICULA = list(map(curricula.write, curricula.every("abcde", [2, 1, 1, 1])))
PERSON_SD = 0.15
# The search has 80 of these people, and the confirmation 40.
STAGED = Settings(allocation="staged", participants=120)
AGREEMENTS = (0.7, 0, -0.7)


class Kind(NamedTuple):
    effect_sd: float
    residual_share: float = 0.25
    drift: float = 0
    has_rankings: bool = False


KINDS = {
    "Classes and positions": Kind(0.04, has_rankings=True),
    "No structure": Kind(0.04, residual_share=1),
    "No effect": Kind(0),
    "No effect, later people better": Kind(0, drift=0.1),
    "No effect, later people worse": Kind(0, drift=-0.1),
}


def ranking(truth: Floats, agreement: float, residual_share: float, rng: Generator) -> str:
    """The machine's errors are drawn as the truth is, and its correlation with that is exact."""
    errors = searches.draw_effects(CURRICULA, residual_share, rng)
    errors -= truth * (errors @ truth) / len(truth)
    scores = agreement * truth + (1 - agreement**2) ** 0.5 * errors / errors.std()
    return pd.DataFrame({"curriculum": CURRICULA, "score": scores}).to_csv(index=False)


def study(kind_name: str, seed: int) -> dict[str, float]:
    """Draw one truth, and try each rule on it with people of its own."""
    kind, rng = KINDS[kind_name], np.random.default_rng([list(KINDS).index(kind_name), seed])
    truth = searches.draw_effects(CURRICULA, kind.residual_share, rng)
    effects = kind.effect_sd * truth
    world = World(dict(zip(CURRICULA, effects.tolist(), strict=True)), PERSON_SD, kind.drift)
    settings = STAGED.model_copy(update={"search_seed": seed})
    winner, observations, found = searches.run_staged(world, settings, rng)
    low, high, p_value = np.array([found.low, found.high, found.p_value], float)

    gain, fit = world.effects[winner], model.fit(CURRICULA, observations)
    own = [each.score for each in observations if each.condition == winner]
    raw_gain = float(np.mean(own) - np.mean([each.score for each in observations]))
    measures = {
        "Confirmation rejects (%)": 100.0 * (p_value <= 0.05),
        "Confirmation covers (%)": 100.0 * (low <= gain <= high),
        "Model's intervals cover (%)": 100
        * np.mean(np.abs(fit.effects - effects) <= 1.96 * fit.standard_errors),
        "Winner's true gain (points)": 100 * gain,
        "Its gain in the confirmation": 100 * found.difference,
        "Its gain by the search's means": 100 * raw_gain,
    }
    if not kind.effect_sd:
        return measures

    few, many = (searches.run_balanced(world, people, rng) for people in (80, 240))
    winners = {
        "Staged 80": winner,
        "Balanced 80, means": searches.best_by_means(few),
        "Balanced 80, model": searches.best_by_model(world, few),
        "Balanced 240, means": searches.best_by_means(many),
        "Balanced 240, model": searches.best_by_model(world, many),
    }
    for agreement in AGREEMENTS if kind.has_rankings else ():
        table = ranking(truth, agreement, kind.residual_share, rng)
        helped = settings.model_copy(update={"machine_rankings": table})
        winners[f"Staged 80, ranking {agreement}"] = searches.run_staged(world, helped, rng).winner
    shares = {rule: world.effects[each] / world.best_gain for rule, each in winners.items()}
    leads = {f"Lead over: {rule}": shares["Staged 80"] - each for rule, each in shares.items()}
    del leads["Lead over: Staged 80"]
    return measures | shares | leads


def studies(kind_name: str, count: int) -> pd.DataFrame:
    return pd.DataFrame([study(kind_name, seed) for seed in range(count)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    count = parser.parse_args().studies
    for name in KINDS:
        print(name, studies(name, count).agg(["mean", "sem"]).T.round(3), "", sep="\n", flush=True)
    print(f"That took {time.process_time():.0f} s of processor time.")
