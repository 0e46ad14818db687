"""These workers poll the Job table, so they need no broker."""

import logging
import os
import signal
import threading
import time
from multiprocessing.process import BaseProcess

from django.conf import settings
from django.db import Error, connection
from django.db.models import QuerySet

from core import processes

from . import lifecycle, running
from .models import Job, WorkerHeartbeat, is_due

POLL_INTERVAL_S = 0.5
HEARTBEAT_INTERVAL_S = 30
SHUTDOWN_GRACE_S = 5
# Blender spreads each image over all cores, so beyond a few processes they only compete.
RENDER_WORKERS = min(os.cpu_count() or 1, 4)

logger = logging.getLogger(__name__)


def work(jobs: QuerySet[Job], shutdown: threading.Event, sends_heartbeat: bool = False) -> None:
    """Run whichever of `jobs` is queued, oldest first, until `shutdown` is set."""
    next_heartbeat_s = time.monotonic()
    while not shutdown.is_set():
        try:
            if sends_heartbeat and time.monotonic() >= next_heartbeat_s:
                WorkerHeartbeat.record()
                next_heartbeat_s = time.monotonic() + HEARTBEAT_INTERVAL_S
            lifecycle.requeue_stalled()
            if job := jobs.filter(is_due()).order_by("pk").first():
                running.run(job.pk, shutdown)
                continue
        except Error:
            logger.exception("A worker cannot reach the database, and will try again")
            connection.close()
        shutdown.wait(POLL_INTERVAL_S)
    connection.close()


def supervise(parent_id: int | None) -> None:
    """Keep processes alive for each queue, so that a long render never delays other work.

    Each process loads Django, so a queue's processes start only when it first has a job.
    """
    shutdown = _shutdown_event(parent_id)
    # This queue's worker also requeues stalled jobs, and records that workers are alive.
    queues = {"default"}
    workers: dict[tuple[str, int], BaseProcess] = {}
    while not shutdown.is_set():
        queues |= _queues_with_work()
        slots = [(q, n) for q in queues for n in range(RENDER_WORKERS if q == "render" else 1)]
        for slot in slots:
            if slot not in workers or not workers[slot].is_alive():
                target = processes.after_setup(_work_on_queue, slot[0], os.getpid())
                workers[slot] = processes.CONTEXT.Process(target=target)
                workers[slot].start()
        shutdown.wait(POLL_INTERVAL_S)
    for worker in workers.values():
        worker.terminate()
    for worker in workers.values():
        worker.join(SHUTDOWN_GRACE_S)
        worker.kill()


def _queues_with_work() -> set[str]:
    try:
        kinds = set(Job.objects.filter(is_due()).values_list("kind", flat=True))
    except Error:
        # The workers report an outage, and the next query reconnects.
        connection.close()
        return set()
    return {queue for kind, (_, queue) in settings.JOB_KINDS.items() if kind in kinds}


def _work_on_queue(queue: str, parent_id: int) -> None:
    kinds = [kind for kind, (_, its_queue) in settings.JOB_KINDS.items() if its_queue == queue]
    work(Job.objects.filter(kind__in=kinds), _shutdown_event(parent_id), queue == "default")


def _shutdown_event(parent_id: int | None) -> threading.Event:
    """Return an event that is set on SIGTERM or SIGINT, or when the parent process dies."""
    shutdown, signals = threading.Event(), []
    for number in (signal.SIGTERM, signal.SIGINT):
        # Event.set takes a lock, which a signal handler must not do.
        signal.signal(number, lambda received, _: signals.append(received))

    def watch() -> None:
        while parent_id in (None, os.getppid()) and not signals:
            shutdown.wait(0.1)
        shutdown.set()

    threading.Thread(target=watch, daemon=True).start()
    return shutdown
