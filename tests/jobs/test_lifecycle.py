import errno
import threading
import time
from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.db import OperationalError
from django.utils import timezone

from jobs import foreground, lifecycle, polling, running
from jobs.models import Job
from tests.support import job_kinds
from tests.support.processes import wait_until
from tests.support.races import at_once

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def _short_intervals(monkeypatch):
    monkeypatch.setattr(polling, "POLL_INTERVAL_S", 0.05)
    monkeypatch.setattr(running, "HEARTBEAT_INTERVAL_S", 0.1)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


def enqueue(log, kind="count", **arguments):
    return lifecycle.enqueue(kind, {"log": str(log), **arguments}, key="key", title="Count")


def steps(log):
    return log.read_text().splitlines()


def remove_pauses():
    for job in Job.objects.all():
        Job.objects.filter(pk=job.pk).update(arguments=job.arguments | {"pause_s": 0})


def age_heartbeats():
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=5))


def test_a_job_asked_for_twice_and_delivered_many_times_runs_once(log):
    job = enqueue(log, to=3)
    assert enqueue(log, to=3) == job
    at_once(lambda: running.run(job.pk), 6)
    job.refresh_from_db()
    assert (job.state, job.attempts, job.progress_done, len(steps(log))) == ("done", 1, 3, 3)


def test_parts_add_up_to_the_whole(log):
    job = enqueue(log, "count_in_parts", parts=3, to=4)
    foreground.run(job)
    assert (job.state, job.progress_done, job.progress_total) == ("done", 12, 12)
    assert len(steps(log)) == len(set(steps(log))) == 12


def test_a_part_s_error_fails_the_whole_and_a_retry_finishes_it(log):
    log.with_suffix(".fail").touch()
    job = enqueue(log, "count_in_parts", parts=2, to=2)
    foreground.run(job)
    assert (job.state, job.error) == ("failed", "The disk is on fire.")
    assert "ValueError" in job.traceback

    log.with_suffix(".fail").unlink()
    assert lifecycle.retry(job)
    foreground.run(job)
    assert (job.state, job.error, len(steps(log))) == ("done", "", 4)
    assert not lifecycle.retry(job)
    assert not lifecycle.cancel(job)


def test_cancelling_stops_every_part_and_a_retry_repeats_nothing(log):
    job = enqueue(log, "count_in_parts", parts=5, to=30, pause_s=0.04)
    foreground.run(job, lambda job: steps(log) and lifecycle.cancel(job))
    assert job.state == "cancelled"
    assert 0 < len(steps(log)) == job.progress_done < 150

    remove_pauses()
    lifecycle.retry(job)
    foreground.run(job)
    assert job.state == "done"
    assert len(steps(log)) == len(set(steps(log))) == 150


def test_at_its_deadline_a_command_leaves_the_rest_to_the_workers(log):
    job = enqueue(log, to=200, pause_s=0.02)
    foreground.run_with_progress_bar(job, deadline_s=time.monotonic() + 0.5)
    assert (Job.objects.get().state, len(steps(log)) < 200) == ("queued", True)
    remove_pauses()
    running.run(job.pk)
    assert len(steps(log)) == len(set(steps(log))) == 200


def test_a_cancelled_job_is_not_started(log):
    job = enqueue(log, to=1)
    lifecycle.cancel(job)
    running.run(job.pk)
    assert steps(log) == []


def test_a_worker_that_shuts_down_gives_its_job_back(log):
    job, shutdown = enqueue(log, to=1000, pause_s=0.01), threading.Event()
    worker = threading.Thread(target=running.run, args=[job.pk, shutdown])
    worker.start()
    wait_until(lambda: steps(log))
    shutdown.set()
    worker.join()
    job.refresh_from_db()
    assert (job.state, job.progress_done) == ("queued", len(steps(log)))


def test_a_live_job_is_not_requeued_and_one_that_keeps_killing_workers_fails(log):
    job = enqueue(log, to=1)
    states = []
    for _ in range(lifecycle.MAX_LOST_WORKERS):
        lifecycle.claim(job.pk)
        lifecycle.requeue_stalled()
        assert Job.objects.get().state == "running"
        age_heartbeats()
        lifecycle.requeue_stalled()
        states.append(Job.objects.get().state)
    assert states == ["queued", "queued", "failed"]


def test_a_worker_presumed_dead_cannot_disturb_its_successor(log):
    job = enqueue(log, to=1)
    first = lifecycle.claim(job.pk)
    age_heartbeats()
    lifecycle.requeue_stalled()
    second = lifecycle.claim(job.pk)
    assert not lifecycle.record_heartbeat(first, 1)
    lifecycle.end_attempt(first, Job.State.FAILED)
    assert lifecycle.record_heartbeat(second, 1)


def test_a_repeating_job_waits_until_it_is_due_or_asked_for(log):
    job = enqueue(log, "repeat", every_s=60)
    for _ in range(2):
        running.run(job.pk)
    assert len(steps(log)) == 1
    lifecycle.run_soon(job)
    running.run(job.pk)
    assert len(steps(log)) == 2


@pytest.mark.parametrize("ending", [Job.State.DONE, Job.State.QUEUED])
def test_a_job_asked_for_while_it_runs_runs_again_at_once(log, ending):
    job = lifecycle.claim(enqueue(log, to=1).pk)
    lifecycle.run_soon(job)
    lifecycle.end_attempt(job, ending, due_at=timezone.now() + timedelta(hours=1))
    assert lifecycle.claim(job.pk)


@pytest.mark.parametrize("error", [OperationalError("Gone"), OSError(errno.ENOSPC, "Disk full")])
def test_an_outage_is_waited_out_for_a_while_and_then_fails_the_job(log, monkeypatch, error):
    def run_again():
        Job.objects.update(due_at=None)
        running.run(job.pk)
        job.refresh_from_db()
        return job.state

    job = enqueue(log, to=1)
    with monkeypatch.context() as patch:
        patch.setattr(job_kinds, "count", Mock(side_effect=error))
        assert (run_again(), job.error, job.due_at > timezone.now()) == ("queued", str(error), True)
        assert [run_again() for _ in range(10)] == ["queued"] * 9 + ["failed"]
        lifecycle.retry(job)
        run_again()
    assert (run_again(), job.error, job.outages) == ("done", "", 0)
