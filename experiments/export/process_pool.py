"""Runs an export's batches in several processes.

Each worker keeps its function, and so its cached designs and stimuli, and collects garbage only
between batches. `Pool.imap` takes a quarter more processor time, and more memory.
"""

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

# With fewer batches than this, starting processes costs more time than it saves.
MIN_PARALLEL_BATCHES = 25

T = TypeVar("T")
R = TypeVar("R")
_function: Callable[[Any], Any]


def parallel_map(function: Callable[[T], R], batches: Sequence[T], count: int) -> Iterator[R]:
    """Yield the results in order. Only a few are held in memory, however slowly they are read."""
    if count == 1 or len(batches) < MIN_PARALLEL_BATCHES:
        yield from map(function, batches)
        return
    start_worker = processes.after_setup(_start_worker, function)
    pending: deque[Future[R]] = deque()
    with ProcessPoolExecutor(count, processes.CONTEXT, start_worker) as pool:
        for batch in batches:
            pending.append(pool.submit(_call, batch))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    Thread(target=_exit_with_parent, daemon=True).start()


def _call(batch: Any) -> Any:
    gc.collect()
    return _function(batch)


def _exit_with_parent() -> None:
    parent: Any = multiprocessing.parent_process()
    wait([parent.sentinel])
    os._exit(1)
