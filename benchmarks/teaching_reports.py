"""Time `report_teaching` on a table of simulated people, with features and the learner models."""

import argparse
import resource
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from analysis.reports.teaching.report import report_teaching

from .learner_recovery import World

TAUGHT, TESTED, IMAGES_PER_CLASS = 150, 50, 200


def time_report(world: World, people: int, folder: Path) -> float:
    world.trials("baseline", people, TAUGHT, TESTED).to_csv(folder / "trials.csv", index=False)
    world.feature_table().to_csv(folder / "features.csv", index=False)
    started_s = time.process_time()
    report = report_teaching(folder / "trials.csv", folder / "features.csv")
    report.save(folder / "report")
    assert (report.conditions.people.sum(), len(report.models)) == (people, 4)
    assert report.answer_agreement.ceiling.notna().all()
    return time.process_time() - started_s


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--classes", type=int, default=5)
    parser.add_argument("--features", type=int, default=512)
    given = parser.parse_args()
    # The made-up world's own rules need not be exact.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        world = World(np.random.default_rng(0), given.classes, IMAGES_PER_CLASS, given.features)
    for people in given.people:
        with tempfile.TemporaryDirectory() as scratch:
            taken_s = time_report(world, people, Path(scratch))
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{people:,} people: {taken_s:.1f} s of processor time, {peak_mb:,.0f} MB", flush=True
        )
