"""A participant's position, worked out from their stored records, and how their run ends."""

from collections import defaultdict
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from pydantic import BaseModel, Field

from . import departures, recruiters
from .models import Claim, Participation
from .payments import claims

Status = Participation.Status


class Feedback(BaseModel):
    correct: bool
    answer: str


class Progress(BaseModel):
    next_trial: int
    interrupted_trials: list[int] = Field(description="Started, and not answered.")
    feedback: dict[int, Feedback] = Field(
        description="By index, for trials that give it. That on teaching ends as the test begins."
    )
    feedback_read: list[int] = Field(
        description="Teaching trials whose feedback was moved on from."
    )
    exposure_ms: dict[str, float] = Field(description="Training so far, by step.")
    settled_questions: list[str]
    failed_questions: list[str] = Field(description="Checks got wrong, which may be tried again.")


class Outcome(BaseModel):
    status: Status
    missing_trials: list[int] = []
    missing_questions: list[str] = []
    code: str | None = Field(
        default=None, description="The completion code if finished, or else the claim code."
    )
    hand_back: recruiters.HandBack | None = None


def of(participation: Participation) -> Progress:
    plan = participation.plan
    correct = dict(participation.trials.values_list("index", "correct"))
    started, read, settled, failed = set(), set(), set(), set()
    exposure_ms: dict[str, float] = defaultdict(float)
    for event in participation.events.all():
        if event.kind == "showing":
            started.add(event.trial_index)
        elif event.kind == "feedback":
            read.add(event.trial_index or 0)
        elif event.kind == "exposure":
            exposure_ms[event.step] += event.duration_ms or 0
        elif event.kind == "comprehension" and not event.correct:
            failed.add(event.step)
        elif event.step in plan.questions and event.kind == plan.questions[event.step].kind:
            settled.add(event.step)
    has_begun_test = max(filter(None, [*started, *correct]), default=0) >= plan.first_test_index
    return Progress(
        next_trial=max(correct, default=-1) + 1,
        interrupted_trials=sorted(i for i in started if i is not None and i not in correct),
        feedback={
            index: Feedback(correct=is_correct, answer=plan.trials[index].true_label)
            for index, is_correct in correct.items()
            if plan.trials[index].gives_feedback
            and not (has_begun_test and plan.trials[index].kind == "teach")
        },
        feedback_read=sorted(read),
        exposure_ms=exposure_ms,
        settled_questions=sorted(settled),
        failed_questions=sorted(failed - settled),
    )


@transaction.atomic
def open_window(participation: Participation, window: str) -> None:
    """The newest window is the one that may go on; any other is told so."""
    participation.lock()
    apply_break_limit(participation)
    participation.window = window
    participation.save(update_fields=["window"])


def apply_break_limit(participation: Participation) -> None:
    """The caller holds the lock."""
    is_late = timezone.now() > participation.active_at + _longest_break(participation)
    if is_late and participation.status == Status.IN_PROGRESS:
        participation.status = Status.TIMED_OUT
        participation.save(update_fields=["status"])


@transaction.atomic
def finish(participation: Participation, *, accept_incomplete: bool) -> Outcome:
    """Ends the run if everything has arrived. If not, names what is missing."""
    # Money changes under the study's lock, which is always taken before a participant's.
    participation.study.lock()
    participation.lock()
    apply_break_limit(participation)
    plan = participation.plan
    answered_at = dict(participation.trials.values_list("index", "answered_at"))
    missing_trials = [index for index in range(len(plan.trials)) if index not in answered_at]
    missing_questions = sorted(set(plan.questions) - set(of(participation).settled_questions))

    status = participation.status
    if missing_trials or missing_questions:
        if accept_incomplete and status == Status.IN_PROGRESS:
            status = Status.INCOMPLETE
    elif status in (Status.IN_PROGRESS, Status.INCOMPLETE):
        status = Status.FINISHED
    elif status == Status.TIMED_OUT:
        # The break may have come after the work, which then only waited to be sent.
        deadline = participation.active_at + _longest_break(participation)
        status = Status.FINISHED if max(answered_at.values()) <= deadline else status
    if status != participation.status:
        participation.status, participation.finished_at = status, timezone.now()
        participation.save(update_fields=["status", "finished_at"])
        claim = Claim.objects.filter(participation=participation).first()
        if claim and status == Status.FINISHED:
            claims.record_finish(claim)

    outcome = Outcome(
        status=Status(status), missing_trials=missing_trials, missing_questions=missing_questions
    )
    if status != Status.IN_PROGRESS:
        is_finished = status == Status.FINISHED
        outcome.code = participation.completion_code if is_finished else participation.claim_code
        outcome.hand_back = back = departures.after_run(participation, outcome.code)
        # Whoever was cut short needs our code, by which the researcher finds them.
        if back and back.code and status in (Status.FINISHED, Status.SCREENED_OUT):
            outcome.code = back.code
    return outcome


def _longest_break(participation: Participation) -> timedelta:
    return timedelta(minutes=participation.study.longest_break_minutes)
