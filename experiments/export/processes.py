"""Shares an export's batches among processes."""

import contextlib
import gc
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing.connection import wait
from threading import Thread
from typing import Any, TypeVar

from core import processes

# Below this, starting processes costs more than it saves.
LEAST_BATCHES = 10

T = TypeVar("T")
R = TypeVar("R")
_work: Callable[[Any], Any]


@contextlib.contextmanager
def sharing_out(work: Callable[[T], R], batches: Sequence[T], count: int) -> Iterator[Iterator[R]]:
    """The results in order. Only a few are ever waiting, however slowly they are taken."""
    if count == 1 or len(batches) < LEAST_BATCHES:
        yield map(work, batches)
        return

    def results() -> Iterator[R]:
        waiting: deque[Future[R]] = deque()
        for batch in batches:
            waiting.append(pool.submit(_do, batch))
            if len(waiting) > 2 * count:
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)

    with ProcessPoolExecutor(count, processes.CONTEXT, processes.after_setup(_begin, work)) as pool:
        yield results()


def _begin(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A batch is millions of small tuples, which the collector would keep going over.
    gc.disable()
    Thread(target=_end_with_parent, daemon=True).start()


def _do(batch: Any) -> Any:
    gc.collect()
    return _work(batch)


def _end_with_parent() -> None:
    parent: Any = multiprocessing.parent_process()
    wait([parent.sentinel])
    os._exit(1)
