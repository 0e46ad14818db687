"""Extends Gunicorn's threaded worker with separate threads for saving records and for enrolling.

A burst of arrivals would otherwise wait for the study's lock in every thread, leaving none to save
a trial. The extra threads are few, since each competes for the GIL with the lock's holder.
While records queue for a thread, other requests give way, so that the cores go to saving.
"""

import contextlib
import re
import select
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

LOCKING_REQUEST = re.compile(rb"POST /api/\S+/(enrolments|finish)/")
SAVING_REQUEST = re.compile(rb"\w+ /api/participation/(records|progress)/")
SAVING_THREADS = 2
# The wait is bounded, so that pages are still served when saving never catches up.
MAX_GIVE_WAY_S = 0.25
# Only Linux has POLLRDHUP, which reports a client's disconnection sooner.
HUNG_UP = getattr(select, "POLLRDHUP", select.POLLHUP)

Handle = Callable[[Any], Any]


class RequestPools:
    def __init__(self, threads: int) -> None:
        self.ordinary, self.saving, self.locking = map(
            ThreadPoolExecutor, (threads, SAVING_THREADS, 1)
        )
        self.pending_saves, self.caught_up = 0, threading.Condition()

    def submit(self, handle: Handle, connection: Any) -> Future[Any]:
        start = b""
        # A request whose first line is yet to come is taken for an ordinary one.
        with contextlib.suppress(OSError):
            start = connection.sock.recv(128, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        if LOCKING_REQUEST.match(start):
            return self.locking.submit(self._after_saves, _handle_if_connected, handle, connection)
        if not SAVING_REQUEST.match(start):
            return self.ordinary.submit(self._after_saves, handle, connection)
        self._count_saves(+1)
        save = self.saving.submit(handle, connection)
        save.add_done_callback(lambda _: self._count_saves(-1))
        return save

    def _has_caught_up(self) -> bool:
        return self.pending_saves <= SAVING_THREADS

    def _count_saves(self, change: int) -> None:
        with self.caught_up:
            self.pending_saves += change
            if self._has_caught_up():
                self.caught_up.notify_all()

    def _after_saves(self, work: Callable[..., Any], *arguments: Any) -> Any:
        with self.caught_up:
            self.caught_up.wait_for(self._has_caught_up, MAX_GIVE_WAY_S)
        return work(*arguments)

    def shutdown(self, wait: bool) -> None:
        for pool in (self.ordinary, self.saving, self.locking):
            pool.shutdown(wait)


def _handle_if_connected(handle: Handle, connection: Any) -> Any:
    """A page that times out asks again, so answering its first request would lengthen the queue."""
    watcher = select.poll()
    watcher.register(connection.sock, HUNG_UP)
    return not watcher.poll(0) and handle(connection)


class Worker(ThreadWorker):  # type: ignore[misc]
    def get_thread_pool(self) -> RequestPools:
        return RequestPools(self.cfg.threads)
