"""Moves jobs between their states.

A job may have parts, one level deep. It waits while they run, then runs again to finish off. Every
change locks the parent's row first, so parts cannot race each other.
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
from django.db.models import F, Sum
from django.utils import timezone
from django.utils.module_loading import import_string

from .models import Job, is_due

MAX_LOST_WORKERS = 3
NO_FAILURES = {"error": "", "traceback": "", "lost_workers": 0, "outages": 0}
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
    """There is one job per key. Asking again returns that job, and retries it if it failed."""
    details = {"kind": kind, "arguments": arguments, "title": title, "progress_total": total}
    job, is_new = Job.objects.get_or_create(
        key=key, defaults={**details, "owner": owner, "parent": parent}
    )
    if is_new:
        _send_to_celery(job)
    else:
        retry(job, owner)
    return job


def retry(job: Job, user: User | None = None) -> bool:
    """Queue a failed or cancelled job again. It passes to `user` if its owner has lost access."""
    with _locked(job) as current:
        if current.state not in (State.FAILED, State.CANCELLED):
            return False
        try:
            import_string(settings.JOB_ACCESS_CHECK)(current)
        except PermissionDenied:
            Job.objects.filter(pk=job.pk).update(owner=user or current.owner)
        _set_state(job, State.QUEUED, due_at=None, cancel_requested=False, **NO_FAILURES)
        return True


def run_soon(job: Job) -> None:
    """Make the job run again soon, from the start, whatever its state."""
    with _locked(job) as current:
        if current.state == State.RUNNING:
            Job.objects.filter(pk=job.pk).update(due_at=timezone.now())
        elif not retry(job):
            _set_state(job, State.QUEUED, due_at=None)


def cancel(job: Job) -> bool:
    """Queued parts stop at once, and running ones stop at their next progress report."""
    with _locked(job) as current:
        if not current.is_unfinished:
            return False
        unfinished = job.with_parts().filter(state__in=Job.UNFINISHED)
        unfinished.update(cancel_requested=True)
        unfinished.filter(state=State.QUEUED).update(state=State.CANCELLED)
        _update_from_parts(job.parent_id or job.pk)
        return True


def claim(job_id: int) -> Job | None:
    """Of all the workers who try, exactly one gets the job."""
    queued = Job.objects.filter(is_due(), pk=job_id)
    with transaction.atomic():
        changes: dict[str, Any] = {"attempts": F("attempts") + 1, "due_at": None}
        changes |= dict.fromkeys(["started_at", "heartbeat_at"], timezone.now())
        return Job.objects.get(pk=job_id) if queued.update(state=State.RUNNING, **changes) else None


def record_heartbeat(job: Job, progress_done: int) -> bool:
    """Record that a claimed job is alive, and its progress. Return False if it should stop."""
    with _locked(job) as current:
        if not (current.state == State.RUNNING and current.attempts == job.attempts):
            return False
        _set_state(job, State.RUNNING, progress_done=progress_done)
        _update_from_parts(job.parent_id or job.pk)
        return not current.cancel_requested


def end_attempt(job: Job, state: Job.State, **changes: Any) -> None:
    """End an attempt, unless the job has meanwhile been given to another worker."""
    with _locked(job) as current:
        if not (current.state == State.RUNNING and current.attempts == job.attempts):
            return
        if current.due_at and state in (State.DONE, State.QUEUED):
            state, changes["due_at"] = State.QUEUED, None
        _set_state(current, state, **changes)
        if current.cancel_requested:
            cancel(current)
        _update_from_parts(job.parent_id or job.pk)


def requeue_stalled() -> None:
    """Requeue jobs whose worker has died, and resend those whose message may have been lost."""
    cutoff = timezone.now() - timedelta(seconds=settings.JOB_SILENCE_LIMIT_S)
    stalled = Job.objects.filter(heartbeat_at__lt=cutoff)
    for job in stalled.filter(state=State.RUNNING):
        if job.lost_workers + 1 < MAX_LOST_WORKERS:
            end_attempt(job, State.QUEUED, lost_workers=job.lost_workers + 1)
        else:
            error = f"Its worker died {MAX_LOST_WORKERS} times, perhaps for lack of memory."
            end_attempt(job, State.FAILED, error=error)
    if settings.REDIS_URL:
        for job in stalled.filter(is_due()):
            Job.objects.filter(is_due(), pk=job.pk).update(
                heartbeat_at=timezone.now(), due_at=job.due_at or job.heartbeat_at
            )
            _send_to_celery(job)


@contextmanager
def _locked(job: Job) -> Iterator[Job]:
    with transaction.atomic():
        Job.objects.select_for_update().get(pk=job.parent_id or job.pk)
        yield Job.objects.select_for_update().get(pk=job.pk)


def _update_from_parts(job_id: int) -> None:
    """Sum a waiting job's progress from its parts, and move it on once they have all ended."""
    job = Job.objects.get(pk=job_id)
    if job.state != State.WAITING:
        return
    progress = job.parts.aggregate(
        progress_done=Sum("progress_done"), progress_total=Sum("progress_total")
    )
    if job.parts.filter(state__in=Job.UNFINISHED).exists():
        _set_state(job, State.WAITING, **progress)
    elif failed := job.parts.filter(state=State.FAILED).first():
        _set_state(job, State.FAILED, error=failed.error, traceback=failed.traceback, **progress)
    elif job.cancel_requested or job.parts.filter(state=State.CANCELLED).exists():
        _set_state(job, State.CANCELLED, **progress)
    else:
        _set_state(job, State.QUEUED, **progress)


def _set_state(job: Job, state: Job.State, **changes: Any) -> None:
    Job.objects.filter(pk=job.pk).update(state=state, heartbeat_at=timezone.now(), **changes)
    if state == State.QUEUED:
        _send_to_celery(job, changes.get("due_at"))


def _send_to_celery(job: Job, due_at: datetime | None = None) -> None:
    def send() -> None:
        current_app.send_task("jobs.tasks.run", [job.pk], queue=job.queue, eta=due_at)

    if settings.REDIS_URL:
        # If Redis is down, the row is still saved and `requeue_stalled` sends it later.
        transaction.on_commit(send, robust=True)
