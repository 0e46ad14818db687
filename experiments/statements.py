"""The SQL that saves a record. The ORM takes longer to build it than the database to run it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, cast

from django.db import DEFAULT_DB_ALIAS, connections

from .holders import wrong_token
from .models import Event, Participation, Study, Trial

PEOPLE, STUDIES, TRIALS, EVENTS = (m._meta.db_table for m in (Participation, Study, Trial, Event))
# What a record can change.
CHANGING = (
    *("status", "active_at", "reserved_until"),
    *("phase", "phase_number", "timed_trials", "mistimed_trials"),
)

if TYPE_CHECKING:

    class Person(Participation):
        """With two of its study's settings."""

        reservation_minutes: int
        longest_break_minutes: int


class Statements:
    """For one participant, in one transaction."""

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

    def answers(self, indices: Sequence[int]) -> dict[int, str]:
        """The record that answered each of these trials, if any has."""
        return dict(self._among(f'SELECT "index", record_id FROM {TRIALS}', '"index"', indices))

    def known_events(self, record_ids: Sequence[str]) -> set[str]:
        rows = self._among(f"SELECT record_id FROM {EVENTS}", "record_id", record_ids)
        return {record_id for [record_id] in rows}

    def event_count(self) -> int:
        [[count]] = self._run(
            f"SELECT COUNT(*) FROM {EVENTS} WHERE participation_id = %s", [self.id]
        )
        return int(count)

    def insert(self, rows: Sequence[Trial] | Sequence[Event]) -> None:
        if rows:
            fields = [field for field in rows[0]._meta.concrete_fields if not field.primary_key]
            columns = ", ".join(f'"{field.column}"' for field in fields)
            self._run(
                f"INSERT INTO {rows[0]._meta.db_table} ({columns}) "
                f"VALUES {', '.join([_places(fields)] * len(rows))}",
                [value for row in rows for value in self._values(row, fields)],
            )

    def _values(self, row: object, fields: Iterable[Any]) -> list[object]:
        return [f.get_db_prep_save(getattr(row, f.attname), self.connection) for f in fields]

    def _among(self, select: str, column: str, values: Sequence[object]) -> list[Any]:
        query = f"{select} WHERE participation_id = %s AND {column} IN {_places(values)}"
        return self._run(query, [self.id, *values]) if values else []

    def _run(self, query: str, values: Sequence[Any]) -> list[Any]:
        with self.connection.cursor() as cursor:
            cursor.execute(query, values)
            return cursor.fetchall() if cursor.description else []


def _places(values: Sequence[object]) -> str:
    return f"({', '.join(['%s'] * len(values))})"
