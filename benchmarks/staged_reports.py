"""Measure how often a staged study's report finds something, on studies whose truth is known.

Run with: .venv/bin/python -m benchmarks.staged_reports
"""

import argparse
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.reports.curriculum import best_order, findings, gathering, inputs
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.inputs import Input
from analysis.stats.catalogue import Catalogue
from analysis.stats.effectiveness import Floats
from analysis.stats.permutations import is_significant
from experiments.paradigms.common.stages import Decision, Observation
from experiments.paradigms.curriculum import rankings
from experiments.paradigms.curriculum.search.staging import CurriculumStaging
from experiments.paradigms.curriculum.settings import Settings

from . import observers
from .observers import NOD

# Each world has the SD of its orders' effects, and its drift from the first stage to the last.
WORLDS = {"No effect": (0, 0), "No effect, drift": (0, 0.1), "An effect": (0.04, 0)}


def search(
    effects: Floats | float = 0,
    drift: float = 0,
    seed: int = 0,
    catalogue: Catalogue = NOD,
    noise_sd: float = 0.15,
    **changes: Any,
) -> pd.DataFrame:
    """Return the results of simulated people whom the real rule allocates, as in an export."""
    rng, rule = np.random.default_rng(seed), CurriculumStaging()
    settings = Settings(allocation="staged", search_seed=seed, **changes)
    means, sizes = 0.5 + np.broadcast_to(effects, len(catalogue)), rule.stage_sizes(settings)
    decisions: list[Decision] = []
    seen: list[Observation] = []
    rows = []
    for stage in range(1, len(sizes) + 1):
        decisions.append(decision := rule.decide(settings, catalogue.texts, decisions, seen))
        for arm in (arm for arm, places in decision.places.items() for _ in range(places)):
            text = decision.draw_condition(arm, catalogue.texts, rng)
            mean = means[catalogue.index_of[text]] + drift * (stage - 3) / 4
            score = float(np.clip(rng.normal(mean, noise_sd), 0, 1))
            seen.append(Observation(stage, text, score))
            who = "simulated", str(len(seen)), text
            staging = stage, arm * decision.is_confirmation, sizes[-1]
            rows.append((*who, 1, 0.9, 0.9, *staging))
            rows.append((*who, text.count(">") + 1, score, score, *staging))
    return pd.DataFrame(rows, columns=[*inputs.RESULTS, *inputs.STAGING])


def standard_effects(seed: int) -> Floats:
    """Draw sums of class × position terms, with a mean of 0 and an SD of 1."""
    terms = observers.order_effects(NOD, 1, np.random.default_rng([seed, 1]))
    sums = observers.designer(NOD, terms).score.to_numpy()
    return np.asarray((sums - sums.mean()) / sums.std())


def study(sd: float, drift: float, seed: int) -> tuple[Findings, Findings]:
    """Analyse a search that an unrelated machine steers, with its stages and then without."""
    machine = pd.DataFrame({"source": "machine", "curriculum": NOD.texts})
    machine["score"] = standard_effects(seed + 10**6)
    text = machine.to_csv(index=False)
    table = search(
        sd * standard_effects(seed), drift, seed, participants=360, machine_rankings=text
    )
    people = Input("people", table, {"": dict.fromkeys(NOD.texts, "")})
    people = replace(people, rankings={"": rankings.read(text)})
    unstaged = replace(people, table=table[inputs.RESULTS])
    first, second = (gathering.gather([e, Input("scores", machine)]) for e in (people, unstaged))
    return findings.analyse(first, seed), findings.analyse(second, seed)


def rates(sd: float, drift: float, seed: int) -> dict[str, float]:
    found, unstaged = study(sd, drift, seed)
    [(people, orders)] = found.orders.items()
    misses = np.abs(orders.fit.effects - sd * standard_effects(seed)) / orders.fit.standard_errors
    result = {
        "The winner is called better": found.confirmations[people].verdict == "better",
        "The machine is called borne out": (
            best_order.borne_out(orders.fit.trust["machine"]) == "borne out"
        ),
        "An order's interval holds its true effect": float((misses < 1.96).mean()),
    }
    for prefix, each in (("", found), ("Control, stages ignored: ", unstaged)):
        source = each.source_set.sources[0]
        result[f"{prefix}Effect of order on α"] = each.profiles[source].order_matters
        [pair] = each.between(source, "alpha", "designer")
        result[f"{prefix}ρ by α with the machine"] = is_significant(pair.rho.p_value)
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200)
    seeds = range(parser.parse_args().sets)
    table = {
        name: pd.DataFrame([rates(*world, seed) for seed in seeds]).mean()
        for name, world in WORLDS.items()
    }
    print((100 * pd.DataFrame(table)).round(1).to_string())
