"""Stores a batch of records on PostgreSQL in one prepared statement, if nothing is unusual.

A transaction takes five round trips, and they cost both sides more than the rows do. This statement
stores nothing unless the run is under way and every record is new.
"""

import contextlib
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from weakref import WeakSet

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, transaction
from django.db.models import Model
from pydantic_core import to_json

from experiments.models import Event, Participation, Trial

from .saving_sql import EVENTS, PEOPLE, STUDIES, TRIALS, Summary, columns_of


def _insertion(model: type[Model], parameter: str) -> str:
    table, columns = model._meta.db_table, ", ".join(f'"{name}"' for name in columns_of(model))
    rows = f"json_populate_recordset(NULL::{table}, {parameter})"
    return f"INSERT INTO {table} ({columns}) SELECT {columns} FROM {rows}, person"


# The parameters are, in order: the participation, the time, the summary's four fields, the trials'
# indices, the events' ids, the most events that may be stored already, the trials and the events.
PREPARE = f"""
PREPARE store_records (bigint, timestamptz, int, int, int, text, int[], text[], int, json, json) AS
WITH person AS (
    UPDATE {PEOPLE} p SET
        active_at = $2,
        reserved_until = $2 + reservation_minutes * interval '1 minute',
        timed_trials = timed_trials + $3,
        mistimed_trials = mistimed_trials + $4,
        phase_number = GREATEST(phase_number, $5),
        phase = CASE WHEN $5 > phase_number THEN $6 ELSE phase END
    FROM {STUDIES} s
    WHERE p.id = $1 AND s.id = study_id
        AND status = '{Participation.Status.IN_PROGRESS}' AND erased_at IS NULL
        AND active_at >= $2 - longest_break_minutes * interval '1 minute'
        AND NOT EXISTS (SELECT FROM {TRIALS} WHERE participation_id = $1 AND "index" = ANY($7))
        AND NOT EXISTS (SELECT FROM {EVENTS} WHERE participation_id = $1 AND record_id = ANY($8))
        AND (SELECT COUNT(*) FROM {EVENTS} WHERE participation_id = $1) <= $9
    RETURNING "window"
), trials AS ({_insertion(Trial, "$10")}), events AS ({_insertion(Event, "$11")})
SELECT "window" FROM person
"""
EXECUTE = f"EXECUTE store_records ({', '.join(['%s'] * 11)})"

# These connections have prepared the statement.
_prepared: WeakSet[Any] = WeakSet()


def is_possible() -> bool:
    return connections[DEFAULT_DB_ALIAS].vendor == "postgresql"


def store(
    participation_id: int,
    now: datetime,
    summary: Summary,
    trials: Sequence[Trial],
    events: Sequence[Event],
    max_events: int,
) -> str | None:
    """Returns the participant's current window, or None if the batch needs a closer look."""
    values: list[Any] = [participation_id, now, *summary, [trial.index for trial in trials]]
    values += [[event.record_id for event in events], max_events - len(events)]
    values += [_as_json(Trial, trials), _as_json(Event, events)]
    connection = connections[DEFAULT_DB_ALIAS]
    savepoint = transaction.atomic() if connection.in_atomic_block else contextlib.nullcontext()
    # Another window's answer may win a race, or a connection pooler may have lost the statement.
    with contextlib.suppress(DatabaseError), savepoint, connection.cursor() as cursor:
        if connection.connection not in _prepared:
            _prepared.add(connection.connection)
            cursor.execute(PREPARE)
        cursor.execute(EXECUTE, values)
        if row := cursor.fetchone():
            return str(row[0])
    return None


def _as_json(model: type[Model], rows: Sequence[Model]) -> str:
    names = columns_of(model)
    return to_json([{name: vars(row)[name] for name in names} for row in rows]).decode()
