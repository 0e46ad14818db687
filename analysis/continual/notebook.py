"""This simulates curricula in the calling process, with no site, database or cache."""

import importlib.util
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats.effectiveness import alpha_and_beta
from core.options import from_keywords

from . import feature_files, simulating, summaries
from .costs import DataSizes, NetworkSize
from .features import Features
from .options import SimulationOptions
from .sources import OWN_HEAD

# A data frame takes about 150 bytes for each row while it is built.
MAX_ROWS = 20_000_000


@dataclass
class _FeaturesWithModel(Features):
    model: Any = None

    @property
    def usual_settings(self) -> dict[str, object]:
        return {"head": OWN_HEAD}

    def sizes(self, classes: Sequence[str]) -> DataSizes:
        from .autograd import networks

        sizes = super().sizes(classes)
        network = NetworkSize(*networks.measure(self.model, self.train[classes[0]]))
        return sizes._replace(own_network=network)


def simulate_curricula(features: Any, *, model: Any = None, **options: Any) -> pd.DataFrame:
    """Train continual learners on every curriculum, and return their accuracy after each task.

    `features` is an npz file's path, a dictionary with `X`, `y`, `X_test` and `y_test`, or a table
    of teaching features as a path or a data frame. The options are those of the command, as in
    `learner=["vanilla", "replay"], seeds=2`. `model` is your own `torch.nn.Module`, which takes a
    batch of `X` and gives one output for each class. It is copied, and stays as it is.

    Bad input and a sweep that is too large raise ValueError. A ranking that cannot be trusted
    gives a warning.
    """
    chosen = from_keywords(SimulationOptions, options)
    material = feature_files.load(features, allows_any_shape=model is not None)
    if not importlib.util.find_spec("torch"):
        raise ValueError("Continual learners need psychlab's `ml` extra. Install it.")
    from .engine import Engine, choose_device

    if model is not None:
        material = _FeaturesWithModel(**material.fields(), model=model)
    plan = simulating.plan(material, chosen, has_gpu=choose_device(chosen.device).type == "cuda")
    classes, curricula = plan.selection.classes, plan.selection.curricula
    if model is not None and all(source.head != OWN_HEAD for source in plan.sources):
        raise ValueError("No learner would train the model. Give a model or a head, but not both.")
    if curricula.count * curricula.task_count * len(plan.sources) * chosen.seeds > MAX_ROWS:
        raise ValueError(
            f"{plan.estimate} The limit for a data frame is {MAX_ROWS:,} rows. Use the command, or "
            "a sample."
        )
    for note in material.notes:
        warnings.warn(note, stacklevel=2)

    data, pieces = material.data(classes), []
    chances = material.sizes(classes).chances
    for source in plan.sources:
        network, by_seed = model if source.head == OWN_HEAD else None, []
        for seed in range(chosen.seed, chosen.seed + chosen.seeds):
            engine = Engine(data, source, seed, chosen.device, chosen.memory_bytes, network=network)
            scores = []
            for orders in map(curricula.take, curricula.chunks()):
                accuracies = engine.sweep(orders)
                scores.append(alpha_and_beta(accuracies))
                columns = simulating.rows(source, seed, orders, classes, accuracies, chances)
                pieces.append(pd.DataFrame(columns))
            by_seed.append(np.hstack(scores))
        seed_scores = summaries.SeedScores(*np.stack(by_seed, axis=1))
        for text in summaries.summarise(source, seed_scores, plan.selection)["warnings"]:
            warnings.warn(text, stacklevel=2)
    return pd.concat(pieces, ignore_index=True)
