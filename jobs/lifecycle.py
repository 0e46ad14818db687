"""How a job moves between states.

A job may have parts, one level deep. It waits while they run, then runs again to finish off.
Every change to such a family locks the whole job's row first, so parts cannot race each other.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from celery import current_app
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import F, Q, Sum
from django.utils import timezone
from django.utils.module_loading import import_string

from .models import Job, is_due

MAX_LOST_WORKERS = 3
State = Job.State


@transaction.atomic
def enqueue(
    kind: str,
    arguments: dict[str, Any],
    *,
    key: str,
    title: str,
    owner: User | None = None,
    parent: Job | None = None,
    total: int = 0,
) -> Job:
    """There is one job per key: asking again retries it if it failed, and otherwise returns it."""
    details = {"kind": kind, "arguments": arguments, "title": title, "progress_total": total}
    job, is_new = Job.objects.get_or_create(
        key=key, defaults={**details, "owner": owner, "parent": parent}
    )
    if is_new:
        _deliver(job)
    else:
        retry(job, owner)
    return job


def retry(job: Job, user: User | None = None) -> bool:
    """If its owner has lost their access, it passes to the user who asks for it."""
    with _locked(job) as current:
        if current.state not in (State.FAILED, State.CANCELLED):
            return False
        try:
            import_string(settings.JOB_ACCESS_CHECK)(current)
        except PermissionDenied:
            Job.objects.filter(pk=job.pk).update(owner=user or current.owner)
        _move(
            job,
            State.QUEUED,
            error="",
            traceback="",
            cancel_requested=False,
            lost_workers=0,
            outages=0,
            due_at=None,
        )
        return True


def run_soon(job: Job) -> None:
    """Have it run again soon, from the top, whatever it is doing now."""
    with _locked(job) as current:
        if current.state == State.RUNNING:
            Job.objects.filter(pk=job.pk).update(due_at=timezone.now())
        elif not retry(job):
            _move(job, State.QUEUED, due_at=None)


def cancel(job: Job) -> bool:
    """What has not started stops now; what is running stops at its next progress report."""
    with _locked(job) as current:
        if not current.is_unfinished:
            return False
        family = Job.objects.filter(Q(pk=job.pk) | Q(parent=job), state__in=Job.UNFINISHED)
        family.update(cancel_requested=True)
        family.filter(state=State.QUEUED).update(state=State.CANCELLED)
        _settle(job.parent_id or job.pk)
        return True


def claim(job_id: int) -> Job | None:
    """Of all the workers who try, exactly one gets the job."""
    queued = Job.objects.filter(is_due(), pk=job_id)
    with transaction.atomic():
        changes = {"attempts": F("attempts") + 1, "heartbeat_at": timezone.now(), "due_at": None}
        return Job.objects.get(pk=job_id) if queued.update(state=State.RUNNING, **changes) else None


def record_heartbeat(job: Job, progress_done: int) -> bool:
    """Record that a claimed job is alive, and its progress. False if it should stop."""
    with _locked(job) as current:
        if not (current.state == State.RUNNING and current.attempts == job.attempts):
            return False
        _move(job, State.RUNNING, progress_done=progress_done)
        _settle(job.parent_id or job.pk)
        return not current.cancel_requested


def end_attempt(job: Job, state: Job.State, **changes: Any) -> None:
    """End an attempt, unless the job has meanwhile been given to another worker."""
    with _locked(job) as current:
        if not (current.state == State.RUNNING and current.attempts == job.attempts):
            return
        if current.due_at and state in (State.DONE, State.QUEUED):
            state, changes["due_at"] = State.QUEUED, None
        _move(current, state, **changes)
        if current.cancel_requested:
            cancel(current)
        _settle(job.parent_id or job.pk)


def requeue_stalled() -> None:
    """Give back jobs whose worker has died, and resend those whose message may be lost."""
    cutoff = timezone.now() - timedelta(seconds=settings.JOB_SILENCE_LIMIT_S)
    silent = Job.objects.filter(heartbeat_at__lt=cutoff)
    for job in silent.filter(state=State.RUNNING):
        if job.lost_workers + 1 < MAX_LOST_WORKERS:
            end_attempt(job, State.QUEUED, lost_workers=job.lost_workers + 1)
        else:
            error = f"Its worker died {MAX_LOST_WORKERS} times, perhaps for lack of memory."
            end_attempt(job, State.FAILED, error=error)
    if settings.REDIS_URL:
        for job in silent.filter(is_due()):
            Job.objects.filter(is_due(), pk=job.pk).update(
                heartbeat_at=timezone.now(), due_at=job.due_at or job.heartbeat_at
            )
            _deliver(job)


@contextmanager
def _locked(job: Job) -> Iterator[Job]:
    with transaction.atomic():
        Job.objects.select_for_update().get(pk=job.parent_id or job.pk)
        yield Job.objects.select_for_update().get(pk=job.pk)


def _settle(job_id: int) -> None:
    """Sum a waiting job's progress from its parts, and move it on once they have all ended."""
    job = Job.objects.get(pk=job_id)
    if job.state != State.WAITING:
        return
    progress = job.parts.aggregate(
        progress_done=Sum("progress_done"), progress_total=Sum("progress_total")
    )
    if job.parts.filter(state__in=Job.UNFINISHED).exists():
        _move(job, State.WAITING, **progress)
    elif failed := job.parts.filter(state=State.FAILED).first():
        _move(job, State.FAILED, error=failed.error, traceback=failed.traceback, **progress)
    elif job.cancel_requested or job.parts.filter(state=State.CANCELLED).exists():
        _move(job, State.CANCELLED, **progress)
    else:
        _move(job, State.QUEUED, **progress)


def _move(job: Job, state: Job.State, **changes: Any) -> None:
    Job.objects.filter(pk=job.pk).update(state=state, heartbeat_at=timezone.now(), **changes)
    if state == State.QUEUED:
        _deliver(job, changes.get("due_at"))


def _deliver(job: Job, due_at: datetime | None = None) -> None:
    def send() -> None:
        current_app.send_task("jobs.tasks.run", [job.pk], queue=job.queue, eta=due_at)

    if settings.REDIS_URL:
        # Robust: with Redis down the row is still there, and the sweep sends it later.
        transaction.on_commit(send, robust=True)
