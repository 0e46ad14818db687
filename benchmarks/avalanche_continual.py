"""This runs one curriculum in Avalanche, with the engines' features, first weights and order."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from analysis.continual.autograd import networks
from analysis.continual.data import Data
from analysis.continual.draws import Draws
from analysis.continual.learners import BufferLearner
from analysis.continual.learners.der import Der
from analysis.continual.learners.er_ace import ErAce
from analysis.continual.learners.ewc import Ewc
from analysis.continual.learners.lwf import Lwf
from analysis.continual.learners.replay import Replay
from analysis.continual.orders import Task
from analysis.continual.sources import Source

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from avalanche import training
    from avalanche.benchmarks import benchmark_from_datasets
    from avalanche.benchmarks.utils import _make_taskaware_tensor_classification_dataset
    from avalanche.training.plugins import EvaluationPlugin, SupervisedPlugin

AT_ONCE = 256


class AvalancheRun:
    """To spare Avalanche time, it logs nothing, and a plain forward pass does the testing.

    With `shares_draws`, ER-ACE and DER++ replay the engines' examples in place of their own.
    """

    def __init__(
        self,
        data: Data,
        source: Source,
        seed: int = 0,
        backbone: nn.Module | None = None,
        *,
        shares_draws: bool = False,
    ) -> None:
        self.source, self.draws, self.backbone = source, Draws(data, seed), backbone
        self.inputs = torch.tensor(np.concatenate(data.train))
        self.labels = torch.tensor([c for c, each in enumerate(data.train) for _ in each])
        self.test, self.shares_draws = list(map(torch.tensor, data.test)), shares_draws

    def run(self, curriculum: Sequence[Task]) -> NDArray[np.float64]:
        """Return `accuracy_seen` and `accuracy_first` after each task."""
        source, inputs = self.source, self.inputs
        network = networks.build(source, self.draws, len(self.test), self.backbone, inputs[:2])
        if source.head == "centred":
            network.centre = (self._feature_sum(network, inputs) / len(inputs)).float()
        with warnings.catch_warnings(action="ignore"):
            strategy = self._strategy(network, curriculum)
        orders = list(map(self.draws.order, curriculum))
        datasets = [
            _make_taskaware_tensor_classification_dataset(
                inputs[order], self.labels[order], task_labels=0
            )
            for order in orders
        ]
        found, total = [], torch.zeros(())
        for place, experience in enumerate(benchmark_from_datasets(train=datasets).train_stream):
            # Avalanche's LwF has copied the network by now, so that copy keeps the earlier centre.
            if place and source.has_running_centre:
                total = total + self._feature_sum(network, inputs[orders[place - 1]])
                network.centre = (total / sum(map(len, orders[:place]))).float()
            # Avalanche calls its own deprecated functions, and turns their warnings back on.
            with warnings.catch_warnings(record=True):
                strategy.train(experience, shuffle=False, pin_memory=False)
            found.append(self._accuracies(network.eval(), curriculum[: place + 1]))
        return np.array(found)

    def _strategy(self, network: networks.Network, curriculum: Sequence[Task]) -> Any:
        source, learner = self.source, self.source.learner
        groups: list[dict[str, Any]] = [
            {"params": network.head.parameters()},
            {
                "params": network.body.parameters(),
                "lr": source.learning_rate * source.backbone_rate,
            },
        ]
        common: dict[str, Any] = {
            "model": network,
            "optimizer": torch.optim.Adam(groups[: 1 + bool(self.backbone)], source.learning_rate),
            "criterion": nn.CrossEntropyLoss(),
            "train_mb_size": source.batch_size,
            "train_epochs": source.epochs,
            "evaluator": EvaluationPlugin(loggers=[]),
        }
        if isinstance(learner, BufferLearner):
            common["mem_size"] = round(learner.buffer * len(self.inputs))
        if self.shares_draws and isinstance(learner, ErAce | Der):
            # Avalanche then keeps the outputs of every example, whichever the engines draw.
            common["mem_size"] = len(self.inputs) * len(self.test)
            common["plugins"] = [_EnginesDraws(self, learner, curriculum)]
        match learner:
            case Ewc():
                return training.EWC(**common, ewc_lambda=learner.strength)
            case Lwf():
                weights = list(map(learner.weight, range(len(curriculum))))
                return training.LwF(**common, alpha=weights, temperature=learner.temperature)
            case Replay():
                return training.Replay(**common)
            case ErAce():
                return training.ER_ACE(**common, batch_size_mem=source.batch_size)
            case Der():
                return training.DER(**common, alpha=learner.alpha, beta=learner.beta)
        return training.Naive(**common)

    @torch.no_grad()
    def _feature_sum(self, network: networks.Network, inputs: Tensor) -> Tensor:
        sums = [network.body(each).double().sum(0) for each in torch.split(inputs, AT_ONCE)]
        return torch.stack(sums).sum(0)

    @torch.no_grad()
    def _accuracies(self, network: nn.Module, tasks: Sequence[Task]) -> list[float]:
        right = {}
        for number in (number for task in tasks for number in task):
            outputs = torch.cat(list(map(network, torch.split(self.test[number], AT_ONCE))))
            right[number] = (outputs.argmax(1) == number).double().mean().item()
        return [float(np.mean([right[c] for c in classes])) for classes in (right, tasks[0])]


class _EnginesDraws(SupervisedPlugin):  # type: ignore[misc]
    """This changes only which examples are replayed. The losses and outputs stay Avalanche's."""

    def __init__(self, run: AvalancheRun, learner: BufferLearner, tasks: Sequence[Task]) -> None:
        super().__init__()
        self.run, self.learner, self.tasks = run, learner, tasks

    def before_training_exp(self, strategy: Any, *args: Any, **kwargs: Any) -> None:
        if place := strategy.experience.current_experience:
            strategy.replay_loader = self._batches(strategy, self.tasks[:place], self.tasks[place])

    def _batches(
        self, strategy: Any, earlier: Sequence[Task], task: Task
    ) -> Iterator[list[Tensor]]:
        source, draws, stored = self.run.source, self.run.draws, strategy.storage_policy.buffer
        rows = {
            row[0].numpy().tobytes(): row for row in map(stored.__getitem__, range(len(stored)))
        }
        tasks = self.learner.buffered_tasks(earlier, task)
        buffer = draws.buffer(tasks, self.learner.buffer, is_online=source.is_online)
        for epoch in range(source.epochs):
            drawn = self.run.inputs[buffer[draws.picks(len(buffer), task, epoch)]]
            for inputs in torch.split(drawn, source.batch_size):
                strategy.batch_size_mem = len(inputs)
                yield torch.utils.data.default_collate([rows[e.numpy().tobytes()] for e in inputs])
