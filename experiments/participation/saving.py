"""Stores a page's records. A batch is stored whole or not at all, and a resend changes nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from experiments.errors import ApiError
from experiments.models import Event, Participation, Trial
from experiments.paradigms.common import timing
from experiments.paradigms.common.plans import Plan, require_on_offer
from experiments.paradigms.common.records import INTERRUPTED, EventRecord, Presentation, TrialRecord
from experiments.paradigms.interface import Paradigm

from . import progress
from .saving_sql import RecordQueries
from .token_cache import CachedRun
from .tutoring import GrowingPlan

# A participant in a default study sends about 250 events.
MAX_EVENTS = 50_000
Record = TrialRecord | EventRecord


def store(run: CachedRun, records: Sequence[Record]) -> tuple[Participation, Plan]:
    """Valid records are stored whatever the participant's status, unless the run was erased.

    The plan that is returned has any trials that these answers decided.
    """
    sql, now = RecordQueries(run.participation_id), timezone.now()
    if not records:
        return sql.read_participation(locks=False), run.plan
    with transaction.atomic():
        person = sql.read_participation(locks=True)
        if person.erased_at:
            return person, run.plan
        growing = GrowingPlan(run)
        trials, events = _new_rows(sql, run, growing, records, now)
        sql.insert(trials)
        sql.insert(events)

        progress.apply_break_limit(person, person.longest_break_minutes)
        if trials or not all(_is_idle(run, event) for event in events):
            if person.status == Participation.Status.IN_PROGRESS:
                person.active_at = now
                person.reserved_until = now + timedelta(minutes=person.reservation_minutes)
                has_erred = any(e.kind == "comprehension" and not e.correct for e in events)
                if has_erred and _has_failed_comprehension(person):
                    person.status = Participation.Status.SCREENED_OUT
            _update_summary(person, run, growing.plan, trials, events)
            sql.update(person)
    return person, growing.plan


def _is_idle(run: CachedRun, event: Event) -> bool:
    kind = run.paradigm.event_kind(event.kind)
    return bool(kind and kind.is_idle) or (event.kind, event.step) == ("feedback", INTERRUPTED)


def _update_summary(
    person: Participation, run: CachedRun, plan: Plan, trials: list[Trial], events: list[Event]
) -> None:
    person.timed_trials += sum(trial.requested_ms is not None for trial in trials)
    person.mistimed_trials += sum(trial.mistimed for trial in trials)
    touched = [*(t.index for t in trials), *(k for e in events for k in (e.trial_index, e.step))]
    for key in touched:
        name = run.phase_of.get(key, "")
        if not name and isinstance(key, int):
            name = run.paradigm.trial_kinds[plan.trials[key].kind].phase
        if (number := run.phase_numbers.get(name, 0)) > person.phase_number:
            person.phase, person.phase_number = name, number


@contextmanager
def _blaming_the_record() -> Iterator[None]:
    """A page gives up on a record that is refused, so this must cover no fault of the server's."""
    try:
        yield
    except ValueError as error:
        raise ApiError("invalid_record", str(error), 400) from error


def _new_rows(
    sql: RecordQueries,
    run: CachedRun,
    growing: GrowingPlan,
    records: Sequence[Record],
    now: datetime,
) -> tuple[list[Trial], list[Event]]:
    indices = [record.trial_index for record in records if isinstance(record, TrialRecord)]
    answered, known, event_count = sql.find_stored(indices, [record.id for record in records])
    trials: list[Trial] = []
    events: dict[str, Event] = {}
    for record in records:
        if isinstance(record, TrialRecord):
            with _blaming_the_record():
                trial = _trial(growing.plan, record, participation_id=sql.id, received_at=now)
            if record.trial_index not in answered:
                trials.append(trial)
                growing.take_answer(trial)
            if answered.setdefault(record.trial_index, record.id) == record.id:
                continue
            # Another window answered first. Its answer stands, and this one is kept beside it.
            event = Event(kind="second_answer", trial_index=trial.index, response=record.response)
        else:
            with _blaming_the_record():
                event = _event(run.paradigm, growing.plan, record)
        event.participation_id, event.record_id = sql.id, record.id
        event.occurred_at, event.received_at = record.at, now
        if record.id not in known:
            events.setdefault(record.id, event)
    if events and event_count + len(events) > MAX_EVENTS:
        raise ApiError("too_many_events", f"A participant may send {MAX_EVENTS} events.", 413)
    return trials, list(events.values())


def _trial(plan: Plan, record: TrialRecord, **row: object) -> Trial:
    planned, shown = plan.trial_at(record.trial_index), record.presentation
    require_on_offer(record.response, list(planned.choices))
    if planned.requested_ms is not None and isinstance(shown, Presentation):
        mistimed = timing.is_mistimed(planned.requested_ms, shown.measured_ms, shown.refresh_hz)
    elif planned.requested_ms is None and not isinstance(shown, Presentation):
        mistimed = False
    else:
        raise ValueError("A timed trial needs its measurements, and a self-paced one has none.")
    return Trial(
        index=record.trial_index,
        record_id=record.id,
        task=planned.task,
        kind=planned.kind,
        stimulus_id=planned.image_id,
        true_class=planned.true_class,
        response=planned.choices[record.response],
        correct=record.response == planned.true_label,
        rt_ms=record.rt_ms,
        input_method=record.input_method,
        height_deg=record.height_deg,
        requested_ms=planned.requested_ms,
        mistimed=mistimed,
        answered_at=record.at,
        **shown.model_dump(),
        **row,
    )


def _event(paradigm: Paradigm, plan: Plan, record: EventRecord) -> Event:
    if (kind := paradigm.event_kind(record.kind)) is None:
        raise ValueError(f"This study has no event of the kind {record.kind!r}.")
    if record.trial_index is not None:
        plan.trial_at(record.trial_index)
    kind.check(plan, record)
    if not kind.is_review and {record.before_trial_index, record.beside_trial_index} != {None}:
        raise ValueError("Only a review is before or beside a trial.")
    event = Event(**record.model_dump(exclude={"id", "at"}))
    question = plan.questions.get(record.step)
    if question and question.kind == record.kind and question.answer is not None:
        event.correct = record.response == question.answer
    return event


def _has_failed_comprehension(participation: Participation) -> bool:
    wrong = participation.events.filter(kind="comprehension", correct=False)
    tries = participation.design.typed_settings().comprehension_tries
    return wrong.values("step").annotate(count=Count("pk")).filter(count__gte=tries).exists()
