"""Measure how good each designer's first choice is, and how long the paper's designer takes.

Run with: python -m benchmarks.designers [--classes 3456789] [--learners replay]
"""

import argparse
import time
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from analysis.continual import PAPER_LEARNERS, sources
from analysis.continual.data import Data
from analysis.continual.designers import distances, paper, top
from analysis.continual.designers.notebook import design_curricula
from analysis.continual.engine import Engine
from analysis.continual.orders import one_class_per_task
from analysis.stats.effectiveness import Floats, alpha_and_beta, f_score
from core import code_versions

from . import fashion_features

SEARCHES, SEEDS_EACH, CONTENDERS = 5, 3, 1000
# The search was tuned on the classes 0 to 6, and never on these sets.
HELD_OUT = ("3456789", "0126789")
EVERY = one_class_per_task(7).take(range(5040))
NAMES = list("0123456")
SWEEPS = Path(__file__).parents[1] / "build/designer-sweeps"


def sweep(data: Data, learner: str, seed: int) -> Floats:
    """Return every order's α and β on the test set. A sweep is slow, so it is kept on disk.

    Only seed 0 trains all the orders. Other seeds train its best ones, and copy the rest.
    """
    version = code_versions.version_of("analysis.continual.engine")
    path = SWEEPS / f"{version}-{'-'.join(data.classes)}-{learner}-{seed}.npy"
    if not path.exists():
        found = sweep(data, learner, 0) if seed else np.zeros((2, EVERY.count))
        chosen = np.argsort(-f_score(*found))[: CONTENDERS if seed else None]
        started, engine = time.process_time(), Engine(data, sources.parse(learner), seed, "cpu")
        found[:, chosen] = alpha_and_beta(engine.sweep(EVERY.take(chosen), ends_only=True))
        took_s = time.process_time() - started
        print(f"  {len(chosen):,} orders of {learner} took {took_s:.0f} processor-seconds.")
        SWEEPS.mkdir(parents=True, exist_ok=True)
        np.save(path, found)
    return np.asarray(np.load(path))


def truth(data: Data, learner: str, seeds: Iterable[int]) -> Floats:
    return f_score(*np.mean([sweep(data, learner, seed) for seed in seeds], axis=0))


def first_choice(data: Data, learner: str, seed: int) -> int:
    """Return the index in `EVERY` of the search's best order. The search has no test set."""
    vectors, labels = np.concatenate(data.train), np.repeat(NAMES, list(map(len, data.train)))
    blanks = np.zeros((len(NAMES), data.width))
    arrays = {"X": vectors, "y": labels, "X_test": blanks, "y_test": NAMES}
    with warnings.catch_warnings(action="ignore"):
        table = design_curricula(arrays, designer="search", learner=learner, seed=seed)
    return EVERY.texts(NAMES).index(table.curriculum[0])


def show(title: str, truths: Sequence[Floats], choices: Sequence[int | np.intp]) -> None:
    pairs = list(zip(truths, choices, strict=True))
    ranks = [1 + int((f > f[choice]).sum()) for f, choice in pairs]
    gain = np.mean([(f[choice] - f.mean()) / (f.max() - f.mean()) for f, choice in pairs])
    print(f"  {title}: ranks {ranks}, with {gain:.1%} of the best order's gain over the mean.")


def quality(data: Data, learner: str) -> None:
    print(f"{learner} on {', '.join(data.classes)}")
    single, started = truth(data, learner, [0]), time.process_time()
    choices = [first_choice(data, learner, seed) for seed in range(SEARCHES)]
    print(f"  A search took {(time.process_time() - started) / SEARCHES:.1f} processor-seconds.")
    show("search, against seed 0", [single] * SEARCHES, choices)
    sampled = [each[distances.sample(len(each), 0)] for each in data.train]
    scores = paper.scores(distances.measure(data.classes, sampled), EVERY)
    show(
        f"the paper's designer (ρ = {spearmanr(scores, single)[0]:.2f})",
        [single],
        [scores.argmax()],
    )
    if learner != "replay":
        return

    # Replay's seeds disagree about the best orders. An oracle shows how much: it tries every
    # order on the test set itself, but with other seeds.
    oracles = [truth(data, learner, [seed]).argmax() for seed in range(1, SEARCHES + 1)]
    show("an oracle with one other seed, against seed 0", [single] * SEARCHES, oracles)
    own = [set(range(seed, seed + SEEDS_EACH)) for seed in range(SEARCHES)]
    means = [truth(data, learner, seeds) for seeds in own]
    show("search, against the mean of its three seeds", means, choices)
    oracles = [truth(data, learner, set.union(*own) - seeds).argmax() for seeds in own]
    show("an oracle with four other seeds, against that mean", means, oracles)
    deepest = max((single > single[np.argsort(-f)[:50]].min()).sum() for f in means)
    print(
        f"  Those means' top 1% all rank within {deepest + 1} with seed 0, of {CONTENDERS} tried."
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", nargs="+", default=HELD_OUT, help="seven digits for each set")
    parser.add_argument("--learners", nargs="+", default=PAPER_LEARNERS)
    arguments = parser.parse_args()
    for digits in arguments.classes:
        seven = fashion_features.load(list(map(int, digits)))
        for name in arguments.learners:
            quality(seven, name)
    speed()
