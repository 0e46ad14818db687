"""Compare `simulate_teaching` with another checkout's, in time and in curves, on the digits.

.venv/bin/python -m benchmarks.teaching_versions OTHER_CHECKOUT [--learners 20]
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_digits

KEYS = ["teacher", "learner_model", "hypothesis_space", "hypotheses", "size"]
# One process with one thread makes the processor time complete, and the same on a busy machine.
ONE_CORE = {"LOKY_MAX_CPU_COUNT": "1", "OMP_NUM_THREADS": "1"}


def simulate(checkout: Path, table: Path, flags: list[str]) -> tuple[float, "pd.Series[float]"]:
    """Return the command's processor time in seconds, and its errors."""
    output = table.with_name("curves.csv")
    command = [sys.executable, "-m", "psychlab", "simulate_teaching", *flags]
    command += ["--features", str(table), "--output", str(output)]
    home = {"PSYCHLAB_HOME": str(table.with_name("home")), "DATABASE_URL": ""}
    before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(
        command, cwd=checkout, env=os.environ | ONE_CORE | home, check=True, capture_output=True
    )
    used_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s
    return used_s, pd.read_csv(output).set_index(KEYS).expected_error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--learners", default="20")
    given, digits = parser.parse_args(), load_digits()
    with tempfile.TemporaryDirectory() as scratch:
        features = pd.DataFrame(digits.data, columns=digits.feature_names)
        features.insert(0, "label", digits.target)
        features.to_csv(table := Path(scratch, "digits.csv"), index_label="file")
        flags = ["--learners", given.learners, "--target", "3"]
        other_s, other = simulate(given.other, table, flags)
        own_s, own = simulate(Path(__file__).parents[1], table, flags)
    print(
        f"{own_s:.0f} s for {len(own)} rows, against {other_s:.0f} s for {len(other)}, which is "
        f"{own_s / other_s:.2f} of the time. The largest difference in a shared row is "
        f"{(own - other).abs().max():.1g}."
    )


if __name__ == "__main__":
    main()
