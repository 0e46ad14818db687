"""Measure the teachers' speed, their memory on a large pool, and what `refined` gains.

Run it on an idle machine, giving any further tables of features to judge `refined` on:
.venv/bin/python -m benchmarks.teaching [--table FILE TARGET]...
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from analysis.teaching import curves, feature_files
from analysis.teaching.options import Options
from benchmarks.literal_teaching import Literal
from experiments.teachers import TEACHERS, hypotheses, pools, selection
from experiments.teachers.parameters import Parameters
from experiments.teachers.pools import Examples

PAPER_TEACHERS = ["random", "strict", "explain", "alta"]
LEARNERS, LITERAL_LEARNERS, SIZE = 240, 4, 10
# Wang and Sun's released code was timed once on the same kind of machine, and is not run here.
AUTHORS_S_PER_LEARNER = 0.85


def write_breast_cancer(path: Path) -> None:
    data = load_breast_cancer()
    table = pd.DataFrame(data.data, columns=data.feature_names)
    table.insert(0, "label", data.target_names[data.target])
    table.to_csv(path, index_label="file")


def literal_learner(examples: Examples, options: Options, number: int) -> None:
    """Do the work of `curves.simulate_learner`: both cases, both learners and every size."""
    rng = np.random.default_rng(number)
    problem = pools.build_problem(examples, options.target_class, rng)
    for kind in options.hypothesis_spaces:
        hers, other = (Literal(hypotheses.draw(problem, kind, rng), options) for _ in range(2))
        for given in (hers, other):
            drawn = rng.permutation(len(problem.pool))[:SIZE].tolist()
            for chosen in (drawn, given.strict(SIZE), given.explain(SIZE), given.alta(SIZE)):
                for size in range(1, SIZE + 1):
                    for model in options.hypothesis_models:
                        hers.expected(hers.weights(chosen[:size], model), hers.test_err)


def speed(table: Path) -> None:
    """As in the paper, half of the learners have each kind of hypothesis space."""
    options = Options(
        target_class="malignant",
        teachers=PAPER_TEACHERS,
        learners=LEARNERS // 2,
        learner_models=["passive", "active"],
    )
    examples = feature_files.read(table)[1]
    command = [sys.executable, "-m", "psychlab", "simulate_teaching", "--features", str(table)]
    command += ["--target", "malignant", "--learners", str(options.learners)]
    command += ["--output", str(table.with_name("curves.csv")), "--teacher", *PAPER_TEACHERS]
    command += ["--learner-model", *options.learner_models]
    environment = {**os.environ, "PSYCHLAB_HOME": str(table.with_name("home")), "DATABASE_URL": ""}
    runs: dict[str, tuple[Callable[[], object], int]] = {
        "literal transcription": (
            lambda: list(
                map(partial(literal_learner, examples, options), range(LITERAL_LEARNERS // 2))
            ),
            LITERAL_LEARNERS,
        ),
        "one process": (
            lambda: [
                curves.simulate_learner(examples, options, n) for n in range(options.learners)
            ],
            LEARNERS,
        ),
        "whole command": (
            lambda: subprocess.run(command, env=environment, check=True, capture_output=True),
            LEARNERS,
        ),
    }
    each_s = {}
    for name, (run, count) in runs.items():
        started = time.perf_counter()
        run()
        each_s[name] = (time.perf_counter() - started) / count
        literal = each_s["literal transcription"] / each_s[name]
        print(
            f"{name:22} {each_s[name]:.3f} s a learner, {literal:5.1f}× the literal, "
            f"{AUTHORS_S_PER_LEARNER / each_s[name]:5.1f}× the authors'"
        )


def memory() -> None:
    print("\nChoosing 10, with 64 features: peak MB (seconds)")
    rows: dict[str, dict[int, str]] = {name: {} for name in TEACHERS}
    for count in (12_500, 25_000, 50_000):
        rng = np.random.default_rng(0)
        features = rng.standard_normal((count, 64))
        examples = Examples(features, np.where(features[:, 0] > 0, "a", "b").tolist())
        for name in TEACHERS:
            tracemalloc.start()
            started = time.perf_counter()
            drawn = hypotheses.draw(pools.build_problem(examples, "a", rng, 0), "random", rng)
            selection.select(name, selection.Lesson(drawn, Parameters()), SIZE, rng)
            peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
            rows[name][count] = f"{peak_mb:.0f} ({time.perf_counter() - started:.1f})"
            tracemalloc.stop()
    print(pd.DataFrame(rows).T.to_string())


def gain(tables: list[tuple[Path, str]]) -> None:
    print("\nExpected error at size 5: passive learner, unseen hypotheses, 120 learners a space")
    errors = {}
    for path, target in tables:
        options = Options(
            target_class=target,
            teachers=["alta", "refined"],
            max_size=5,
            learner_models=["passive"],
        )
        learners = list(curves.simulate_learners(feature_files.read(path)[1], options))
        found = curves.table(learners, options).query(
            "learner_model == 'passive' and hypotheses == 'unseen' and size == 5"
        )
        errors[target] = found.set_index(["hypothesis_space", "teacher"]).expected_error
    table = pd.DataFrame(errors).T
    table.loc["mean"] = table.mean()
    for space in table.columns.unique(0):
        table[space, "% less"] = 100 * (1 - table[space, "refined"] / table[space, "alta"])
    print(table.sort_index(axis=1).round(3).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", nargs=2, action="append", default=[], metavar=("FILE", "TARGET"))
    further = [(Path(path), target) for path, target in parser.parse_args().table]
    with tempfile.TemporaryDirectory() as scratch:
        write_breast_cancer(table := Path(scratch, "breast-cancer.csv"))
        speed(table)
        memory()
        gain([(table, "malignant"), *further])


if __name__ == "__main__":
    main()
