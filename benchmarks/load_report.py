"""Runs a crowd, and prints its waits and the processor time that each side took."""

import contextlib
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from tests.support.processes import descendants

from .crowd import Participant


def processor_s(pid: int) -> float:
    """Adds up the time of a process and all that it has started."""
    ticks = 0
    for each in [pid, *descendants(pid)]:
        with contextlib.suppress(OSError):
            ticks += sum(map(int, _status(each)[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _status(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def _database_s() -> float:
    """SQLite runs within the server, and counts towards its time."""
    if connection.vendor != "postgresql":
        return 0
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return processor_s(int(_status(cursor.fetchone()[0])[1]))


def _machine_ticks() -> NDArray[np.int64]:
    return np.array(Path("/proc/stat").read_text().split()[1:9], dtype=np.int64)


def measure(
    people: Sequence[Participant], server_pid: int, read_stored: Callable[[], list[str]]
) -> dict[str, float]:
    """`read_stored` returns the ids of the trials that the database holds afterwards."""

    def clocks_s() -> NDArray[np.float64]:
        times_s = processor_s(server_pid), _database_s(), time.process_time(), time.perf_counter()
        return np.array(times_s)

    started_s, ticks = clocks_s(), _machine_ticks()
    for person in people:
        person.start()
    for person in people:
        person.join()
    server_s, database_s, crowd_s, elapsed_s = clocks_s() - started_s
    ticks = _machine_ticks() - ticks
    *_, idle, waiting, _, _, stolen = ticks / ticks.sum()

    waits_s: dict[str, list[float]] = {}
    for person in people:
        for label, own in person.browser.waits_s.items():
            waits_s.setdefault(label, []).extend(own)
    requests, stored = sum(map(len, waits_s.values())), read_stored()
    acknowledged = [each for person in people for each in person.acknowledged.values()]
    finished = sum(each.status == "finished" for each in people)
    errors = sum((each.browser.errors for each in people), Counter[str]())
    print(
        f"{finished} of {len(people)} finished in {elapsed_s:.0f} s, with at most "
        f"{_most_at_once(people)} at once; {len(acknowledged)} trials acknowledged, {len(stored)} "
        f"stored, {len({*acknowledged} - {*stored})} lost; errors: {dict(errors)}\n"
        f"  {requests / elapsed_s:.0f} requests a second, and {requests / len(people):.0f} for "
        f"each person; the cores were {1 - idle - waiting - stolen:.0%} busy and "
        f"{stolen:.0%} stolen\n"
        f"  processor time for a request: server {1000 * server_s / requests:.2f} ms, database "
        f"{1000 * database_s / requests:.2f} ms, crowd {1000 * crowd_s / requests:.2f} ms"
    )
    if waited_s := [each for person in people for each in person.waiting_page_s]:
        print(f"  {len(waited_s)} saw the waiting page, for {max(waited_s):.0f} s at most")
    for label, own in waits_s.items():
        times_ms = 1000 * np.percentile(own, [50, 99, 100])
        line = "  {:10}{:7}  median {:5.0f} ms, p99 {:5.0f} ms, longest {:5.0f} ms"
        print(line.format(label, len(own), *times_ms), flush=True)
    return {
        "requests a second": requests / elapsed_s,
        "trials a second": len(stored) / elapsed_s,
        "people a minute": 60 * finished / elapsed_s,
        "server's processor ms for a person": 1000 * server_s / len(people),
        "database's processor ms for a person": 1000 * database_s / len(people),
    }


def _most_at_once(people: Sequence[Participant]) -> int:
    changes = sorted(
        (at_s, change)
        for person in people
        for at_s, change in zip(person.under_way_s, (+1, -1), strict=False)
    )
    return int(np.cumsum([0, *(change for _, change in changes)]).max())
