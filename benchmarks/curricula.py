"""Time the fast engine beside Avalanche and on more orders, and measure how its seeds agree.

It needs the `benchmarks` extra. Run with: python -m benchmarks.curricula [PART ...]
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import median

import numpy as np
import torch

from analysis.continual import LEARNERS, ORDER_FREE_LEARNERS, PAPER_LEARNERS, costs, sources
from analysis.continual.data import Data
from analysis.continual.engine import Engine
from analysis.continual.learners import Learner
from analysis.continual.orders import Curricula, Grouping, one_class_per_task
from analysis.continual.summaries import SeedScores
from analysis.stats.effectiveness import Floats, alpha_and_beta

from . import fashion_features

SEEDS = 3
SWEEPS_PER_TURN = 3
RANKING_LEARNERS = [each for each in LEARNERS if each not in ORDER_FREE_LEARNERS]
LONG_CLASSES, LONG_SAMPLE = 100, 30


def sweep(
    data: Data, learner: str, seed: int = 0, curricula: Curricula | None = None
) -> tuple[Floats, float]:
    """Sweep every order, and return the accuracies and the seconds taken, set-up included."""
    started, curricula = time.perf_counter(), curricula or one_class_per_task(len(data.classes))
    engine = Engine(data, sources.parse(learner), seed, "cpu")
    return engine.sweep(curricula.take(range(curricula.count))), time.perf_counter() - started


def sizes_of(data: Data) -> costs.DataSizes:
    return costs.DataSizes(list(map(len, data.train)), list(map(len, data.test)), data.width)


def peak_operations_per_s() -> float:
    """Return the best rate at which torch multiplies large matrices, on all cores."""
    rates = []
    for side in (1024, 2048) * 5:
        these, those, result = torch.randn(3, side, side)
        started = time.perf_counter()
        torch.mm(these, those, out=result)
        rates.append(2 * side**3 / (time.perf_counter() - started))
    return max(rates)


def product_operations(data: Data, name: str) -> float:
    """Count the arithmetic of the matrix products that 120 orders cannot do without."""
    learner, total = sources.parse(name).learner, 0.0
    assert isinstance(learner, Learner)
    for depth, nodes in enumerate(one_class_per_task(5).nodes_by_depth):
        terms = learner.terms(depth)
        assert terms
        passes = 2 + 2 * bool(depth and terms.replay_weight)
        passes += 2 * bool(terms.fisher_weight and depth < 4)
        passes += bool(terms.distillation_weight and depth > 1)
        total += nodes * (passes * len(data.train[0]) + (depth + 1) * len(data.test[0]))
    return total * 2 * len(data.classes) * (data.width + 1)


def beside_avalanche(turns: int) -> None:
    """The two take turns, so that a busy moment slows both. Avalanche does one order a turn."""
    from .avalanche_continual import AvalancheRun

    data, orders = fashion_features.load(range(5)), one_class_per_task(5).take(range(120))
    # Both libraries do some work only the first time.
    small = Data(data.classes, [each[:200] for each in data.train], data.test)
    AvalancheRun(small, sources.parse("replay:buffer=0.5")).run(orders.to_list()[0])
    sweep(small, "replay")
    print(f"The peak of matrix products is {(peak := peak_operations_per_s()) / 1e9:.0f} GFLOP/s.")
    print("learner   120 orders   of peak   Avalanche, one   ratio (range)   largest gap")
    for learner in RANKING_LEARNERS:
        avalanche, ours_s, theirs_s, gap = AvalancheRun(data, sources.parse(learner)), [], [], 0
        for place in np.linspace(10, 110, turns, dtype=int):
            sweeps = [sweep(data, learner) for _ in range(SWEEPS_PER_TURN)]
            ours_s.append(median(took_s for _, took_s in sweeps))
            started = time.perf_counter()
            theirs = avalanche.run(orders.to_list()[place])
            theirs_s.append(time.perf_counter() - started)
            gap = max(gap, np.abs(sweeps[0][0][place] - theirs).max())
        ratios = 120 * np.divide(theirs_s, ours_s)
        share = product_operations(data, learner) / median(ours_s) / peak
        print(
            f"{learner:8} {median(ours_s):9.2f} s {share:9.0%} {median(theirs_s):14.2f} s "
            f"{median(ratios):6.0f}× ({ratios.min():.0f}–{ratios.max():.0f}) {gap:9.4f}",
            flush=True,
        )


def beside_references(turns: int) -> None:
    """Compare accuracies with the learner's own loss, and with Avalanche on the same draws."""
    from .avalanche_continual import AvalancheRun

    data = fashion_features.load(range(5))
    orders = one_class_per_task(5).take(np.linspace(10, 110, turns, dtype=int))
    for learner in RANKING_LEARNERS:
        fast, source = sweep(data, learner, curricula=orders)[0], sources.parse(learner)
        gap = np.abs(fast - Engine(data, source, 0, "cpu", uses_autograd=True).sweep(orders)).max()
        line = f"{learner:8} differs from its own loss by at most {gap:.4f}"
        if learner in ("er-ace", "der++"):
            theirs = list(map(AvalancheRun(data, source, shares_draws=True).run, orders.to_list()))
            line += f", and from Avalanche's on the same draws by {np.abs(fast - theirs).max():.4f}"
        print(line, flush=True)


