"""Measure how fast the adaptive teachers choose, and how well they teach the exemplar learner.

Give any further tables of features to judge them on:
.venv/bin/python -m benchmarks.adaptive_teaching [--table FILE]...
"""

import argparse
import itertools
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits

from analysis.teaching import comparisons, curves, feature_files
from analysis.teaching.options import DEFAULT_TEACHERS, Options
from experiments.teachers import ADAPTIVE_TEACHERS, TEACHERS
from experiments.teachers.adaptive import interface
from experiments.teachers.pools import Examples

IMAGES, CLASSES, TRIALS, PEOPLE = 5000, 20, 2000, 3
# The first and the last trials of each run are timed apart.
END_TRIALS = 200
TEACHER_NAMES = [
    *("random", "strict", "refined"),
    *(name for name in DEFAULT_TEACHERS if name not in TEACHERS),
]
AIM_TEACHERS = ["random", "tracking", "tracking-blind", "tracking+yoked"]


def choosing_time() -> None:
    print(f"Processor time in ms, for {IMAGES:,} images of {CLASSES} classes")
    rng, rows = np.random.default_rng(0), {}
    members = np.arange(IMAGES).reshape(CLASSES, -1).tolist()
    for width, name in itertools.product((512, 2048), ADAPTIVE_TEACHERS):
        space, make = interface.FeatureSpace(rng.normal(size=(IMAGES, width))), interface.load(name)
        started = time.process_time()
        make(space, members, 0)
        first_ms = 1000 * (time.process_time() - started)
        times_ms = np.zeros((PEOPLE, TRIALS))
        for person in range(PEOPLE):
            teacher, trials = make(space, members, person), []
            for trial, answer in enumerate(rng.integers(CLASSES, size=TRIALS).tolist()):
                started = time.process_time()
                teacher.observe(example := teacher.choose(), answer)
                times_ms[person, trial] = 1000 * (time.process_time() - started)
                trials.append((example, answer))
        started, rebuilt = time.process_time(), make(space, members, PEOPLE - 1)
        for each in trials:
            rebuilt.observe(*each)
        rows[width, name] = {
            "rebuilding": 1000 * (time.process_time() - started),
            "first person": first_ms,
            "p99 at the start": np.percentile(times_ms[:, :END_TRIALS], 99),
            "p99 at the end": np.percentile(times_ms[:, -END_TRIALS:], 99),
        }
    print(pd.DataFrame(rows).T.round(1).to_string(), flush=True)


def simulate(examples: Examples, teachers: list[str], size: int, learners: int) -> pd.DataFrame:
    options = Options(
        teachers=teachers,
        learner_models=["exemplar"],
        hypothesis_spaces=["random"],
        max_size=size,
        learners=learners,
    )
    return comparisons.exemplar_errors(list(curves.simulate_learners(examples, options)), options)


def compare(name: str, examples: Examples, teachers: list[str], size: int, learners: int) -> None:
    print(f"\n{name}: class-balanced test error of {learners} learners")
    errors = simulate(examples, teachers, size, learners)
    ends = errors.loc[:, (slice(None), [size // 2, size])]
    print(ends.mean().unstack().loc[teachers].round(3).to_string())
    print(f"The largest standard error is {ends.sem().max():.3f}.")
    reaching = errors["tracking"].mean().le(errors["random", size].mean())
    print(f"tracking reaches random's error at {size} in", min(reaching[reaching].index, default=0))
    pairs = [(("tracking", size // 2), ("random", size))]
    pairs += [(("tracking", size), ("tracking-blind", size))]
    pairs += [
        ((teacher, trials), (f"{teacher}+yoked", trials))
        for teacher, trials in itertools.product(teachers, (size // 2, size))
        if f"{teacher}+yoked" in teachers
    ]
    for first, second in pairs:
        difference = comparisons.describe_difference(errors[first] - errors[second])
        print(f"{first} − {second}: {difference}", flush=True)


def examples_of(data: Any) -> Examples:
    return Examples(data.data, [str(each) for each in data.target])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", type=Path, action="append", default=[], metavar="FILE")
    sets = {"Breast Cancer": examples_of(load_breast_cancer())}
    sets |= {str(path): feature_files.read(path)[1] for path in parser.parse_args().table}
    choosing_time()
    for name, examples in sets.items():
        compare(name, examples, TEACHER_NAMES, 20, 120)
        # The gain from watching the answers is small, so it takes more learners to measure.
        compare(name, examples, AIM_TEACHERS, 20, 1000)
    # With ten classes, `refined` is too slow to choose sets of every size up to 40.
    quick = [name for name in TEACHER_NAMES if name != "refined"]
    compare("Digits", examples_of(load_digits()), quick, 40, 120)


if __name__ == "__main__":
    main()
