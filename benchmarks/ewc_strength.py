"""Measure how EWC's final accuracy depends on λ, on held-out training examples.

Run with: python -m benchmarks.ewc_strength
"""

import argparse

import numpy as np

from analysis.continual import sources
from analysis.continual.engine import Engine
from analysis.continual.orders import Grouping
from analysis.stats.effectiveness import alpha_and_beta

from . import fashion_features

STRENGTHS = (0, 400, 4000, 10_000, 40_000, 100_000, 400_000, 4_000_000)
# Each set has its classes, and the number of them that make a task.
SETS = {"classes 0–4": (range(5), 1), "classes 5–9": (range(5, 10), 1), "pairs": (range(10), 2)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--head", choices=sources.HEADS, default=sources.DEFAULTS["head"])
    parser.add_argument("--strengths", type=float, nargs="+", default=STRENGTHS)
    parser.add_argument("--sample", type=int, default=120, help="how many of the curricula")
    parser.add_argument("--seeds", type=int, default=2)
    given = parser.parse_args()
    print(f"Mean α of the {given.head} head. Curricula: {given.sample}. Seeds: {given.seeds}.")
    print(f"{'λ':12}", *(f"{each:7g}" for each in given.strengths))
    for name, (numbers, size) in SETS.items():
        data = fashion_features.load(numbers).for_validation()
        units = tuple(tuple(range(start, start + size)) for start in range(0, len(numbers), size))
        grouping, alphas = Grouping(units, (1,) * len(units)), []
        orders = grouping.sample(given.sample, np.random.default_rng(0))
        for strength in given.strengths:
            source = sources.parse(f"ewc:strength={strength}:head={given.head}")
            runs = np.array(
                [Engine(data, source, seed).sweep(orders) for seed in range(given.seeds)]
            )
            alphas.append(alpha_and_beta(runs)[0].mean())
        print(f"{name:12}", *(f"{each:7.3f}" for each in alphas), flush=True)
