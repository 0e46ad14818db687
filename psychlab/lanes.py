"""Gunicorn's threaded worker, with a lane of their own for requests that take a study's lock.

In a burst of arrivals these would otherwise wait in every thread, and leave none to save a trial.
"""

import contextlib
import re
import socket
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

TAKES_THE_LOCK = re.compile(rb"POST /api/\S+/(enrolments|finish)/")


class Lanes:
    def __init__(self, threads: int) -> None:
        self.ordinary, self.locking = ThreadPoolExecutor(threads), ThreadPoolExecutor(1)

    def submit(self, handle: Callable[[Any], Any], connection: Any) -> Future[Any]:
        start = b""
        # A request whose first line is yet to come is taken for an ordinary one.
        with contextlib.suppress(OSError):
            start = connection.sock.recv(128, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        if not TAKES_THE_LOCK.match(start):
            return self.ordinary.submit(handle, connection)
        return self.locking.submit(handle, connection)

    def shutdown(self, wait: bool) -> None:
        self.ordinary.shutdown(wait)
        self.locking.shutdown(wait)


class Worker(ThreadWorker):  # type: ignore[misc]
    def get_thread_pool(self) -> Lanes:
        return Lanes(self.cfg.threads)
