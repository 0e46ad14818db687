"""Both runners finish a job whose worker is killed."""

import io
import os
import re
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analysis.continual.engine import Engine
from analysis.continual.options import SimulationOptions
from analysis.continual.orders import one_class_per_task
from analysis.sweeps import simulations
from analysis.sweeps.example_sets import FeatureFile
from experiments.models import Payment
from jobs import lifecycle
from jobs.models import Job
from stimuli import rendering
from stimuli.fribbles.catalogue import Recipe
from stimuli.models import Stimulus
from tests.support.material import boxes
from tests.support.paying import run_jobs
from tests.support.processes import (
    CELERY,
    SWEEPER,
    Process,
    Server,
    descendants,
    free_port,
    is_running,
    wait_until,
)
from tests.support.vectors import overlapping

pytestmark = pytest.mark.django_db(transaction=True)


def start_render(tmp_path):
    recipe = Recipe(width_px=60, height_px=60)
    meshes = rendering.store_meshes(boxes(tmp_path / "meshes", "abcd"))
    return rendering.start(rendering.create_set("small", recipe, None, meshes))


def test_celery_renders_a_set_although_redis_and_a_worker_are_killed(redis, tmp_path):
    env = {"REDIS_URL": redis.url, "PSYCHLAB_JOB_SILENCE_LIMIT_S": 4}
    redis.kill()
    job = start_render(tmp_path)
    redis.start()
    with (
        Process(SWEEPER, **env),
        Process([*CELERY, "worker", "--concurrency=2", "--queues=render"], **env) as renderer,
    ):
        wait_until(lambda: Stimulus.objects.count() > 20, 90)
        renderer.kill()
        renderer.start()
        wait_until(lambda: not Job.objects.get(pk=job.pk).is_unfinished, 180)
    job.refresh_from_db()
    assert (job.state, job.progress_done, Stimulus.objects.count()) == ("done", 372, 372)
    assert job.parts.count() == 2
    assert job.parts.filter(lost_workers=1).exists()


def test_celery_workers_share_a_sweep_and_a_killed_one_loses_only_its_chunk(redis):
    env = {"REDIS_URL": redis.url, "PSYCHLAB_JOB_SILENCE_LIMIT_S": 6}
    data, options = overlapping([40] * 7, test_count=50), SimulationOptions(seeds=1, epochs=50)
    train, test = (dict(zip(data.classes, side, strict=True)) for side in (data.train, data.test))
    simulation = simulations.plan(FeatureFile("made up", train, test), options).start(owner=None)
    parts, worker = simulation.job.parts, [*CELERY, "worker", "--concurrency=1", "--queues=gpu"]
    with (
        Process(SWEEPER, **env),
        Process([*worker, "--hostname=first"], **env) as first,
    ):
        wait_until(parts.filter(state="done").exists, 120)
        wait_until(parts.filter(state="running").exists)
        first.kill()
        with first, Process([*worker, "--hostname=second"], **env):
            wait_until(Job.objects.filter(pk=simulation.job_id, state="done").exists, 240)
    assert sorted(parts.values_list("attempts", flat=True)) == [1] * 6 + [2]
    simulation.refresh_from_db()
    table = pd.read_csv(io.StringIO("".join(simulations.table(simulation))))
    alone = Engine(data, options.sources(64)[0]).sweep(one_class_per_task(7).take(range(5040)))
    assert np.allclose(table.iloc[:, 4:6], alone.reshape(-1, 2), rtol=0, atol=1e-9)


def test_celery_settles_a_bonus_whose_worker_was_killed_as_it_paid(prolific, request):
    prolific.publish()
    submission = prolific.take_part()
    run_jobs()
    redis = request.getfixturevalue("redis")
    env = {"REDIS_URL": redis.url, "PSYCHLAB_JOB_SILENCE_LIMIT_S": 4}
    worker = Process([*CELERY, "worker", "--concurrency=1", "--queues=default"], **env)

    def kill_at_the_bonus(request):
        if prolific.fake.BONUS in request.name:
            worker.kill()

    prolific.fake.on_request = kill_at_the_bonus
    prolific.fake.fail(prolific.fake.APPROVE, "busy")
    with Process([*CELERY, "beat"], **env), worker:
        prolific.pay()
        wait_until(lambda: prolific.fake.received(submission)[1], 60)
        assert prolific.sections() == {"sending": ["P0001"]}
        worker.start()
        wait_until(lambda: not Payment.objects.exclude(state="done").exists(), 60)
    assert prolific.fake.received(submission) == (True, [150])


def test_a_killed_local_worker_is_replaced_and_its_job_resumes(tmp_path):
    with Server(PSYCHLAB_JOB_SILENCE_LIMIT_S=3) as server:
        job = start_render(tmp_path)
        wait_until(Stimulus.objects.exists, 60)
        for pid in descendants(server.child.pid):
            if any(
                b"blender" in Path(f"/proc/{c}/cmdline").read_bytes() for c in descendants(pid)[:1]
            ):
                os.kill(pid, signal.SIGKILL)
        wait_until(job.parts.filter(lost_workers=1, state="running").exists, 90)
        lifecycle.cancel(job)
        wait_until(Job.objects.filter(pk=job.pk, state="cancelled").exists)


def serving_as_on_macos():
    script = "from psychlab import cli, serving; serving.CAN_FORK_SAFELY = False; cli.main()"
    port = free_port()
    return Server([sys.executable, "-c", script, "serve", "--port", port], port)


def test_on_macos_the_web_server_forks_from_a_process_that_has_loaded_nothing():
    with serving_as_on_macos() as server:
        master = Path(f"/proc/{server.child.pid}")
        assert len(list(master.glob("task/*"))) == 1
        assert not re.search("numpy|sqlite|psycopg", (master / "maps").read_text())


@pytest.mark.parametrize(
    ("serving", "stop"), [(serving_as_on_macos, signal.SIGTERM), (Server, signal.SIGKILL)]
)
def test_nothing_outlives_serve(serving, stop, tmp_path):
    with serving() as server:
        start_render(tmp_path)
        wait_until(Stimulus.objects.exists, 60)
        family = descendants(server.child.pid)
        assert len(family) > 5
        server.child.send_signal(stop)
        wait_until(lambda: not any(map(is_running, family)))
    assert not Job.objects.filter(state__in=["running", "failed"]).exists()
