"""Measure how good each designer's first choice is, and how long the paper's designer takes.

Run with: python -m benchmarks.designers
"""

import time
from statistics import median

import numpy as np
from scipy.stats import spearmanr

from analysis.continual import LEARNERS, sources
from analysis.continual.data import Data
from analysis.continual.designers import Ranking, budget, distances, paper, search, top
from analysis.continual.engine import Engine
from analysis.continual.orders import Orders, one_class_per_task
from analysis.stats.effectiveness import Floats, alpha_and_beta, f_score

from . import fashion_features

SEARCHES = 5
CURRICULA = one_class_per_task(7)


def f_of(engine: Engine, orders: Orders) -> Floats:
    return f_score(*alpha_and_beta(engine.sweep(orders)))


def searched(data: Data, learner: str, seed: int) -> tuple[Ranking, int]:
    """Search as `design_curricula` does, and return the ranking and the nodes trained."""
    engine, nodes = Engine(data.for_validation(), sources.parse(learner), seed, "cpu"), []

    def simulate(orders: Orders) -> Floats:
        nodes.append(sum(orders.sorted().nodes_by_depth))
        return f_of(engine, orders)

    tasks, rng = budget.default(CURRICULA), np.random.default_rng([seed, 2])
    return search.search(simulate, CURRICULA, tasks, rng), sum(nodes)


def quality(data: Data, learner: str) -> None:
    """Rank each designer's first choice in a full sweep with seed 0, on the test set."""
    started, every = time.perf_counter(), CURRICULA.take(range(CURRICULA.count))
    truth = f_of(Engine(data, sources.parse(learner), 0, "cpu"), every)
    sweep_s, listed = time.perf_counter() - started, every.to_list()

    ranks, shares, times_s = [], [], []
    for seed in range(SEARCHES):
        started = time.perf_counter()
        ranking, nodes = searched(data, learner, seed)
        times_s.append(time.perf_counter() - started)
        ranks.append(1 + int((truth > truth[listed.index(ranking.orders.to_list()[0])]).sum()))
        shares.append(nodes / sum(CURRICULA.nodes_by_depth))
    sampled = [each[distances.sample(len(each), 0)] for each in data.train]
    scores = paper.scores(distances.measure(data.classes, sampled), every)
    print(
        f"{learner:8} search ranks {ranks} of 5,040, for {max(shares):.1%} of the nodes and "
        f"{median(times_s) / sweep_s:.1%} of the time; the paper's designer ranks "
        f"{1 + (truth > truth[scores.argmax()]).sum()}, with ρ = {spearmanr(scores, truth)[0]:.2f}",
        flush=True,
    )


def speed() -> None:
    """Time the paper's designer on random prototypes."""
    for count in (12, 16, 100):
        rng, curricula = np.random.default_rng(count), one_class_per_task(count)
        apart = distances.measure(
            list(map(str, range(count))), list(rng.random((count, 1, 8)) ** 3)
        )
        started = time.perf_counter()
        found = top.rank(apart, curricula, 100)
        took_s, drawn = (
            time.perf_counter() - started,
            paper.scores(apart, curricula.sample(10_000, rng)),
        )
        print(
            f"{count} classes: the top 100 in {took_s:.2f} s, {'in' if found.note else ''}exact. "
            f"The best scores {found.scores[0]:.1f}, and the best of 10,000 at random "
            f"{drawn.max():.1f}."
        )


if __name__ == "__main__":
    speed()
    # The search's constants were chosen on the first of these two sets of classes.
    for numbers in (range(7), range(3, 10)):
        seven = fashion_features.load(numbers)
        print(", ".join(seven.classes))
        for name in LEARNERS:
            quality(seven, name)
