"""Helpers that give a test stored files of its own, and interleave a sweep with other work."""

import os
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage

from core import stored_files
from psychlab.storage import sweep

NO_AGE = timedelta(0)


def paths():
    return {file.path for file in stored_files.listing() if not file.path.startswith("reused/")}


def make_old(hours=48):
    """Backdate every file on the disk."""
    then = time.time() - 3600 * hours
    for file in stored_files.listing():
        os.utime(default_storage.path(file.path), (then, then))


def free(**options):
    """The test's database is newer than files that have been backdated."""
    return sweep.free(**{"trusts_database": True} | options)


def interleave(run_sweep, write, turns):
    """Make the writer's n-th call to the storage come just before the sweep's `turns[n]`-th.

    The writer's further calls follow its last turn at once.
    """
    sweeper, due, calls = threading.current_thread(), Counter(turns), Counter()
    may_go, has_stopped, depth = threading.Semaphore(0), threading.Semaphore(0), threading.local()

    def before_call():
        if threading.current_thread() is sweeper:
            for _ in range(due.pop(calls["sweep"], 0)):
                if not calls["ended"]:
                    may_go.release()
                    has_stopped.acquire()
            calls["sweep"] += 1
        elif calls["writer"] < len(turns):
            calls["writer"] += 1
            has_stopped.release()
            may_go.acquire()

    def hooked(function):
        def call(*arguments):
            # Only the outermost call counts, since one function of the storage may use another.
            if getattr(depth, "is_inside", False):
                return function(*arguments)
            before_call()
            depth.is_inside = True
            try:
                result = function(*arguments)
                return list(result) if function.__name__ == "listing" else result
            finally:
                depth.is_inside = False

        return call

    def write_and_stop():
        try:
            write()
        finally:
            calls["ended"] = 1
            has_stopped.release()

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as pool:
        for name in ("exists", "save", "open", "delete"):
            patch.setattr(default_storage, name, hooked(getattr(default_storage, name)))
        for name in ("listing", "move"):
            patch.setattr(stored_files, name, hooked(getattr(stored_files, name)))
        written = pool.submit(write_and_stop)
        has_stopped.acquire()
        try:
            run_sweep()
        finally:
            may_go.release(len(turns))
        written.result()
