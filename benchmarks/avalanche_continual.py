"""This runs one curriculum in Avalanche, with the plain loop's features, weights and order."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from analysis.continual.learners.ewc import Ewc
from analysis.continual.learners.lwf import Lwf
from analysis.continual.learners.replay import Replay
from analysis.continual.orders import Task

from .plain_continual import PlainRun

warnings.filterwarnings("ignore", module="avalanche|qpsolvers")

from avalanche import training  # noqa: E402
from avalanche.benchmarks import benchmark_from_datasets  # noqa: E402
from avalanche.benchmarks.utils import _make_taskaware_tensor_classification_dataset  # noqa: E402
from avalanche.training.plugins import EvaluationPlugin  # noqa: E402


def run(plain: PlainRun, curriculum: Sequence[Task]) -> NDArray[np.float64]:
    """To spare Avalanche time, it logs nothing and the plain loop does the testing."""
    source, head, learner = plain.source, plain.new_head(), plain.source.learner
    common: dict[str, Any] = {
        "model": head,
        "optimizer": torch.optim.Adam(head.parameters(), source.learning_rate),
        "criterion": torch.nn.CrossEntropyLoss(),
        "train_mb_size": source.batch_size,
        "train_epochs": source.epochs,
        "evaluator": EvaluationPlugin(loggers=[]),
    }
    match learner:
        case Ewc():
            strategy = training.EWC(**common, ewc_lambda=learner.strength)
        case Lwf():
            weights = list(map(learner.weight, range(len(curriculum))))
            strategy = training.LwF(**common, alpha=weights, temperature=learner.temperature)
        case Replay():
            strategy = training.Replay(**common, mem_size=round(learner.buffer * len(plain.inputs)))
        case _:
            strategy = training.Naive(**common)
    datasets = [
        _make_taskaware_tensor_classification_dataset(
            plain.inputs[order], plain.labels[order], task_labels=0
        )
        for order in map(plain.draws.order, curriculum)
    ]
    found = []
    for place, experience in enumerate(benchmark_from_datasets(train=datasets).train_stream):
        # Avalanche's LwF copies the head as each task ends, so that copy keeps the earlier centre.
        plain.move_centre(head, curriculum[:place])
        # Avalanche's replay calls its own deprecated functions, and turns their warnings back on.
        with warnings.catch_warnings(record=True):
            strategy.train(experience, shuffle=False, pin_memory=False)
        found.append(plain.accuracies(head, curriculum[: place + 1]))
    return np.array(found)
