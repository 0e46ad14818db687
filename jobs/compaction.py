"""Rewrites a SQLite database after a deletion, so that no copy of what was deleted stays in it.

Overwriting deleted rows is not enough. SQLite leaves old copies of a row in its write-ahead log,
and in the unused part of any page from which it has moved that row.
"""

import secrets
from datetime import timedelta
from pathlib import Path

from django.db import connection
from django.db.backends.utils import CursorWrapper
from django.utils import timezone

from . import lifecycle
from .models import Job
from .running import Attempt

KIND = "compact_database"
# Saving waits while the file is rewritten, so a larger file gets a longer pause between runs.
BYTES_PER_SECOND_OF_PAUSE = 2_000_000
RETRY_S = 5


def request() -> None:
    is_waiting = Job.objects.filter(kind=KIND, state=Job.State.QUEUED).exists()
    if connection.vendor == "sqlite" and not is_waiting:
        title = "Clear deleted data out of the database's file"
        lifecycle.enqueue(KIND, {}, key=f"{KIND}-{secrets.token_hex(8)}", title=title)


def run(attempt: Attempt) -> None:
    pause_s = Path(connection.settings_dict["NAME"]).stat().st_size // BYTES_PER_SECOND_OF_PAUSE
    since = timezone.now() - timedelta(seconds=pause_s)
    if Job.objects.filter(kind=KIND, state=Job.State.DONE, heartbeat_at__gt=since).exists():
        attempt.again_in_s = RETRY_S
        return
    with connection.cursor() as cursor:
        # A reader that holds on to the log would make the rewriting useless.
        is_done = _empty_log(cursor) and cursor.execute("VACUUM") and _empty_log(cursor)
    if not is_done:
        attempt.again_in_s = RETRY_S


def _empty_log(cursor: CursorWrapper) -> bool:
    is_busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy
