"""Everything is killed in turn, and the disk fills, while people take part and jobs run."""

import signal
import subprocess
import time

import pytest
from django.db import connection

from jobs import lifecycle
from jobs.models import Job
from tests.support import crowds
from tests.support.processes import CELERY, SWEEPER, Process, Server, descendants, wait_until
from tests.support.studies import create_study

pytestmark = pytest.mark.django_db(transaction=True)


def limit_writes(service, size):
    """At 0, every write to a file fails, as on a full disk."""
    for pid in [service.child.pid, *descendants(service.child.pid)]:
        # Only a process's own user may change its limits.
        command = ["prlimit", f"--pid={pid}", f"--fsize={size}:"]
        subprocess.run(command, user=service.user, capture_output=True)


def test_no_trial_and_no_job_is_lost(nod, redis, postgresql):
    env = {"REDIS_URL": redis.url, "PSYCHLAB_JOB_SILENCE_LIMIT_S": 4}
    study = create_study(nod, {"training_s": 2, "test_trials_per_class": 4})

    def start_job(name):
        arguments = {"study_id": study.pk, "count": 4, "earlier_count": 4 * Job.objects.count()}
        job = lifecycle.enqueue("simulate_participants", arguments, key=name, title=name)
        wait_until(Job.objects.filter(pk=job.pk, attempts__gt=0).exists, 60)
        return job

    def see_it_through(job):
        connection.close()
        crowds.wait_for_more(crowd)
        wait_until(lambda: not Job.objects.get(pk=job.pk).is_unfinished, 90)
        assert Job.objects.values_list("state", "traceback").get(pk=job.pk) == ("done", "")

    with (
        Process(SWEEPER, **env),
        Process([*CELERY, "worker", "--concurrency=1", "--queues=render"], **env) as worker,
        Server(**env) as web,
    ):
        crowd = crowds.start_crowd(web.url, study, 6, speed=1.5)
        victims = {"web": web, "worker": worker, "redis": redis, "postgresql": postgresql}
        for name, victim in victims.items():
            if victim:
                job = start_job(name)
                assert victim.kill() == -signal.SIGKILL
                time.sleep(1)
                victim.start()
                see_it_through(job)

        job, writers = start_job("disk"), [postgresql] if postgresql else [web, worker]
        for each in writers:
            limit_writes(each, 0)
        refusals = [person.browser.errors["503"] for person in crowd]
        before = list(zip(crowd, refusals, strict=True))
        wait_until(lambda: all(p.browser.errors["503"] > n for p, n in before))
        if postgresql:
            # PostgreSQL stops when it cannot write its log, and a supervisor starts it again.
            postgresql.kill()
            postgresql.start()
        else:
            for each in writers:
                limit_writes(each, "unlimited")
        see_it_through(job)
        crowds.finish(crowd)
    assert len(crowds.acknowledged(crowd)) == 6 * 63
    assert Job.objects.get(key="worker").lost_workers == 1
    simulated = study.participations.filter(mode="simulated", status="finished")
    assert simulated.count() == 4 * Job.objects.count()
