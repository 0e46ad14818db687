"""Each random draw of a run follows from the seed and the draw's purpose alone.

So curricula that share a prefix share its training, and any device or worker draws the same.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from .data import Data, Vectors
from .orders import Indices, Task

CACHED_ORDERS = 128


@dataclass(frozen=True)
class Draws:
    """Examples are numbered through the training set, class after class."""

    data: Data
    seed: int

    def initial_weights(self, outputs: int, width: int, layer: str = "weights") -> Vectors:
        """Draw (outputs, width + 1) weights as torch would, with the bias last."""
        bound, shape = width**-0.5, (outputs, width + 1)
        return self._stream(layer).uniform(-bound, bound, shape).astype(np.float32)

    def network_seed(self, task: Task) -> int:
        """Seed the draws that a lab's own network makes during a task, such as its dropout."""
        return int(self._stream("network", *task).integers(2**63))

    @functools.cached_property
    def order(self) -> Callable[[Task], Indices]:
        """This shuffles a task's examples. It is cached, since each replay buffer asks again."""
        return functools.lru_cache(CACHED_ORDERS)(self._shuffled)

    def _shuffled(self, task: Task) -> Indices:
        bounds = np.cumsum([0, *map(len, self.data.train)])
        members = np.concatenate([np.arange(bounds[each], bounds[each + 1]) for each in task])
        return self._stream("order", *task).permutation(members)

    def dropout_mask(self, purpose: str, task: Task, epoch: int, width: int) -> NDArray[np.uint8]:
        """Draw 1 or 0, with equal chances, for each feature of each of the task's examples."""
        shape = sum(len(self.data.train[each]) for each in task), width
        bits = self._stream(f"dropout {purpose}", epoch, *task).bytes(shape[0] * shape[1] // 8 + 1)
        mask = np.unpackbits(np.frombuffer(bits, np.uint8), count=shape[0] * shape[1])
        return mask.reshape(shape)

    def buffer(self, earlier: Sequence[Task], share: float, *, is_online: bool) -> Indices:
        """Return the replay buffer. A task's part only shrinks, and keeps at least one example."""
        tasks = sorted(earlier)
        if is_online:
            parts = self._online_parts(tasks, share)
        else:
            parts = [round(share * sum(map(len, self.data.train))) // len(tasks)] * len(tasks)
        return np.concatenate(
            [self.order(task)[: max(part, 1)] for task, part in zip(tasks, parts, strict=True)]
        )

    def _online_parts(self, tasks: Sequence[Task], share: float) -> list[int]:
        """Size each task's part from the classes seen so far, as an online learner must.

        Its estimate of the training set may rise, but dropped examples are gone. So a task keeps
        the least that any order of these tasks would have left it, which is the order with the
        smallest classes first.
        """
        sizes = [sum(len(self.data.train[each]) for each in task) / len(task) for task in tasks]
        counts, parts = np.arange(1, len(tasks) + 1), []
        for index, size in enumerate(sizes):
            means = np.cumsum([size, *sorted(sizes[:index] + sizes[index + 1 :])]) / counts
            capacities = np.round(share * (len(self.data.train) * means))
            parts.append(int((capacities // counts).min()))
        return parts

    def picks(self, buffer_size: int, task: Task, epoch: int) -> Indices:
        """Draw one place in the buffer, with replacement, for each of the task's examples."""
        count = sum(len(self.data.train[each]) for each in task)
        return self._stream("replay", epoch, *task).choice(buffer_size, count)

    def _stream(self, purpose: str, *numbers: int) -> Generator:
        return np.random.default_rng([self.seed, *f"{purpose} {numbers}".encode()])
