"""The engine is tested against this plain autograd loop, which follows the definitions.

The loop shares only its random draws with the engine.
"""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from analysis.continual.data import Data
from analysis.continual.draws import Draws, output_count
from analysis.continual.learners.ewc import Ewc
from analysis.continual.learners.lwf import Lwf
from analysis.continual.learners.replay import Replay
from analysis.continual.orders import Indices, Task
from analysis.continual.sources import Source


class Head(nn.Module):
    """The head's centre is not a parameter, but a copy of the head keeps it."""

    def __init__(self, initial: Tensor, has_relu: bool) -> None:
        super().__init__()
        self.layer = nn.Linear(initial.shape[1] - 1, len(initial))
        self.layer.load_state_dict({"weight": initial[:, :-1], "bias": initial[:, -1]})
        self.centre, self.has_relu = torch.zeros(self.layer.in_features), has_relu

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.layer(inputs - self.centre)
        return outputs.relu() if self.has_relu else outputs


class PlainRun:
    def __init__(self, data: Data, source: Source, seed: int) -> None:
        self.source, self.draws = source, Draws(data, seed)
        self.inputs = torch.tensor(np.concatenate(data.train))
        self.labels = torch.tensor([c for c, each in enumerate(data.train) for _ in each])
        self.test = list(map(torch.tensor, data.test))

    def new_head(self) -> Head:
        outputs = output_count(self.source.head, len(self.test))
        head = Head(torch.tensor(self.draws.initial_weights(outputs)), self.source.head == "paper")
        if self.source.head == "centred":
            head.centre = self.inputs.double().mean(0).float()
        return head

    def move_centre(self, head: Head, finished: Sequence[Task]) -> None:
        """Call this before each task, once any copy of the earlier head has been taken."""
        if self.source.head == "running" and finished:
            classes = torch.tensor([number for task in finished for number in task])
            head.centre = self.inputs[torch.isin(self.labels, classes)].double().mean(0).float()

    @torch.no_grad()
    def accuracies(self, head: nn.Module, tasks: Sequence[Task]) -> list[float]:
        """Return `accuracy_seen` and `accuracy_first` after the tasks."""
        right = {
            number: (head(self.test[number]).argmax(1) == number).double().mean().item()
            for task in tasks
            for number in task
        }
        return [float(np.mean([right[c] for c in classes])) for classes in (right, tasks[0])]

    def run(self, curriculum: Sequence[Task]) -> NDArray[np.float64]:
        head, learner, found = self.new_head(), self.source.learner, []
        optimizer = torch.optim.Adam(head.parameters(), self.source.learning_rate)
        anchors: list[tuple[Tensor, Tensor]] = []
        for place, task in enumerate(curriculum):
            earlier, order = curriculum[:place], self.draws.order(task)
            old_head, old_classes = copy.deepcopy(head), [c for each in earlier for c in each]
            self.move_centre(head, earlier)
            for epoch in range(self.source.epochs):
                batches = self._batches(order, "learner", task, epoch)
                if isinstance(learner, Lwf):
                    others = self._batches(order, "teacher", task, epoch)
                if isinstance(learner, Replay) and earlier:
                    is_online = self.source.head == "running"
                    buffer = self.draws.buffer(earlier, learner.buffer, is_online=is_online)
                    drawn = self.draws.replayed(buffer, task, epoch)
                    others = self._batches(drawn, "replay", task, epoch)
                    batches = [
                        (torch.cat([new[0], old[0]]), torch.cat([new[1], old[1]]))
                        for new, old in zip(batches, others, strict=True)
                    ]
                for number, (inputs, labels) in enumerate(batches):
                    outputs = head(inputs)
                    loss = functional.cross_entropy(outputs, labels)
                    if isinstance(learner, Ewc):
                        for fisher, anchor in anchors:
                            penalty = (fisher * (_flat(head) - anchor) ** 2).sum()
                            loss = loss + learner.strength * penalty
                    if isinstance(learner, Lwf) and earlier:
                        taught = old_head(others[number][0]).detach()
                        loss = loss + learner.weight(place) * functional.kl_div(
                            (outputs[:, old_classes] / learner.temperature).log_softmax(1),
                            (taught[:, old_classes] / learner.temperature).softmax(1),
                            reduction="batchmean",
                        )
                    optimizer.zero_grad()
                    torch.autograd.backward(loss)
                    optimizer.step()
            if isinstance(learner, Ewc):
                anchors.append((self._fisher(head, order, task), _flat(head).detach()))
            found.append(self.accuracies(head, curriculum[: place + 1]))
        return np.array(found)

    def _batches(
        self, examples: Indices, dropout: str, task: Task, epoch: int
    ) -> list[tuple[Tensor, Tensor]]:
        inputs, size = self.inputs[examples], self.source.batch_size
        if dropout and self.source.head == "paper":
            inputs = inputs * torch.tensor(self.draws.dropout_mask(dropout, task, epoch)) / 0.5
        return list(
            zip(torch.split(inputs, size), torch.split(self.labels[examples], size), strict=True)
        )

    def _fisher(self, head: nn.Module, order: Indices, task: Task) -> Tensor:
        squares = []
        for inputs, labels in self._batches(order, "", task, 0):
            loss = functional.cross_entropy(head(inputs), labels)
            gradients = torch.autograd.grad(loss, list(head.parameters()))
            squares.append(nn.utils.parameters_to_vector(gradients) ** 2)
        return torch.stack(squares).mean(0)


def _flat(head: nn.Module) -> Tensor:
    return nn.utils.parameters_to_vector(head.parameters())
