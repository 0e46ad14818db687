"""A node here is a network with its optimiser, which each child copies and trains further."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from analysis.continual.data import Data
from analysis.continual.draws import Draws
from analysis.continual.learners import Learner
from analysis.continual.orders import Indices, Task
from analysis.continual.scenarios import TEST, TRAIN, Scenario
from analysis.continual.sources import OWN_HEAD, Source
from analysis.continual.traversal import Nodes, Place, Tested, Trainer

from . import networks
from .lessons import Lesson
from .networks import Network

# A pass without gradients takes at least a batch at once, and otherwise this many numbers.
VALUES_AT_ONCE = 2**19
# A node has its weights, Adam's two moments, and at most two such arrays in its learner's memory.
ARRAYS_PER_NODE = 5


class Node(NamedTuple):
    network: Network
    optimizer: torch.optim.Adam
    memory: Any = None
    # These sum and count the features of the finished tasks, as each task left the network.
    feature_sum: Any = 0
    example_count: int = 0


class AutogradTrainer(Trainer):
    def __init__(
        self,
        data: Data,
        source: Source,
        scenario: Scenario,
        seed: int,
        device: torch.device,
        core_count: int,
        memory_bytes: int,
        network: nn.Module | None,
    ) -> None:
        super().__init__(data, source, scenario)
        self._draws, self._device = Draws(data, seed), device
        self._inputs = [
            torch.from_numpy(np.concatenate(side)).to(device) for side in (data.train, data.test)
        ]
        example = self._inputs[TRAIN][:2]
        # A lazy layer draws its first weights when it is first called.
        with self._seeded(()):
            output_count = scenario.output_count
            self._network = networks.build(source, self._draws, output_count, network, example)
        if source.head == "centred":
            count = len(self._inputs[TRAIN])
            total = self._feature_sum(self._network, np.arange(count))
            self._network.centre = (total / count).float()
        self._frozen = {id(e): e for e in self._network.parameters() if not e.requires_grad}
        weight_bytes = sum(e.nbytes for e in self._network.parameters() if e.requires_grad)
        self.node_bytes = ARRAYS_PER_NODE * weight_bytes
        # A lab's network may draw from torch's one generator, which threads cannot share.
        self.thread_count = 1
        if source.head != OWN_HEAD:
            batch_size = min(2 * source.batch_size, len(self._inputs[TRAIN]))
            example_bytes = self._saved_bytes(example) - self._saved_bytes(example[:1])
            fitting = memory_bytes // (self.node_bytes + batch_size * example_bytes)
            self.thread_count = max(min(core_count, fitting), 1)

    def root(self) -> list[Node]:
        rate, network = self.source.learning_rate, self._network
        groups = [
            {"params": [each for each in part.parameters() if each.requires_grad], "lr": own_rate}
            for part, own_rate in (
                (network.head, rate),
                (network.body, rate * self.source.backbone_rate),
            )
        ]
        return [Node(network, torch.optim.Adam([e for e in groups if e["params"]], fused=True))]

    def train(
        self, nodes: Nodes, part_count: int, parents: Place, children: Place | None
    ) -> Tested | None:
        learner, tasks = self.source.learner, nodes.tasks_of(0)
        assert isinstance(learner, Learner)
        parent: Node = parents.states[parents.indices[0]]
        network, optimizer = copy.deepcopy(parent[:2], dict(self._frozen))
        if parent.example_count:
            network.centre = (parent.feature_sum / parent.example_count).float()
        earlier, task = self.split(tasks)
        if learner.ignores_order and self.source.has_running_centre and len(task) > 1:
            examples = self._draws.order(task)
            network.centre = (self._feature_sum(network, examples) / len(examples)).float()
        common = self.source, self.scenario, self._draws, self._inputs[TRAIN], tasks
        lesson = Lesson(network, parent.network, parent.memory, earlier, task, *common)

        with self._seeded(task):
            network.train()
            for batch in lesson.batches():
                torch.autograd.backward(learner.loss(lesson, batch))
                optimizer.step()
                optimizer.zero_grad()
            network.eval()
            # An overflow in Adam's variance alone would silently freeze the weights.
            variances = [each["exp_avg_sq"] for each in optimizer.state.values()]
            if not all(each.sum().isfinite() for each in (*lesson.weights, *variances)):
                raise self.overflow()
            if children:
                node = Node(network, optimizer, learner.remember(lesson))
                if self.source.has_running_centre:
                    examples = self._draws.order(task)
                    node = node._replace(
                        feature_sum=parent.feature_sum + self._feature_sum(network, examples),
                        example_count=parent.example_count + len(examples),
                    )
                children.states[children.indices[0]] = node
            return self._test(network, nodes, tasks) if nodes.needs_test else None

    @torch.no_grad()
    def _test(self, network: Network, nodes: Nodes, tasks: Sequence[Task]) -> Tested:
        scenario = self.scenario
        seen = scenario.examples(tasks, TEST)
        shown = np.arange(len(self._inputs[TEST])) if nodes.needs_outputs else seen
        outputs = torch.cat(list(map(network, self._pieces(TEST, shown)))).cpu().numpy()
        outputs[scenario.ignored_outputs(tasks)[scenario.classes[TEST][shown]]] = -np.inf
        scored = outputs[seen] if nodes.needs_outputs else outputs
        right_counts, confusions = scenario.count_answers(tasks, seen, scored)
        return Tested(
            right_counts[None], confusions, outputs[None] if nodes.needs_outputs else None
        )

    @torch.no_grad()
    def _feature_sum(self, network: Network, examples: Indices) -> Tensor:
        sums = [network.body(each).double().sum(0) for each in self._pieces(TRAIN, examples)]
        return torch.stack(sums).sum(0)

    def _pieces(self, side: int, examples: Indices) -> Iterator[Tensor]:
        size = max(VALUES_AT_ONCE // self.data.width, self.source.batch_size)
        for indices in torch.split(torch.from_numpy(examples).to(self._device), size):
            yield self._inputs[side].index_select(0, indices)

    def _saved_bytes(self, inputs: Tensor) -> int:
        """Measure what a forward pass keeps for the backward pass."""
        sizes: list[int] = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda e: sizes.append(e.nbytes), torch.tensor
        ):
            self._network(inputs)
        return sum(sizes)

    @contextlib.contextmanager
    def _seeded(self, task: Task) -> Iterator[None]:
        """Seed torch for a lab's network, and put its generator back as it was afterwards."""
        is_own, gpus = self.source.head == OWN_HEAD, [self._device] * (self._device.type == "cuda")
        with torch.random.fork_rng(gpus, enabled=is_own):
            if is_own:
                torch.manual_seed(self._draws.network_seed(task))
            yield
