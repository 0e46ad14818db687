"""An engine trains a learner on many curricula at once, with the fastest trainer that suits it."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray

from . import scenarios
from .autograd.trainer import AutogradTrainer
from .data import Data
from .fast.trainer import FastTrainer
from .learners import Learner
from .means import MeansTrainer
from .orders import Indices, Orders
from .sources import Source
from .traversal import Map, Progress, Trainer, Traversal

CPU_MEMORY_BYTES = 2 * 1024**3
GPU_MEMORY_SHARE = 0.4
# More threads than this would only wait for Python's interpreter lock.
MAX_THREADS = 8

Accuracies = NDArray[np.float64]


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and not torch.cuda.is_available():
        raise ValueError(f"The device {name} is not available: torch finds no CUDA GPU here.")
    return torch.device(name)


class Engine:
    """An engine runs one learner with one seed on one data set."""

    def __init__(
        self,
        data: Data,
        source: Source,
        seed: int = 0,
        device: str = "auto",
        memory_bytes: int | None = None,
        *,
        network: torch.nn.Module | None = None,
        uses_autograd: bool = False,
    ) -> None:
        """`memory_bytes` limits the working memory, which excludes two copies of the data.

        `network` is a lab's own, or the backbone that the source trains. It is never changed.
        `uses_autograd` runs the learner's own loss even where the fast engine could stand in.
        """
        self.data, self.source, self.device = data, source, choose_device(device)
        if memory_bytes is None:
            memory_bytes = CPU_MEMORY_BYTES
            if self.device.type == "cuda":
                total_bytes = torch.cuda.get_device_properties(self.device).total_memory
                memory_bytes = int(GPU_MEMORY_SHARE * total_bytes)
        # The blocks in training get half, and the nodes that wait for their children get half.
        self.memory_bytes = memory_bytes
        self._seed, self._network, self._uses_autograd = seed, network, uses_autograd
        self._trainers: dict[int, Trainer] = {}
        # These count the answers after the last task of all sweeps: by class and output, and the
        # right ones by class.
        self.confusions = np.zeros((len(data.classes), 1), np.int64)
        self.right_counts = np.zeros(len(data.classes), np.int64)

    def sweep(
        self,
        orders: Orders,
        on_progress: Progress = lambda done, total: None,
        *,
        ends_only: bool = False,
    ) -> Accuracies:
        """Return `accuracy_seen` and `accuracy_first`, with the shape (curricula, tasks, 2).

        With `ends_only`, they are NaN except after the first and the last task, as α and β need.
        """
        traversal, places = self._traverse(orders, on_progress, ends_only=ends_only)
        return traversal.accuracies[places]

    def probabilities(
        self, orders: Orders, on_progress: Progress = lambda done, total: None
    ) -> NDArray[np.float32]:
        """Return the softmax after the last task, as (curricula, test examples, outputs)."""
        traversal, places = self._traverse(orders, on_progress, ends_only=True, keeps_outputs=True)
        return torch.from_numpy(traversal.outputs[places]).softmax(2).numpy()

    def class_accuracies(self) -> Accuracies:
        """Return each class's accuracy after the last task, as a mean over the curricula swept."""
        return np.asarray(self.right_counts / self.confusions.sum(axis=1))

    def _traverse(
        self, orders: Orders, on_progress: Progress, **wanted: bool
    ) -> tuple[Traversal, Indices]:
        """Return the finished traversal, and each curriculum's place in it."""
        sorting = np.lexsort(orders.rows.T[::-1])
        # A part of a sample would otherwise bring along the tasks of the whole sample.
        orders = orders.take(sorting).compact()
        trainer = self._trainer(orders)
        traversal = Traversal(trainer, orders, on_progress, **wanted)
        with _threads(self.device, trainer.thread_count) as run_all:
            traversal.run(run_all, self.memory_bytes // 2)
        self.confusions = self.confusions + traversal.confusions
        self.right_counts += traversal.right_counts
        return traversal, np.argsort(sorting)

    def _trainer(self, orders: Orders) -> Trainer:
        data, source = self.data, self.source
        answer_count = len(data.answers.names) if data.answers else 0
        count = scenarios.output_count(source, orders, len(data.classes), answer_count)
        if count in self._trainers:
            return self._trainers[count]
        scenario = scenarios.Scenario(data, source.scenario, count)
        cores = min(torch.get_num_threads(), MAX_THREADS) if self.device.type == "cpu" else 1
        common = data, source, scenario, self._seed, self.device, cores, self.memory_bytes // 2
        trainer: Trainer
        if not isinstance(source.learner, Learner):
            trainer = MeansTrainer(data, source, scenario)
        elif source.suits_fast_engine(has_answers=bool(answer_count)) and not self._uses_autograd:
            trainer = FastTrainer(*common)
        else:
            trainer = AutogradTrainer(*common, self._network)
        return self._trainers.setdefault(count, trainer)


@contextlib.contextmanager
def _threads(device: torch.device, count: int) -> Iterator[Map]:
    """Yield a `map` that runs so many blocks at once.

    A step is too short to split between cores, so each core takes whole blocks. A block's
    arithmetic then does not depend on how many cores there are.
    """
    if device.type != "cpu":
        yield map
        return
    before = torch.get_num_threads()
    # numpy warns if it first looks up these limits in a thread that has no denormal numbers.
    np.finfo(np.float32), np.finfo(np.float64)

    def configure() -> None:
        torch.set_num_threads(1 if count > 1 else before)
        # A task that is soon learnt leaves denormal gradients, on which some processors are slow.
        torch.set_flush_denormal(True)

    pool = ThreadPoolExecutor(count, initializer=configure)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)
