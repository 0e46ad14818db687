"""Runs a recruitment's job in a process that gets SIGKILL at a chosen step."""

import itertools
import multiprocessing
import os
import signal
from datetime import timedelta

from django.db import connection, connections
from django.utils import timezone

from jobs import lifecycle, running
from jobs.models import Job

MOMENTS = ("before a write", "before a call", "after a call")


def work_until_killed(researcher, moment, number):
    """Kill the worker at the `number`th such moment. Return False if it finished first."""
    steps, job = itertools.count(), researcher.study.recruitments.get(name=researcher.name).job

    def watch_sql(execute, sql, *arguments):
        is_write = sql.startswith(("INSERT", "UPDATE"))
        if moment == "before a write" and is_write and next(steps) == number:
            os.kill(os.getpid(), signal.SIGKILL)
        return execute(sql, *arguments)

    def watch_calls(request):
        if moment != "before a write" and next(steps) == number:
            os.kill(worker.pid, signal.SIGKILL)
            return "drop" if moment == "before a call" else "done-drop"

    def run():
        with connection.execute_wrapper(watch_sql):
            running.run(job.pk)

    lifecycle.run_soon(job)
    connections.close_all()
    worker = multiprocessing.get_context("fork").Process(target=run)
    researcher.fake.on_request = watch_calls
    with researcher.fake.lock:
        worker.start()
    worker.join(60)
    researcher.fake.on_request = lambda request: None
    assert worker.exitcode in (0, -signal.SIGKILL)
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=5))
    lifecycle.requeue_stalled()
    return worker.exitcode != 0
