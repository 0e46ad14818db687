"""Lets a command run its own job, with no worker needed."""

import math
import threading
import time
from collections.abc import Callable

from django.core.management import CommandError
from rich import progress
from rich.console import Console

from . import polling
from .models import Job

# Someone is watching, so an outage is not waited out for long.
MAX_OUTAGES = 2


def run(
    job: Job,
    on_progress: Callable[[Job], None] = lambda job: None,
    *,
    workers: int = polling.RENDER_WORKERS,
    deadline_s: float = math.inf,
) -> None:
    """Work on the job until it has ended. Other workers may run some of its parts.

    Once `time.monotonic()` passes the deadline, what is left goes back to the queue.
    """
    jobs = job.with_parts()
    jobs.filter(state=Job.State.QUEUED, outages__gt=0).update(outages=0, due_at=None)
    shutdown = threading.Event()
    threads = [threading.Thread(target=polling.work, args=[jobs, shutdown]) for _ in range(workers)]
    for thread in threads:
        thread.start()
    try:
        while True:
            job.refresh_from_db()
            on_progress(job)
            if not job.is_unfinished or time.monotonic() > deadline_s:
                return
            if stuck := jobs.filter(state=Job.State.QUEUED, outages__gt=MAX_OUTAGES).first():
                raise CommandError(f"{job.title}: {stuck.error}")
            time.sleep(0.2)
    finally:
        shutdown.set()
        for thread in threads:
            thread.join()


def run_with_progress_bar(
    job: Job, *, workers: int = polling.RENDER_WORKERS, deadline_s: float = math.inf
) -> None:
    console = Console()
    columns = [
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    ]
    tenths_logged: set[int] = set()
    with progress.Progress(*columns, console=console) as bar:
        task = bar.add_task(job.title, total=None)

        def show(job: Job) -> None:
            bar.update(task, completed=job.progress_done, total=job.progress_total or None)
            # A log or a pipe cannot redraw a line, so it gets a new one now and then.
            tenths = 10 * job.progress_done // max(job.progress_total, 1)
            if not console.is_terminal and 0 < tenths < 10 and tenths not in tenths_logged:
                tenths_logged.add(tenths)
                console.print(bar.get_renderable())

        run(job, show, workers=workers, deadline_s=deadline_s)
    if job.state in (Job.State.FAILED, Job.State.CANCELLED):
        raise CommandError(f"{job.title}: {job.error or job.state}")
