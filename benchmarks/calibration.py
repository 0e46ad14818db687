"""Measure how often the report's tests reject, on seeded data sets whose truth is known.

Run with: .venv/bin/python -m benchmarks.calibration
"""

import argparse
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from analysis.reports.curriculum import answer, findings, gathering
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.inputs import Input
from analysis.stats.effectiveness import MEASURES
from analysis.stats.permutations import is_significant

from . import observers
from .observers import NOD


class World(NamedTuple):
    # These are the SDs of the effects of order on people and on machines, in log odds.
    people_sd: float
    machine_sd: float
    is_shared: bool = False
    first_pair: float = observers.USUAL_CONFUSION


WORLDS = {
    "No effect": World(0, 0),
    "Blind, confuses a pair": World(0, 0.8, first_pair=0.9),
    "Unrelated effects": World(0.8, 0.8),
    "A shared effect": World(0.8, 0.8, is_shared=True),
}


def make_tables(
    world: World, seed: int, learner_count: int = 1, truth_seed: int | None = None
) -> list[pd.DataFrame]:
    """Simulate 242 participants on NOD, some similar learners, and a designer."""
    rng = np.random.default_rng([seed, 1])
    truth = rng if truth_seed is None else np.random.default_rng(truth_seed)
    own, machines, guess = (
        observers.order_effects(NOD, sd, truth) for sd in (world.people_sd, world.machine_sd, 1)
    )
    if world.is_shared:
        machines = guess = own
    odds = observers.confusions(NOD, world.first_pair)
    people = observers.people(NOD, 242, own, odds, rng)
    nets = [observers.learner(NOD, f"net{n}", machines, odds, rng) for n in range(learner_count)]
    return [people, *nets, observers.designer(NOD, guess)]


def study(
    world: World, seed: int, learner_count: int = 1, truth_seed: int | None = None
) -> Findings:
    tables = make_tables(world, seed, learner_count, truth_seed)
    return findings.analyse(gathering.gather([Input("made up", each) for each in tables]), seed)


def rejections(found: Findings) -> dict[str, bool]:
    people, learner = found.source_set.sources[:2]
    p_values = {"Effect of order on α": found.profiles[people].p_value}
    for measure, label in MEASURES.items():
        pair = found.between(people, measure, "learner")[0]
        recalls = next(each for each in found.recalls if each.measure == measure)
        p_values |= {
            f"ρ by {label}": pair.rho.p_value,
            f"H by {label}": pair.statistics["discrepancy"].p_value,
            f"Recall@10 by {label}": next(iter(recalls.points.values()))[10].p_value,
        }
    opening = answer.paragraphs(found)[0][0]
    shuffled = stats.spearmanr(
        people.scores["alpha"], learner.scores["alpha"], alternative="greater"
    )
    return {name: is_significant(p) for name, p in p_values.items()} | {
        "The answer says they agree": "agree with" in opening and " by F, but" not in opening,
        "Control: ρ by α, curricula taken as independent": bool(shuffled.pvalue <= 0.05),
    }


def coverage(repeats: Sequence[Findings]) -> dict[str, float]:
    """Return how often an interval holds its statistic's mean over repeats of one study."""
    shares = {}
    for measure, label in MEASURES.items():
        pairs = [
            each.between(each.source_set.sources[0], measure, "learner")[0] for each in repeats
        ]
        for name, symbol in (("spearman", "ρ"), ("discrepancy", "H")):
            found = [each.statistics[name] for each in pairs]
            mean = np.mean([each.value for each in found])
            holds = [bool(e.interval and e.interval[0] <= mean <= e.interval[1]) for e in found]
            shares[f"{symbol} by {label}"] = float(np.mean(holds))
    return shares


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200)
    seeds = range(parser.parse_args().sets)
    rates, covered = {}, {}
    for name, world in WORLDS.items():
        rates[name] = pd.DataFrame([rejections(study(world, seed, 4)) for seed in seeds]).mean()
        by_truth = [
            coverage([study(world, seed, truth_seed=truth) for seed in seeds[truth::4]])
            for truth in range(4)
        ]
        covered[name] = pd.DataFrame(by_truth).mean()
    for title, table in (("Rejections (%)", rates), ("Coverage of 95% intervals (%)", covered)):
        print(title, (100 * pd.DataFrame(table)).round(1).to_string(), sep="\n")
