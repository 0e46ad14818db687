"""Compare the search with a random sample of the same cost, on 100 classes of made-up features.

Run with: python -m benchmarks.long_sequences [--tasks 10 20] [--learner vanilla] [--budget 1000]
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.continual.designers.notebook import design_curricula
from analysis.continual.notebook import simulate_curricula
from analysis.stats.effectiveness import f_score

# These are the sizes of CIFAR-100, with the width of ResNet-18's features.
FAMILIES, CLASSES_EACH, TRAIN_COUNT, TEST_COUNT, WIDTH = 20, 5, 500, 100, 512


def made_up_features(seed: int) -> dict[str, Any]:
    """Draw Gaussian classes, which come in families and differ in how distinct they are."""
    rng, count = np.random.default_rng(seed), FAMILIES * CLASSES_EACH
    centres = np.repeat(rng.normal(0, 0.15, (FAMILIES, WIDTH)), CLASSES_EACH, axis=0)
    centres += rng.normal(0, rng.uniform(0.08, 0.18, (count, 1)), (count, WIDTH))
    arrays = {}
    for suffix, each in (("", TRAIN_COUNT), ("_test", TEST_COUNT)):
        arrays[f"y{suffix}"] = labels = np.arange(count).repeat(each)
        noise = rng.standard_normal((len(labels), WIDTH), np.float32)
        arrays[f"X{suffix}"] = centres.astype(np.float32)[labels] + noise
    return arrays


def _measured(function: Callable[..., pd.DataFrame], options: dict[str, Any]) -> pd.DataFrame:
    warnings.simplefilter("ignore")
    table, usage = function(**options), resource.getrusage(resource.RUSAGE_SELF)
    table.attrs["cost"] = f"{time.process_time():.0f} s, {usage.ru_maxrss / 1024:,.0f} MB at most"
    return table


def in_new_process(function: Callable[..., pd.DataFrame], **options: Any) -> pd.DataFrame:
    """Return the function's table, with its processor time and peak memory as `cost`."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_measured, (function, options))


def effectiveness(results: pd.DataFrame) -> pd.DataFrame:
    means = results.groupby(["task", "curriculum"])[["accuracy_seen", "accuracy_first"]].mean()
    first, last = means.loc[1], means.loc[results.task.max()]
    alpha, beta = last.accuracy_seen, first.accuracy_first - last.accuracy_first
    return pd.DataFrame({"alpha": alpha, "f": f_score(alpha.to_numpy(), beta.to_numpy())})


def compare(features: Path, tasks: int, learner: str, budget: int) -> None:
    common = {"features": features, "learner": learner}
    scores = in_new_process(
        design_curricula, designer="search", search_budget=budget, tasks=tasks, **common
    )
    count = budget // tasks
    results = in_new_process(simulate_curricula, sample=count, seeds=1, tasks=tasks, **common)
    drawn = effectiveness(results)
    print(f"{tasks} tasks, {learner}. The search: {scores.attrs['cost']}.")
    print(f"  A sample of {count}: {results.attrs['cost']}.")
    print(f"  Its F has a mean of {drawn.f.mean():.3f} and an SD of {drawn.f.std():.3f}.")
    # The sample's best is picked on the test set, which favours it. Fresh seeds judge both.
    firsts = {"The search's first": scores.curriculum[0], "The sample's best": drawn.f.idxmax()}
    again = in_new_process(simulate_curricula, curricula=list(firsts.values()), seed=10, **common)
    for name, curriculum in firsts.items():
        alpha, f = effectiveness(again).loc[curriculum]
        print(f"  {name} has F = {f:.3f} and α = {alpha:.3f}.", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", type=int, default=[10, 20])
    parser.add_argument("--learner", default="vanilla")
    parser.add_argument("--budget", type=int, default=1000, help="the tasks that each may train")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "features.npz", **made_up_features(0))
        for task_count in arguments.tasks:
            compare(path, task_count, arguments.learner, arguments.budget)
