"""Stores a page's records. A batch is stored whole or not at all, and a resend changes nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from experiments.errors import ApiError
from experiments.models import Event, Participation, Trial
from experiments.paradigms.common import timing
from experiments.paradigms.common.plans import Plan, require_on_offer
from experiments.paradigms.common.records import INTERRUPTED, EventRecord, Presentation, TrialRecord
from experiments.paradigms.interface import Paradigm

from . import progress, saving_at_once
from .saving_sql import RecordQueries, StoredAnswer, StoredRecords, Summary
from .token_cache import CachedRun
from .tutoring import GrowingPlan

# A participant in a default study sends about 250 events.
MAX_EVENTS = 50_000
Record = TrialRecord | EventRecord
Status = Participation.Status


class Saved(NamedTuple):
    status: str
    window: str
    # The plan has any trials that these answers decided.
    plan: Plan
    # These are the batch's trials by index, with whichever answer to each was stored first.
    answers: dict[int, StoredAnswer]


def store(run: CachedRun, records: Sequence[Record]) -> Saved:
    """Valid records are stored whatever the participant's status, unless the run was erased."""
    if not records:
        person = RecordQueries(run.participation_id).read_person(locks=False)
        return Saved(person.status, person.window, run.plan, {})
    return _store_if_ordinary(run, records) or _store_under_lock(run, records)


def _store_if_ordinary(run: CachedRun, records: Sequence[Record]) -> Saved | None:
    """Most batches are new, decide no trial and end no run, so nothing need be read first."""
    if run.plan.undecided or not saving_at_once.is_possible():
        return None
    now, nothing = timezone.now(), StoredRecords({}, set(), 0)
    try:
        trials, events = _new_rows(run, GrowingPlan(run), nothing, records, now)
    except ApiError:
        return None
    if _count_wrong_checks(events) or not _is_progress(run, trials, events):
        return None
    summary = _summarise(run, run.plan, trials, events)
    window = saving_at_once.store(run.participation_id, now, summary, trials, events, MAX_EVENTS)
    return None if window is None else Saved(Status.IN_PROGRESS, window, run.plan, nothing.answers)


@transaction.atomic
def _store_under_lock(run: CachedRun, records: Sequence[Record]) -> Saved:
    sql, now = RecordQueries(run.participation_id), timezone.now()
    person = sql.read_person(locks=True)
    if person.erased_at:
        return Saved(person.status, person.window, run.plan, {})
    growing, before = GrowingPlan(run), copy(person)
    indices = [record.trial_index for record in records if isinstance(record, TrialRecord)]
    stored = sql.find_stored(indices, [record.id for record in records])
    trials, events = _new_rows(run, growing, stored, records, now)

    if progress.has_overrun_break(person, person.longest_break_minutes):
        person.status = Status.TIMED_OUT
    if _is_progress(run, trials, events):
        if person.status == Status.IN_PROGRESS:
            person.active_at = now
            person.reserved_until = now + timedelta(minutes=person.reservation_minutes)
            if _fails_comprehension(run, events):
                person.status = Status.SCREENED_OUT
        person.add(_summarise(run, growing.plan, trials, events))
    sql.write(person if person != before else None, trials, events, growing.extensions)
    return Saved(person.status, person.window, growing.plan, stored.answers)


def _is_progress(run: CachedRun, trials: list[Trial], events: list[Event]) -> bool:
    return bool(trials) or not all(_is_idle(run, event) for event in events)


def _is_idle(run: CachedRun, event: Event) -> bool:
    kind = run.paradigm.event_kind(event.kind)
    return bool(kind and kind.is_idle) or (event.kind, event.step) == ("feedback", INTERRUPTED)


def _summarise(run: CachedRun, plan: Plan, trials: list[Trial], events: list[Event]) -> Summary:
    latest = 0, ""
    touched = [*(t.index for t in trials), *(k for e in events for k in (e.trial_index, e.step))]
    for key in touched:
        name = run.phase_of.get(key, "")
        if not name and isinstance(key, int):
            name = run.paradigm.trial_kinds[plan.trials[key].kind].phase
        latest = max(latest, (run.phase_numbers.get(name, 0), name))
    timed = sum(trial.requested_ms is not None for trial in trials)
    return Summary(timed, sum(trial.mistimed for trial in trials), *latest)


@contextmanager
def _blaming_the_record() -> Iterator[None]:
    """A page gives up on a record that is refused, so this must cover no fault of the server's."""
    try:
        yield
    except ValueError as error:
        raise ApiError("invalid_record", str(error), 400) from error


def _new_rows(
    run: CachedRun,
    growing: GrowingPlan,
    stored: StoredRecords,
    records: Sequence[Record],
    now: datetime,
) -> tuple[list[Trial], list[Event]]:
    """Also adds the new trials to `stored.answers`."""
    (answered, known, event_count), owner_id = stored, run.participation_id
    trials: list[Trial] = []
    events: dict[str, Event] = {}
    for record in records:
        if isinstance(record, TrialRecord):
            with _blaming_the_record():
                trial = _trial(growing.plan, record, participation_id=owner_id, received_at=now)
            if record.trial_index not in answered:
                trials.append(trial)
                growing.take_answer(trial)
                answered[trial.index] = StoredAnswer(record.id, trial.correct)
            if answered[trial.index].record_id == record.id:
                continue
            # Another window answered first. Its answer stands, and this one is kept beside it.
            event = Event(kind="second_answer", trial_index=trial.index, response=record.response)
        else:
            with _blaming_the_record():
                event = _event(run.paradigm, growing.plan, record)
        event.participation_id, event.record_id = owner_id, record.id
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


def _count_wrong_checks(events: list[Event]) -> Counter[str]:
    return Counter(e.step for e in events if e.kind == "comprehension" and not e.correct)


def _fails_comprehension(run: CachedRun, new_events: list[Event]) -> bool:
    if not (wrong := _count_wrong_checks(new_events)):
        return False
    person = Participation.objects.get(pk=run.participation_id)
    earlier = person.events.filter(kind="comprehension", correct=False)
    wrong.update(earlier.values_list("step", flat=True))
    return max(wrong.values()) >= person.design.typed_settings().comprehension_tries
