"""A staged study runs whole on a real server and Celery, with simulated people from Prolific."""

import itertools
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
from django.db import connection
from django.utils import timezone

from experiments.models import Payment
from experiments.payments import budget
from jobs import lifecycle
from jobs.models import Job
from tests.support.growing import accept_all, listing_of, offer, staged_study
from tests.support.processes import CELERY, Process, Server, wait_until

STAGE_SIZES, AGREED_PLACES, DROPOUT = [6, 6, 6, 6, 4], 30, 0.3


class OverHttp:
    """It stands in for a visitor's test client, and sends the requests to a real server."""

    def __init__(self, client):
        self.client = client

    def post(self, path, body, content_type, headers):
        # A visitor who has no token yet leaves a space at the end of its header.
        trimmed = {name: value.strip() for name, value in headers.items()}
        return self.client.post(path, json=body, headers=trimmed)


def take_part(person, staying):
    """Return what became of someone who took a place."""
    try:
        if person.visitor.try_to_enrol().status_code != 200:
            person.fake.give_up(person.submission)
            return "turned away"
        person.visitor.open_window()
        if staying.pop():
            person.finish()
            return "finished"
        person.visitor.send_all(person.visitor.script()[:3])
        person.fake.give_up(person.submission)
        return "dropped out"
    finally:
        connection.close()


def test_a_staged_study_fills_exactly_despite_dropouts_and_a_killed_worker(prolific, nod, request):
    study = prolific.study = staged_study(nod, stage_size=STAGE_SIZES[0])
    prolific.publish(places=AGREED_PLACES)
    fake, job = prolific.fake, Job.objects.filter(pk=listing_of(prolific).recruitment.job_id)
    redis = request.getfixturevalue("redis")
    env = {"REDIS_URL": redis.url, "PSYCHLAB_JOB_SILENCE_LIMIT_S": 4}
    worker = Process([*CELERY, "worker", "--concurrency=1", "--queues=default"], **env)
    # Three in every ten people who begin drop out.
    rng, outcomes, releases = random.Random(0), {}, []
    staying = [each >= 10 * DROPOUT for _ in range(5) for each in rng.sample(range(10), 10)]

    def kill_as_the_third_stage_is_released(call):
        if call.name.startswith("PATCH"):
            releases.append(call.body["total_available_places"])
            if releases[-1] > sum(STAGE_SIZES[:2]) and not lost:
                worker.kill()
                return "done-drop"

    def has_places():
        """Stand in for the worker's supervisor, and skip the minute between two readings."""
        _, free = offer(prolific)
        if worker.child.poll() is not None:
            lost.append(worker.start())
            # The crowd holds off until the job has run again, so that a second release would show.
            wait_until(job.filter(state="queued", lost_workers=0).exists, 60)
        waiting = job.filter(state="queued", due_at__lt=timezone.now() + timedelta(minutes=1))
        if {*burst} - {"finished"} and not free and (found := waiting.first()):
            lifecycle.run_soon(found)
        return free

    fake.on_request, lost, burst = kill_as_the_third_stage_is_released, [], []
    with (
        Process([*CELERY, "beat"], **env),
        worker,
        Server(has_workers=False, **env) as site,
        httpx.Client(base_url=site.url, timeout=60) as client,
        ThreadPoolExecutor(max(STAGE_SIZES)) as pool,
    ):
        while [*outcomes.values()].count("finished") < sum(STAGE_SIZES):
            wait_until(has_places, 50)
            for person in (crowd := accept_all(prolific)):
                person.visitor.client = OverHttp(client)
            burst = list(pool.map(take_part, crowd, itertools.repeat(staying)))
            outcomes |= zip((each.submission for each in crowd), burst, strict=True)
        prolific.post("recruitments/prolific", action="refresh")
        submitted = study.claims.filter(submission_status="submitted")
        wait_until(lambda: submitted.count() == sum(STAGE_SIZES))
        prolific.pay()
        wait_until(lambda: not Payment.objects.exclude(state="done").exists(), 90)

    counts, spent_cents = Counter(outcomes.values()), budget.balance(study).spent_cents
    print(f"{len(outcomes)} came: {dict(counts)}. Places: {releases}. Spent: {spent_cents} cents.")
    assert len(lost) == 1
    assert 0.25 < counts["dropped out"] / study.live.count() < 0.35
    # Prolific can refill a place that was given up before the study has read that it is free.
    assert counts["turned away"] < counts["dropped out"]
    finishers = Counter(study.live.filter(status="finished").values_list("stage__number"))
    assert finishers == {(n,): size for n, size in enumerate(STAGE_SIZES, start=1)}
    inputs = study.stages.order_by("number").values_list("input_count", flat=True)
    assert list(inputs) == [0, 6, 12, 18, 24]
    assert study.audit.filter(action="decided_stage").count() == 4
    assert (releases, offer(prolific)) == (sorted(set(releases)), (28, 0))
    for submission, outcome in outcomes.items():
        assert fake.received(submission) == (
            (True, [150]) if outcome == "finished" else (False, [])
        )
    assert spent_cents == 28 * 600 <= AGREED_PLACES * listing_of(prolific).terms.most_cents
