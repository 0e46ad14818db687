"""Keeps a sweep apart from backups and from other sweeps. The lock ends if its holder dies."""

import contextlib
from collections.abc import Iterator

import filelock
from django.conf import settings
from django.db import connection

# PostgreSQL's advisory locks go by a number, and this one is arbitrary.
LOCK_NUMBER = 7_301_952_846


class BusyError(Exception):
    """A backup or a sweep has the lock."""


@contextlib.contextmanager
def hold(*, waits: bool) -> Iterator[None]:
    """It needs no table, since a backup must work before an upgrade's migrations have run."""
    if connection.vendor == "sqlite":
        lock = filelock.FileLock(settings.HOME / "storage.lock")
        try:
            held = lock.acquire(blocking=waits)
        except filelock.Timeout:
            raise BusyError from None
        with held:
            yield
        return
    # The processes of a site on PostgreSQL may be on several machines.
    with connection.cursor() as cursor:
        function = "pg_advisory_lock" if waits else "pg_try_advisory_lock"
        cursor.execute(f"SELECT {function}(%s)", [LOCK_NUMBER])
        if cursor.fetchone() == (False,):
            raise BusyError
        try:
            yield
        finally:
            # This raises an error if the connection, and so the lock, was lost meanwhile.
            cursor.execute("SELECT pg_advisory_unlock(%s)", [LOCK_NUMBER])
