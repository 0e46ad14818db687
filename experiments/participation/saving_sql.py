"""The SQL that saves a record. The ORM takes longer to build it than the database to run it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model

from experiments.models import Event, Participation, Study, Trial

from .token_cache import wrong_token

PEOPLE, STUDIES, TRIALS, EVENTS = (m._meta.db_table for m in (Participation, Study, Trial, Event))
# Saving a record can change only these columns of a participation.
CHANGING = (
    *("status", "active_at", "reserved_until"),
    *("phase", "phase_number", "timed_trials", "mistimed_trials"),
)
PERSON_QUERY = (
    f'SELECT {", ".join(CHANGING)}, "window", erased_at, reservation_minutes, '
    f"longest_break_minutes FROM {PEOPLE} p JOIN {STUDIES} s ON s.id = study_id WHERE p.id = %s"
)
PERSON_UPDATE = f"UPDATE {PEOPLE} SET {', '.join(f'{c} = %s' for c in CHANGING)} WHERE id = %s"


@dataclass
class Person:
    """Holds what saving needs of a participation and its study, in the query's order."""

    status: str
    active_at: datetime
    reserved_until: datetime
    phase: str
    phase_number: int
    timed_trials: int
    mistimed_trials: int
    window: str
    erased_at: datetime | None
    reservation_minutes: int
    longest_break_minutes: int

    def add(self, summary: "Summary") -> None:
        self.timed_trials += summary.timed_trials
        self.mistimed_trials += summary.mistimed_trials
        if summary.phase_number > self.phase_number:
            self.phase, self.phase_number = summary.phase, summary.phase_number


class Summary(NamedTuple):
    """Holds what a batch adds to a participation's counts, and the latest phase that it is from."""

    timed_trials: int
    mistimed_trials: int
    phase_number: int
    phase: str


class StoredAnswer(NamedTuple):
    record_id: str
    is_correct: bool


class StoredRecords(NamedTuple):
    # The answers are keyed by their trial's index.
    answers: dict[int, StoredAnswer]
    event_ids: set[str]
    # The count covers all the participant's events.
    event_count: int


class RecordQueries:
    """Runs one participant's queries, within one transaction."""

    def __init__(self, participation_id: int) -> None:
        self.id, self.connection = participation_id, connections[DEFAULT_DB_ALIAS]

    def read_person(self, *, locks: bool) -> Person:
        has_row_locks = locks and self.connection.features.has_select_for_no_key_update
        lock = " FOR NO KEY UPDATE OF p" if has_row_locks else ""
        for row in self._run(PERSON_QUERY + lock, [self.id]):
            # SQLite returns times without their zone.
            values: Any = (v.replace(tzinfo=UTC) if isinstance(v, datetime) else v for v in row)
            return Person(*values)
        raise wrong_token()

    def find_stored(self, indices: Sequence[int], record_ids: Sequence[str]) -> StoredRecords:
        """Finds which records are stored already, in one query because round trips are slow."""
        own = f"WHERE participation_id = {self.id:d}"
        query = f"SELECT 'count', COUNT(*), '', FALSE FROM {EVENTS} {own} UNION ALL "
        query += f"SELECT 'event', 0, record_id, FALSE FROM {EVENTS} {own}"
        query += f" AND record_id IN {_placeholders(record_ids)}"
        if indices:
            query += f""" UNION ALL SELECT 'trial', "index", record_id, correct FROM {TRIALS}"""
            query += f' {own} AND "index" IN {_placeholders(indices)}'
        rows = self._run(query, [*record_ids, *indices])
        return StoredRecords(
            answers={
                index: StoredAnswer(record_id, bool(is_correct))
                for kind, index, record_id, is_correct in rows
                if kind == "trial"
            },
            event_ids={record_id for kind, _, record_id, _ in rows if kind == "event"},
            event_count=next(count for kind, count, *_ in rows if kind == "count"),
        )

    def write(self, person: Person | None, *tables: Sequence[Model]) -> None:
        """Inserts each table's new rows, and updates the person if one is given."""
        statements = [_insertion(rows) for rows in tables if rows]
        if person:
            statements.append((PERSON_UPDATE, [*(getattr(person, c) for c in CHANGING), self.id]))
        if statements and self.connection.vendor == "postgresql":
            # Its driver takes several statements in one round trip.
            query = "; ".join(query for query, _ in statements)
            statements = [(query, [value for _, values in statements for value in values])]
        adapt = self.connection.ops.adapt_datetimefield_value
        for query, values in statements:
            self._run(query, [adapt(v) if isinstance(v, datetime) else v for v in values])

    def _run(self, query: str, values: Sequence[Any]) -> list[Any]:
        with self.connection.cursor() as cursor:
            cursor.execute(query, values)
            return cursor.fetchall() if cursor.description else []


def _insertion(rows: Sequence[Model]) -> tuple[str, list[Any]]:
    columns = columns_of(type(rows[0]))
    quoted = '", "'.join(columns)
    query = f'INSERT INTO {rows[0]._meta.db_table} ("{quoted}") VALUES '
    query += ", ".join([_placeholders(columns)] * len(rows))
    return query, [getattr(row, name) for row in rows for name in columns]


@cache
def columns_of(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if not field.primary_key]


def _placeholders(values: Sequence[object]) -> str:
    return f"({', '.join(['%s'] * len(values))})"
