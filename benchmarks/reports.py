"""Measure the time and memory of `compare_rankings`, from start to exit.

Run it on an idle machine: .venv/bin/python -m benchmarks.reports [--home DEMO_HOME]
"""

import argparse
import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from analysis.continual import PAPER_LEARNERS
from analysis.stats.catalogue import Catalogue
from experiments.paradigms.curriculum import curricula

from . import observers

MANAGE = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]
TURNS = 3


def write_tables(folder: Path, catalogue: Catalogue, people: int, seeds: int) -> list[Path]:
    rng, odds = np.random.default_rng(0), observers.confusions(catalogue)
    effects = observers.order_effects(catalogue, 0.8, rng)
    results = [
        observers.learner(catalogue, name, effects, odds, rng, seeds) for name in PAPER_LEARNERS
    ]
    results.append(observers.people(catalogue, people, effects, odds, rng))
    pd.concat(results).to_csv(folder / "results.csv", index=False)
    observers.designer(catalogue, effects).to_csv(folder / "scores.csv", index=False)
    return [folder / "results.csv", folder / "scores.csv"]


def multiply_participants(home: Path, times: int) -> None:
    """Copy the participants, since simulating ten times as many takes a quarter of an hour."""
    with contextlib.closing(sqlite3.connect(home / "psychlab.sqlite3")) as database:
        for table in ("participation", "storedplan", "trial", "event"):
            rows = pd.read_sql(f"SELECT * FROM experiments_{table}", database)
            numbered = rows.columns.intersection(["id", "number", "participation_id"])
            secret = rows.columns.intersection(["token", "browser_hash"])
            for _ in range(times - 1):
                rows[numbered] += 10**6
                rows[secret] += "x"
                rows.to_sql(f"experiments_{table}", database, if_exists="append", index=False)


def measure(label: str, arguments: list[str | Path], home: Path, output: Path) -> None:
    seconds, peak_mb, environment = [], 0.0, {**os.environ, "PSYCHLAB_HOME": str(home)}
    for _ in range(TURNS):
        started = time.perf_counter()
        command = [*MANAGE, "compare_rankings", *arguments, "--output", output]
        child = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit(f"{label} failed.")
        seconds.append(time.perf_counter() - started)
        peak_mb = max(peak_mb, usage.ru_maxrss / 1024)
    page_kb = (output / "report.html").stat().st_size / 1024
    print(
        f"{label:48} {median(seconds):5.1f} s {peak_mb:5.0f} MB, page {page_kb:.0f} kB", flush=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, help="also time the study nod-simulated in this home")
    home = parser.parse_args().home
    sevens = Catalogue(map(curricula.write, curricula.every("abcdefg", [1] * 7)))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for catalogue, times in (
            (observers.NOD, 1),
            (observers.NOD, 10),
            (observers.NOD, 100),
            (sevens, 1),
        ):
            label = f"{len(catalogue):,} curricula, {242 * times:,} people, {3 * times} seeds"
            tables = write_tables(folder, catalogue, 242 * times, 3 * times)
            measure(label, [*tables], folder / "home", folder / "report")
        if home:
            copy = Path(shutil.copytree(home, folder / "demo"))
            arguments = ["--study", "nod-simulated", "--include", "simulated", "--simulation", "1"]
            measure("nod-simulated and its four learners", [*arguments], copy, folder / "report")
            multiply_participants(copy, 10)
            measure("The same, with ten of each participant", [*arguments], copy, folder / "report")
