"""A participant's position, worked out from their stored records, and how their run ends."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from pydantic import BaseModel, Field

from experiments import recruiters
from experiments.models import Claim, Participation, Study
from experiments.monitoring import quality
from experiments.paradigms.common.plans import Plan
from experiments.paradigms.common.records import INTERRUPTED
from experiments.paradigms.common.showing import TrialToShow
from experiments.paradigms.interface import Paradigm
from experiments.payments import claims, scheduling
from experiments.studies import invitations, stages

from . import departures, history_pool
from .saving_sql import Person, StoredAnswer
from .token_cache import CachedRun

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
    flashes_shown: list[str] = Field(description="By step. A flash is shown only once.")
    settled_questions: list[str]
    failed_questions: list[str] = Field(description="Checks got wrong, which may be tried again.")
    skipped_phases: list[str] = Field(default=[], description="By a preview.")


class Outcome(BaseModel):
    status: Status
    missing_trials: list[int] = []
    missing_questions: list[str] = []
    code: str | None = Field(
        default=None, description="The completion code if finished, or else the claim code."
    )
    hand_back: recruiters.HandBack | None = None
    is_erased: bool = False
    invitation: invitations.Invitation | None = Field(default=None, description="To a follow-up.")


def read_progress(participation: Participation, paradigm: Paradigm) -> Progress:
    correct = dict(participation.trials.values_list("index", "correct"))
    plan = participation.refresh_plan()
    started, settled, failed, flashed = set(), set(), set(), set()
    exposure_ms: dict[str, float] = defaultdict(float)
    skipped, skipped_trials = participation.skipped_phases, participation.skipped_trials
    read = set(skipped_trials)
    for step in (step for phase in skipped for step in phase.steps):
        if step in plan.exposures:
            exposure_ms[step] = plan.exposures[step].requested_ms
        else:
            settled.add(step)
    columns = ("kind", "step", "trial_index", "duration_ms", "correct")
    for event in participation.events.values_list(*columns, named=True):
        if event.kind == "showing":
            started.add(event.trial_index or 0)
        elif event.kind == "feedback" and event.step != INTERRUPTED:
            read.add(event.trial_index or 0)
        elif event.kind == "flash":
            flashed.add(event.step)
        elif event.kind == "exposure":
            exposure_ms[event.step] += event.duration_ms or 0
        elif event.kind == "comprehension" and not event.correct:
            failed.add(event.step)
        elif event.step in plan.questions and event.kind == plan.questions[event.step].kind:
            settled.add(event.step)
    hidden_from = paradigm.hides_examples_from(plan)
    is_hidden = hidden_from is not None and any(i >= hidden_from for i in [*started, *correct])
    return Progress(
        next_trial=max([*correct, *skipped_trials], default=-1) + 1,
        interrupted_trials=sorted(started - correct.keys()),
        feedback={
            index: Feedback(correct=is_correct, answer=plan.trials[index].true_label)
            for index, is_correct in correct.items()
            if plan.trials[index].gives_feedback and not is_hidden
        },
        feedback_read=sorted(read),
        exposure_ms=exposure_ms,
        flashes_shown=sorted(flashed),
        settled_questions=sorted(settled),
        failed_questions=sorted(failed - settled),
        skipped_phases=[phase.name for phase in skipped],
    )


def feedback_on(
    run: CachedRun, plan: Plan, answers: Mapping[int, StoredAnswer]
) -> dict[int, Feedback]:
    """Gives feedback on the stored answers, which another window may have given first."""
    wanted = [index for index in answers if plan.trials[index].gives_feedback]
    if not wanted or history_pool.has_begun_test(run.paradigm, plan, run.participation_id):
        return {}
    return {
        index: Feedback(correct=answers[index].is_correct, answer=plan.trials[index].true_label)
        for index in wanted
    }


def trials_after(run: CachedRun, plan: Plan, index: int) -> list[TrialToShow]:
    """Describes the trial that follows an answer, and any others which that answer decided."""
    has_decided = run.is_tutored and plan.trials[index].gives_feedback
    return run.paradigm.trials_to_show(
        plan, index + 1, len(plan.trials) if has_decided else index + 2
    )


@transaction.atomic
def open_window(participation: Participation, window: str) -> None:
    """The newest window is the one that may go on; any other is told so."""
    participation.lock()
    apply_break_limit(participation, participation.study.longest_break_minutes)
    participation.window = window
    participation.save(update_fields=["window"])


def has_overrun_break(person: Participation | Person, longest_break_minutes: int) -> bool:
    is_late = timezone.now() - person.active_at > timedelta(minutes=longest_break_minutes)
    return is_late and person.status == Status.IN_PROGRESS


def apply_break_limit(participation: Participation, longest_break_minutes: int) -> None:
    """Ends a run whose break was too long. The caller must hold the participation's lock."""
    if has_overrun_break(participation, longest_break_minutes):
        participation.status = Status.TIMED_OUT
        participation.save(update_fields=["status"])


