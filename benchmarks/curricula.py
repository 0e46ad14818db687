"""Time the engine beside Avalanche and on 5,040 orders, and measure how its seeds agree.

It needs the `benchmarks` extra. Run with: python -m benchmarks.curricula
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median

import numpy as np

from analysis.continual import LEARNERS, costs, sources, summaries
from analysis.continual.data import Data
from analysis.continual.engine import Engine
from analysis.continual.orders import one_class_per_task
from analysis.stats.effectiveness import Floats, alpha_and_beta

from . import fashion_features
from .plain_continual import PlainRun

ROUNDS = 7
SEEDS = 3


def sweep(data: Data, learner: str, seed: int = 0) -> tuple[Floats, float]:
    """Sweep every order, and return the accuracies and the seconds taken, set-up included."""
    started, curricula = time.perf_counter(), one_class_per_task(len(data.classes))
    engine = Engine(data, sources.parse(learner), seed, "cpu")
    return engine.sweep(curricula.take(range(curricula.count))), time.perf_counter() - started


def beside_avalanche(data: Data, learners: list[str]) -> None:
    """The two take turns, so that a busy moment slows both. Avalanche does one order a turn."""
    from . import avalanche_continual

    print(
        f"{'learner':20} 120 curricula   Avalanche, one   ratio (range)   engine−plain  "
        "plain−Avalanche"
    )
    curricula = one_class_per_task(5).take(range(120)).to_list()
    for learner in learners:
        plain = PlainRun(data, sources.parse(learner), 0)
        ours_s, theirs_s, gaps = [], [], []
        # The first turn only warms up.
        for place in np.linspace(0, 119, ROUNDS + 1, dtype=int):
            found, took_s = sweep(data, learner)
            ours_s.append(took_s)
            started = time.perf_counter()
            theirs = avalanche_continual.run(plain, curricula[place])
            theirs_s.append(time.perf_counter() - started)
            looped = plain.run(curricula[place])
            gaps.append(np.abs([found[place] - looped, looped - theirs]).max(axis=(1, 2)))
        ratios = 120 * np.divide(theirs_s, ours_s)[1:]
        engine_gap, plain_gap = np.max(gaps, axis=0)
        print(
            f"{learner:20} {median(ours_s[1:]):11.2f} s {median(theirs_s[1:]):14.2f} s "
            f"{median(ratios):6.0f}× ({ratios.min():.0f}–{ratios.max():.0f}) "
            f"{engine_gap:12.4f} {plain_gap:16.4f}"
        )


def at_scale(learner: str) -> str:
    """Call this in a new process, so that the peak memory is this learner's own."""
    few, many = fashion_features.load(range(5)), fashion_features.load(range(7))
    few_s = median(sweep(few, learner)[1] for _ in range(5))
    many_s = sweep(many, learner)[1]
    few_ms, many_ms = (
        1000 * took_s / sum(one_class_per_task(count).nodes_by_depth)
        for took_s, count in ((few_s, 5), (many_s, 7))
    )
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    sizes = costs.DataSizes([6000] * 7, [1000] * 7, many.width)
    estimate_s = costs.training_s(one_class_per_task(7), sizes, sources.parse(learner), costs.CPU)
    return (
        f"{learner:20} 5,040 orders in {many_s:.0f} s (estimated {estimate_s:.0f}) and "
        f"{peak_gb:.1f} GB: {many_ms:.2f} ms a node, beside {few_ms:.2f} for the 120"
    )


def beside_centred(data: Data) -> None:
    """Compare the two heads in processor time, which other programs disturb less."""

    def cost_s(learner: str) -> float:
        started = time.process_time()
        sweep(data, learner)
        return time.process_time() - started

    for learner in LEARNERS:
        ratios = [cost_s(learner) / cost_s(f"{learner}:head=centred") for _ in range(ROUNDS)]
        print(f"{learner:9} running costs {median(ratios):.2f} times what centred does")


def between_seeds(data: Data) -> None:
    centred = [f"{each}:head=centred" for each in LEARNERS]
    for learner in [*LEARNERS, *centred, "vanilla:head=paper", "vanilla:head=linear"]:
        runs = np.array([sweep(data, learner, seed)[0] for seed in range(SEEDS)])
        outcome = summaries.SeedScores(*alpha_and_beta(runs))
        alphas = outcome.means()["alpha"]
        rhos = {k: "none" if v is None else f"{v:.2f}" for k, v in outcome.agreements().items()}
        print(
            f"{learner:21} α {alphas.min():.3f}–{alphas.max():.3f}; between seeds ρ is "
            f"{rhos['f']} for F and {rhos['alpha']} for α"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--head", choices=("running", "centred"), default="running", help="the one that is timed"
    )
    timed = [f"{each}:head={parser.parse_args().head}" for each in LEARNERS]
    five = fashion_features.load(range(5))
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        print(*pool.map(at_scale, timed), sep="\n")
    beside_avalanche(five, timed)
    beside_centred(five)
    between_seeds(five)
