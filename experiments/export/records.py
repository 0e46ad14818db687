"""Reads trials and events as tuples, since making models would take most of an export's time."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Func, QuerySet, TextField

from experiments.models import Event, Trial
from experiments.models.records import is_flagged


class TrialRow(NamedTuple):
    participation_id: int
    trial_index: int
    task: int
    kind: str
    stimulus_id: int
    true_class: str
    response: str
    correct: bool
    rt_ms: float
    input_method: str
    requested_ms: float | None
    measured_ms: float | None
    frames: int | None
    refresh_hz: float | None
    clock: str
    longest_frame_ms: float | None
    fixation_ms: float | None
    mask_ms: float | None
    blank_ms: float | None
    height_deg: float | None
    mistimed: bool
    tab_hidden: bool
    interrupted: bool
    # The database formats the times, just as `core.tables.cells.cell` would.
    occurred_at: str
    received_at: str

    @property
    def is_flagged(self) -> bool:
        return is_flagged(self)


class EventRow(NamedTuple):
    participation_id: int
    kind: str
    step: str
    trial_index: int | None
    before_trial_index: int | None
    beside_trial_index: int | None
    duration_ms: float | None
    response: str
    correct: bool | None
    occurred_at: str
    received_at: str


class _FormatTime(Func):
    """Formats a time in the database, which is ten times as fast as doing so in Python."""

    template = """to_char(%(expressions)s, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')"""
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "replace(substr(%(expressions)s || '.000', 1, 23), ' ', 'T') || 'Z'"
        return self.as_sql(compiler, connection, template=template, **context)


def trials_of(people: Collection[int]) -> Iterator[TrialRow]:
    rows = Trial.objects.filter(participation__in=people).with_interruptions()
    names = ["index" if name == "trial_index" else name for name in TrialRow._fields[:-2]]
    times = _FormatTime("answered_at"), _FormatTime("received_at")
    ordered = rows.order_by("participation_id", "index")
    return map(TrialRow._make, _fetch(ordered.values_list(*names, *times)))


def events_of(people: Collection[int]) -> Iterator[EventRow]:
    rows = Event.objects.filter(participation__in=people)
    times = _FormatTime("occurred_at"), _FormatTime("received_at")
    ordered = rows.order_by("participation_id", "occurred_at", "pk")
    return map(EventRow._make, _fetch(ordered.values_list(*EventRow._fields[:-2], *times)))


def _fetch(rows: QuerySet[Any, Any]) -> list[Any]:
    """Run a query without the ORM's conversions, which these columns do not need."""
    with connection.cursor() as cursor:
        cursor.execute(*rows.query.sql_with_params())
        found: list[Any] = cursor.fetchall()
    return found
