"""The events by which the page reports teaching time, rests, and looks at the history pool."""

from experiments.paradigms.common.events import EventKind
from experiments.paradigms.common.plans import Plan
from experiments.paradigms.common.records import EventRecord

from .details import teaching_end

TEACHING_STEPS = ("shown", "reviewing", "hidden")


def _check_teaching_time(plan: Plan, record: EventRecord) -> None:
    if not (record.step in TEACHING_STEPS and record.duration_ms):
        steps = ", ".join(TEACHING_STEPS)
        raise ValueError(f"Teaching time needs a duration, and a step: {steps}.")


def _check_review_time(plan: Plan, record: EventRecord) -> None:
    if not (plan.pool and record.step and record.duration_ms):
        raise ValueError("Review time needs a history pool, its review's step, and a duration.")


def _check_review(plan: Plan, record: EventRecord) -> None:
    """A review that arrives during the test is accepted, since it may have waited in an outbox."""
    due = record.before_trial_index or 0
    earlier = {index for index in plan.pool if index < due}
    is_of_earlier = record.trial_index in earlier and record.beside_trial_index in (None, *earlier)
    if not (record.step and is_of_earlier and due <= teaching_end(plan)):
        raise ValueError("A review needs a step, and is of an earlier example in the history pool.")


def _check_rest(plan: Plan, record: EventRecord) -> None:
    if not plan.trial_at(record.trial_index).block or record.duration_ms is None:
        raise ValueError("A rest needs the teaching trial that follows it, and a duration.")


EVENT_KINDS = {
    "rest": EventKind(_check_rest),
    "review": EventKind(_check_review, is_review=True),
    "review_time": EventKind(_check_review_time, is_idle=True, is_timer=True),
    "teaching_time": EventKind(_check_teaching_time, is_idle=True, is_timer=True),
}
