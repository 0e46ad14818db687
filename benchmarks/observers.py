"""These simulated observers have a known truth, on which the report's statistics are tested."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from analysis.reports.curriculum.inputs import RESULTS
from analysis.stats.catalogue import Catalogue
from analysis.stats.effectiveness import Floats
from experiments.paradigms.curriculum import curricula

NOD = Catalogue(
    map(curricula.write, curricula.every(["fa1", "fa2", "fb1", "fb3", "fc1"], [2, 1, 1, 1]))
)
USUAL_CONFUSION = 0.15


def order_effects(catalogue: Catalogue, sd: float, rng: Generator) -> Floats:
    """Draw what being taught in a task adds to a class's log odds, as (classes, tasks)."""
    return rng.normal(0, sd, (len(catalogue.classes), catalogue.task_counts.max()))


def confusions(catalogue: Catalogue, first_pair: float = USUAL_CONFUSION) -> Floats:
    """Return the odds of taking each class for each other one."""
    odds = USUAL_CONFUSION * (1 - np.eye(len(catalogue.classes)))
    odds[0, 1] = odds[1, 0] = first_pair
    return odds


def people(
    catalogue: Catalogue,
    count: int,
    effects: Floats,
    odds: Floats,
    rng: Generator,
    name: str = "simulated",
) -> pd.DataFrame:
    """Simulate people who differ in ability, with 10 trials of each class in each test."""
    places = np.arange(count) % len(catalogue)
    strengths = effects + rng.normal(0, 0.5, (count, 1, 1))
    return _results(catalogue, name, np.arange(count), places, strengths, odds, 10, rng)


def learner(
    catalogue: Catalogue,
    name: str,
    effects: Floats,
    odds: Floats,
    rng: Generator,
    seed_count: int = 3,
) -> pd.DataFrame:
    """Simulate a learner whose seeds each add their own noise to all its curricula."""
    seeds, places = np.divmod(np.arange(seed_count * len(catalogue)), len(catalogue))
    strengths = (effects + rng.normal(0, 0.2, (seed_count, *effects.shape)))[seeds]
    return _results(catalogue, name, seeds, places, strengths, odds, 500, rng)


def designer(catalogue: Catalogue, effects: Floats, name: str = "designer") -> pd.DataFrame:
    scores = effects[np.arange(len(effects)), catalogue.task_of].sum(axis=1)
    return pd.DataFrame({"source": name, "curriculum": catalogue.texts, "score": scores})


def _results(
    catalogue: Catalogue,
    name: str,
    runs: Any,
    places: Any,
    strengths: Floats,
    odds: Floats,
    trials: int,
    rng: Generator,
) -> pd.DataFrame:
    task_of, tasks = catalogue.task_of[places], np.arange(catalogue.task_counts.max())
    # The arrays from here on have the shape (runs, tasks, classes).
    own = np.take_along_axis(strengths, task_of[..., None], axis=2).swapaxes(1, 2)
    is_seen = task_of[:, None] <= tasks[:, None]
    right = rng.binomial(trials, 1 / (1 + is_seen @ odds * np.exp(-own))) / trials
    columns = [
        name,
        runs.astype(str).repeat(len(tasks)),
        np.array(catalogue.texts)[places].repeat(len(tasks)),
        np.tile(tasks + 1, len(runs)),
        *(right.mean(axis=2, where=among).ravel() for among in (is_seen, is_seen[:, :1])),
    ]
    return pd.DataFrame(dict(zip(RESULTS, columns, strict=True)))