def measure(data: Data, learner: str, curricula: Curricula) -> str:
    """Call this in a new process, so that the peak memory is this sweep's own."""
    sweep(data, learner, curricula=curricula.take(range(1)))
    took_s = sweep(data, learner, curricula=curricula)[1]
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    estimate_s = costs.training_s(curricula, sizes_of(data), sources.parse(learner), costs.CPU)
    return (
        f"{learner:12} {curricula.count:,} orders of {curricula.task_count} tasks in "
        f"{took_s:.1f} s (estimated {estimate_s:.1f}) and {peak_gb:.1f} GB: "
        f"{1000 * took_s / sum(curricula.nodes_by_depth):.2f} ms a node"
    )


def seven_classes(learner: str) -> str:
    return measure(fashion_features.load(range(7)), learner, one_class_per_task(7))


def long_sequences(learner: str, task_count: int) -> str:
    """The features are random, in the sizes of CIFAR-100."""
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 0.2, (LONG_CLASSES, 1, 512)).astype(np.float32)
    train, test = (
        list(centres + rng.standard_normal((LONG_CLASSES, count, 512), np.float32))
        for count in (500, 100)
    )
    units, size = one_class_per_task(LONG_CLASSES).units, LONG_CLASSES // task_count
    orders = Grouping(units, (size,) * task_count).sample(LONG_SAMPLE, rng)
    return measure(Data(list(map(str, range(LONG_CLASSES))), train, test), learner, orders)


def in_new_processes(function: Callable[[str], str], learners: list[str]) -> None:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for line in pool.map(function, learners):
            print(line, flush=True)


def between_seeds() -> None:
    data, centred = fashion_features.load(range(5)), [f"{e}:head=centred" for e in PAPER_LEARNERS]
    for learner in [*LEARNERS, *centred, "vanilla:head=paper", "vanilla:head=linear"]:
        runs = np.array([sweep(data, learner, seed)[0] for seed in range(SEEDS)])
        outcome = SeedScores(*alpha_and_beta(runs))
        alphas = outcome.means()["alpha"]
        rhos = {k: "none" if v is None else f"{v:.2f}" for k, v in outcome.agreements().items()}
        print(
            f"{learner:21} α {alphas.min():.3f}–{alphas.max():.3f}; between seeds ρ is "
            f"{rhos['f']} for F and {rhos['alpha']} for α",
            flush=True,
        )


if __name__ == "__main__":
    parts = ["avalanche", "references", "scale", "long", "seeds"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--turns", type=int, default=3, help="orders that Avalanche is given")
    parser.add_argument("--learner", nargs="+", default=["vanilla", "der++"], help="of scale, long")
    given = parser.parse_args()
    for part in given.parts or parts:
        match part:
            case "avalanche":
                beside_avalanche(given.turns)
            case "references":
                beside_references(given.turns)
            case "scale":
                in_new_processes(seven_classes, given.learner)
            case "long":
                for task_count in (10, 20):
                    in_new_processes(partial(long_sequences, task_count=task_count), given.learner)
            case "seeds":
                between_seeds()
            case _:
                parser.error(f"There is no part {part}.")
