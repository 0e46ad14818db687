"""Claims one job and runs it. Celery, the local workers and commands all come through here."""

import contextlib
import threading
import traceback
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import Error, connection
from django.utils import timezone
from django.utils.module_loading import import_string

from core.outages import is_outage

from . import lifecycle
from .models import Job

HEARTBEAT_INTERVAL_S = 0.5
# The pause doubles after each outage, so this many last for over an hour.
MAX_OUTAGES = 10


class JobStoppedError(Exception):
    """The job was cancelled, or its worker is shutting down."""


class Attempt:
    """Each job function takes this first, and must be safe to run again from the start."""

    def __init__(self, job: Job, shutdown: threading.Event) -> None:
        self.job = job
        self.progress_done = job.progress_done
        self.awaits_parts = False
        # A job that repeats sets this.
        self.again_in_s: float | None = None
        self._shutdown = shutdown
        self._may_continue = True

    def report(self, done: int, total: int | None = None) -> None:
        """Record progress, and raise JobStoppedError if the job should stop."""
        self.progress_done = done
        if total is not None and total != self.job.progress_total:
            self.job.progress_total = total
            Job.objects.filter(pk=self.job.pk).update(progress_total=total)
        if self._shutdown.is_set() or not self._may_continue:
            raise JobStoppedError

    def add_part(self, kind: str, arguments: dict[str, Any], *, name: str, total: int) -> None:
        """Queue a part unless it is done. The job function runs again when all parts are done."""
        job = self.job
        key, title = f"{job.key}/{name}", f"{job.title}: {name}"
        part = lifecycle.enqueue(
            kind, arguments, key=key, title=title, owner=job.owner, parent=job, total=total
        )
        self.awaits_parts |= part.state != Job.State.DONE

    def send_heartbeats_until(self, ended: threading.Event) -> None:
        while not ended.wait(HEARTBEAT_INTERVAL_S):
            try:
                self._may_continue = lifecycle.record_heartbeat(self.job, self.progress_done)
            except Error:
                # The next heartbeat reconnects. After a long outage, the job is requeued.
                connection.close()
        connection.close()


def run(job_id: int, shutdown: threading.Event | None = None) -> None:
    job = lifecycle.claim(job_id)
    if job is None:
        return
    shutdown = shutdown or threading.Event()
    attempt, ended = Attempt(job, shutdown), threading.Event()
    heartbeat = threading.Thread(target=attempt.send_heartbeats_until, args=[ended], daemon=True)
    heartbeat.start()
    state = Job.State.QUEUED
    changes: dict[str, Any] = {"outages": 0, "error": "", "traceback": ""}
    try:
        with contextlib.suppress(JobStoppedError):
            import_string(settings.JOB_ACCESS_CHECK)(job)
            import_string(settings.JOB_KINDS[job.kind][0])(attempt, **job.arguments)
            state = Job.State.WAITING if attempt.awaits_parts else Job.State.DONE
            if attempt.again_in_s is not None:
                state = Job.State.QUEUED
                changes |= {"due_at": _after(attempt.again_in_s), "lost_workers": 0}
    except Exception as error:
        # Ctrl-C also reaches a job's child processes, and their death is no fault of the job.
        if not shutdown.is_set():
            changes = {"error": str(error) or repr(error), "traceback": traceback.format_exc()}
            if is_outage(error) and job.outages < MAX_OUTAGES:
                pause_s = settings.JOB_SILENCE_LIMIT_S / 8 * 2**job.outages
                changes |= {"outages": job.outages + 1, "due_at": _after(pause_s)}
                connection.close()
            else:
                state = Job.State.FAILED
    finally:
        ended.set()
        heartbeat.join()
        lifecycle.end_attempt(job, state, progress_done=attempt.progress_done, **changes)


def _after(duration_s: float) -> datetime:
    return timezone.now() + timedelta(seconds=duration_s)