@transaction.atomic
def finish(participation: Participation, *, accept_incomplete: bool) -> Outcome:
    """Ends the run if everything has arrived. If not, names what is missing."""
    # Money changes under the study's lock, which is always taken before a participant's.
    participation.study.lock()
    participation.lock()
    apply_break_limit(participation, participation.study.longest_break_minutes)
    if participation.status in (Status.WITHDRAWN, Status.ERASED):
        return outcome_of(participation)
    plan = participation.refresh_plan()
    answered_at = dict(participation.trials.values_list("index", "answered_at"))
    missing_trials = sorted(
        {*range(len(plan.trials))} - {*answered_at, *participation.skipped_trials}
    )
    settled = read_progress(participation, participation.study.paradigm).settled_questions
    missing_questions = sorted(set(plan.questions) - set(settled))

    status = participation.status
    if missing_trials or missing_questions:
        if accept_incomplete and status == Status.IN_PROGRESS:
            status = Status.INCOMPLETE
    elif status in (Status.IN_PROGRESS, Status.INCOMPLETE):
        status = Status.FINISHED
    elif status == Status.TIMED_OUT:
        # The break may have come after the work, which then only waited to be sent.
        longest_break = timedelta(minutes=participation.study.longest_break_minutes)
        deadline = participation.active_at + longest_break
        status = Status.FINISHED if all(at <= deadline for at in answered_at.values()) else status
    if status != participation.status:
        participation.status, participation.finished_at = status, timezone.now()
        participation.save(update_fields=["status", "finished_at"])
        claim = Claim.objects.filter(participation=participation).first()
        if claim and status == Status.FINISHED:
            claims.record_finish(claim)
            quality.assess(participation)
        if participation.stage_id and status == Status.FINISHED:
            _count_towards_stage(participation)
    missing = {"missing_trials": missing_trials, "missing_questions": missing_questions}
    return outcome_of(participation).model_copy(update=missing)


def _count_towards_stage(person: Participation) -> None:
    assert person.stage
    stages.record_score(person)
    # Finishing must not fail with the decision. If this is lost, the next arrival decides.
    transaction.on_commit(lambda: stages.advance(person.study, person.mode), robust=True)
    if person.mode == Participation.Mode.LIVE and stages.has_closed(person.stage, person.design):
        scheduling.schedule_listings(person.study)


def outcome_of(participation: Participation) -> Outcome:
    status, is_finished = Status(participation.status), participation.has_finished
    outcome = Outcome(status=status, is_erased=participation.erased_at is not None)
    if status != Status.IN_PROGRESS:
        outcome.code = participation.completion_code if is_finished else participation.claim_code
        outcome.hand_back = back = departures.after_run(participation, outcome.code)
        # Whoever was cut short needs our code, by which the researcher finds them.
        if back and back.code and (is_finished or status == Status.SCREENED_OUT):
            outcome.code = back.code
    follow_up, recruitment = participation.study.second_part, participation.recruitment
    # A recruiter that pays invites its own people, or they would come back unpaid by it.
    is_ours_to_invite = not (recruitment and recruitment.kind.client)
    is_invited = status == Status.FINISHED and participation.mode == Participation.Mode.LIVE
    if follow_up and follow_up.state != Study.State.CLOSED and is_invited and is_ours_to_invite:
        outcome.invitation = invitations.invitation_for(participation, follow_up)
    return outcome
