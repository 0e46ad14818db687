"""Gunicorn's threaded worker, with threads set aside for saving records and for a study's lock.

A burst of arrivals would otherwise wait for the lock in every thread, and leave none to save a
trial. Those threads are few, since each slows whoever holds the lock by its turn at the GIL.
"""

import contextlib
import re
import select
import socket
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

TAKES_THE_LOCK = re.compile(rb"POST /api/\S+/(enrolments|finish)/")
KEEPS_A_RUN_GOING = re.compile(rb"\w+ /api/participation/(records|progress)/")
SAVING_THREADS = 2
# Linux has the first.
HUNG_UP = getattr(select, "POLLRDHUP", select.POLLHUP)

Handle = Callable[[Any], Any]


class Lanes:
    def __init__(self, threads: int) -> None:
        self.ordinary, self.saving, self.locking = map(
            ThreadPoolExecutor, (threads, SAVING_THREADS, 1)
        )

    def submit(self, handle: Handle, connection: Any) -> Future[Any]:
        start = b""
        # A request whose first line is yet to come is taken for an ordinary one.
        with contextlib.suppress(OSError):
            start = connection.sock.recv(128, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        if TAKES_THE_LOCK.match(start):
            return self.locking.submit(_unless_given_up, handle, connection)
        lane = self.saving if KEEPS_A_RUN_GOING.match(start) else self.ordinary
        return lane.submit(handle, connection)

    def shutdown(self, wait: bool) -> None:
        for lane in (self.ordinary, self.saving, self.locking):
            lane.shutdown(wait)


def _unless_given_up(handle: Handle, connection: Any) -> Any:
    """A page that tires of waiting asks again. To answer both would keep the queue growing."""
    watcher = select.poll()
    watcher.register(connection.sock, HUNG_UP)
    return not watcher.poll(0) and handle(connection)


class Worker(ThreadWorker):  # type: ignore[misc]
    def get_thread_pool(self) -> Lanes:
        return Lanes(self.cfg.threads)
