"""Both runners finish a job whose worker is killed."""

import os
import signal
import sys
from pathlib import Path

import pytest

from jobs import lifecycle
from jobs.models import Job
from psychlab.celery import app
from stimuli import rendering
from stimuli.fribbles.catalogue import Recipe
from stimuli.models import Stimulus
from tests.support.processes import Process, Server, wait_until

CELERY = [sys.executable, "-m", "celery", "--quiet", "--app", "psychlab"]
pytestmark = pytest.mark.django_db(transaction=True)


def start_render():
    stimulus_set = rendering.create_set("small", Recipe(width_px=80, height_px=60), owner=None)
    return rendering.start(stimulus_set)


def descendants(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in files for child in file.read_text().split()]
    return children + [each for child in children for each in descendants(child)]


def is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


def test_celery_renders_a_set_although_redis_and_a_worker_are_killed(redis, settings):
    settings.REDIS_URL = app.conf.broker_url = redis.url
    env = {"REDIS_URL": redis.url, "PSYCHLAB_JOB_SILENCE_LIMIT_S": 4}
    redis.kill()
    job = start_render()
    redis.start()
    with (
        Process([*CELERY, "beat"], **env),
        Process([*CELERY, "worker", "--concurrency=1", "--queues=default"], **env),
        Process([*CELERY, "worker", "--concurrency=2", "--queues=render"], **env) as renderer,
    ):
        wait_until(lambda: Stimulus.objects.count() > 20, 90)
        renderer.kill()
        renderer.start()
        wait_until(lambda: not Job.objects.get(pk=job.pk).is_unfinished, 180)
    job.refresh_from_db()
    assert (job.state, job.progress_done, Stimulus.objects.count()) == ("done", 1056, 1056)
    assert job.parts.filter(lost_workers=1).exists()


def test_a_killed_local_worker_is_replaced_and_its_job_resumes():
    with Server(PSYCHLAB_JOB_SILENCE_LIMIT_S=3) as server:
        job = start_render()
        wait_until(Stimulus.objects.exists, 60)
        for pid in descendants(server.child.pid):
            if any(
                b"blender" in Path(f"/proc/{c}/cmdline").read_bytes() for c in descendants(pid)[:1]
            ):
                os.kill(pid, signal.SIGKILL)
        wait_until(job.parts.filter(lost_workers=1, state="running").exists, 90)
        lifecycle.cancel(job)
        wait_until(Job.objects.filter(pk=job.pk, state="cancelled").exists)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_serve(stop):
    with Server() as server:
        start_render()
        wait_until(Stimulus.objects.exists, 60)
        family = descendants(server.child.pid)
        assert len(family) > 5
        server.child.send_signal(stop)
        wait_until(lambda: not any(map(is_running, family)))
    assert not Job.objects.filter(state__in=["running", "failed"]).exists()
