"""The SQL that saves a record. The ORM takes longer to build it than the database to run it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from django.db import DEFAULT_DB_ALIAS, connections

from experiments.models import Event, Participation, Study, Trial

from .token_cache import wrong_token

PEOPLE, STUDIES, TRIALS, EVENTS = (m._meta.db_table for m in (Participation, Study, Trial, Event))
# Saving a record can change only these columns of a participation.
CHANGING = (
    *("status", "active_at", "reserved_until"),
    *("phase", "phase_number", "timed_trials", "mistimed_trials"),
)

if TYPE_CHECKING:

    class Person(Participation):
        """The query adds two of the study's settings to a participation."""

        reservation_minutes: int
        longest_break_minutes: int


class StoredRecords(NamedTuple):
    # Each answered trial's index maps to the id of the record that answered it.
    answers: dict[int, str]
    event_ids: set[str]
    # The count covers all the participant's events.
    event_count: int


class RecordQueries:
    """Runs one participant's queries, within one transaction."""

    def __init__(self, participation_id: int) -> None:
        self.id, self.connection = participation_id, connections[DEFAULT_DB_ALIAS]

    def read_participation(self, *, locks: bool) -> "Person":
        has_row_locks = locks and self.connection.features.has_select_for_no_key_update
        query = (
            f'SELECT p.id, "window", erased_at, {", ".join(CHANGING)}, reservation_minutes, '
            f"longest_break_minutes FROM {PEOPLE} p JOIN {STUDIES} s ON s.id = study_id "
            f"WHERE p.id = %s {'FOR NO KEY UPDATE OF p' if has_row_locks else ''}"
        )
        for person in Participation.objects.raw(query, [self.id]):
            return cast("Person", person)
        raise wrong_token()

    def update(self, person: Participation) -> None:
        assignments = ", ".join(f"{name} = %s" for name in CHANGING)
        values = self._values(person, map(person._meta.get_field, CHANGING))
        self._run(f"UPDATE {PEOPLE} SET {assignments} WHERE id = %s", [*values, self.id])

    def find_stored(self, indices: Sequence[int], record_ids: Sequence[str]) -> StoredRecords:
        """Finds which records are stored already, in one query because round trips are slow."""
        own = f"WHERE participation_id = {self.id:d}"
        query = f"SELECT 'count', COUNT(*), '' FROM {EVENTS} {own} UNION ALL "
        query += f"SELECT 'event', 0, record_id FROM {EVENTS} {own}"
        query += f" AND record_id IN {_placeholders(record_ids)}"
        if indices:
            query += f""" UNION ALL SELECT 'trial', "index", record_id FROM {TRIALS} {own}"""
            query += f' AND "index" IN {_placeholders(indices)}'
        rows = self._run(query, [*record_ids, *indices])
        return StoredRecords(
            answers={index: record_id for kind, index, record_id in rows if kind == "trial"},
            event_ids={record_id for kind, _, record_id in rows if kind == "event"},
            event_count=next(count for kind, count, _ in rows if kind == "count"),
        )

    def insert(self, rows: Sequence[Trial] | Sequence[Event]) -> None:
        if rows:
            fields = [field for field in rows[0]._meta.concrete_fields if not field.primary_key]
            columns = ", ".join(f'"{field.column}"' for field in fields)
            self._run(
                f"INSERT INTO {rows[0]._meta.db_table} ({columns}) "
                f"VALUES {', '.join([_placeholders(fields)] * len(rows))}",
                [value for row in rows for value in self._values(row, fields)],
            )

    def _values(self, row: object, fields: Iterable[Any]) -> list[object]:
        return [f.get_db_prep_save(getattr(row, f.attname), self.connection) for f in fields]

    def _run(self, query: str, values: Sequence[Any]) -> list[Any]:
        with self.connection.cursor() as cursor:
            cursor.execute(query, values)
            return cursor.fetchall() if cursor.description else []


def _placeholders(values: Sequence[object]) -> str:
    return f"({', '.join(['%s'] * len(values))})"
