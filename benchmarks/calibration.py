"""Count the report's rejections and verdicts, on seeded data sets whose truth is known.

Run with: .venv/bin/python -m benchmarks.calibration
"""

import argparse
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from analysis.reports.curriculum import findings, gathering, recall, verdicts
from analysis.reports.curriculum.draws import Draws
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.inputs import Input
from analysis.reports.curriculum.verdicts import AGREE, CANNOT_TELL, DO_NOT, Verdict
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
    "A weak shared effect": World(0.35, 0.35, is_shared=True),
    "A shared effect": World(0.8, 0.8, is_shared=True),
}
# The paper had this many participants.
PEOPLE = 242
LEARNERS = 4


def make_tables(
    world: World, seed: int, learner_count: int = 1, truth_seed: int | None = None, again: int = 0
) -> list[pd.DataFrame]:
    """Simulate participants on NOD, some similar learners, and a designer.

    With `again`, that many new people take the place of the first, and all else stays.
    """
    rng = np.random.default_rng([seed, 1])
    truth = rng if truth_seed is None else np.random.default_rng(truth_seed)
    own, machines, guess = (
        observers.order_effects(NOD, sd, truth) for sd in (world.people_sd, world.machine_sd, 1)
    )
    if world.is_shared:
        machines = guess = own
    odds = observers.confusions(NOD, world.first_pair)
    people = observers.people(NOD, PEOPLE, own, odds, rng)
    nets = [observers.learner(NOD, f"net{n}", machines, odds, rng) for n in range(learner_count)]
    if again:
        people = observers.people(NOD, again, own, odds, rng)
    return [people, *nets, observers.designer(NOD, guess)]


def against_people(tables: Sequence[pd.DataFrame], seed: int) -> Findings:
    """Compute only what is counted here, which leaves out the pairs of machines and the model."""
    source_set = gathering.gather([Input("made up", each) for each in tables])
    people, *machines = source_set.sources
    draws, learners = Draws(NOD, seed), source_set.by_kind("learner")
    found = findings.compare(source_set, draws, [(people, each) for each in machines])
    found.recalls.extend(recall.measure_recall(source_set.by_kind("designer"), learners, draws))
    return found


def opening_verdict(found: Findings) -> Verdict:
    return verdicts.leading(found.verdicts_of(found.people[0], "learner", "designer"))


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
    said = opening_verdict(found).said
    shuffled = stats.spearmanr(
        people.scores["alpha"], learner.scores["alpha"], alternative="greater"
    )
    return {name: is_significant(p) for name, p in p_values.items()} | {
        **{f"Verdict: {each}": said == each for each in (AGREE, DO_NOT, CANNOT_TELL)},
        "Verdict on some machine: do not agree": any(
            each.said == DO_NOT for each in found.verdicts_of(people, "learner", "designer")
        ),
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


def follow_up(world: World, seed: int, verdict: Verdict) -> bool:
    """Run the study that an undecided report asks for, and say whether it decides."""
    assert verdict.need
    found = against_people(make_tables(world, seed, LEARNERS, again=verdict.need.people), seed)
    [new] = [each for each in found.verdicts if each.pair.b.name == verdict.pair.b.name]
    return new.said != CANNOT_TELL


def measure_tests(world: World, seeds: range, follow_ups: int) -> dict[str, float]:
    rows, undecided = [], []
    for seed in seeds:
        found = against_people(make_tables(world, seed, LEARNERS), seed)
        rows.append(rejections(found))
        if (verdict := opening_verdict(found)).need:
            undecided.append((seed, verdict))
    rates = dict(100 * pd.DataFrame(rows).mean())
    rates["The report gives a number of people"] = 100 * len(undecided) / len(seeds)
    if followed := undecided[:follow_ups]:
        needs = pd.DataFrame([verdict.need for _, verdict in followed])
        rates["Follow-ups (number)"] = len(followed)
        rates["Their median people (number)"] = needs.people.median()
        rates["Promised to decide"] = 100 * needs.chance.mean()
        rates["Decided"] = 100 * np.mean([follow_up(world, *each) for each in followed])
    return rates


def measure_intervals(world: World, seeds: range) -> dict[str, float]:
    by_truth = [
        coverage(
            [against_people(make_tables(world, seed, 1, truth), seed) for seed in seeds[truth::4]]
        )
        for truth in range(4)
    ]
    return dict(100 * pd.DataFrame(by_truth).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--follow-ups", type=int, default=30, help="the most for each world")
    parser.add_argument("--world", action="append", choices=WORLDS)
    parser.add_argument("--intervals", action="store_true", help="measure their coverage instead")
    given = parser.parse_args()
    seeds = range(given.sets)
    table = {
        name: measure_intervals(WORLDS[name], seeds)
        if given.intervals
        else measure_tests(WORLDS[name], seeds, given.follow_ups)
        for name in given.world or WORLDS
    }
    print("Percentages of studies", pd.DataFrame(table).round(1).to_string(), sep="\n")
