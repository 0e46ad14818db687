"""Simultaneous requests to a real server. test_races.py has the controls."""

import secrets
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import boto3
import httpx
import pytest
from django.db import connection
from django.db.models import Q

from benchmarks.browser import Browser
from benchmarks.crowd import Participant
from core.storage import images
from experiments.models import Trial
from tests.support import crowds
from tests.support.api import mturk
from tests.support.processes import Server, manage, wait_until
from tests.support.studies import TINY, create_study


def test_simultaneous_arrivals_are_balanced_and_one_person_gets_one_place(transactional_db, nod):
    def enrol(link):
        body = {"browser_key": secrets.token_hex(16), "consented_version": 1, **link}
        url = f"{site.url}/api/studies/shapes/enrolments/"
        # A slow computer may ask some of them to wait.
        return wait_until(lambda: client.post(url, json=body).json().get("token"))

    study = create_study(nod)
    with (
        Server(has_workers=False) as site,
        httpx.Client(timeout=60) as client,
        ThreadPoolExecutor(16) as pool,
    ):
        # Each browser gets a token of its own, and all of them lead to one run.
        assert len(set(pool.map(enrol, [mturk()] * 16))) == 16
        assert study.participations.count() == 1
        assert len(set(pool.map(enrol, [{}] * 119))) == 119
        manage("simulate_participants", "shapes", "--count", 2, "--url", site.url)
    live = Counter(study.participations.filter(mode="live").values_list("condition", flat=True))
    assert live == dict.fromkeys(study.current_design().conditions, 2)
    assert [p.trials.count() for p in study.participations.filter(mode="simulated")] == [147, 147]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="Two machines need PostgreSQL.")
def test_two_servers_on_one_database_and_bucket_keep_balance_and_every_trial_as_one_is_killed(
    transactional_db, nod, bucket
):
    design = TINY | {"classes": ["fa1", "fb1", "fc1"], "task_sizes": [2, 1], "training_s": 2}
    # Few images are left, since each is slow to upload.
    kept = Q(class_name__in=design["classes"], azimuth_deg__lt=20) | Q(role="solid")
    nod.stimuli.exclude(kept).delete()
    study = create_study(nod, design, places_per_condition=100)
    url, name, key, secret = bucket.values()
    s3 = boto3.client("s3", "us-east-1", None, False, None, url, key, secret)
    for sha256 in nod.stimuli.values_list("sha256", flat=True):
        path = f"images/{sha256[:2]}/{sha256}.webp"
        s3.put_object(Bucket=name, Key=path, Body=images.read(sha256))

    with (
        Server(has_workers=False, **bucket) as doomed,
        Server(has_workers=False, **bucket) as other,
    ):
        crowd = [Participant("", study.slug, number / 20, speed=50) for number in range(24)]
        for number, person in enumerate(crowd):
            person.browser = Browser(*[doomed.url, other.url][:: -1 if number % 2 else 1])
            person.may_finish.clear()
            person.start()
        wait_until(lambda: crowd[0].acknowledged and crowd[1].acknowledged)
        assert doomed.kill() == -signal.SIGKILL
        crowds.finish(crowd)

    assert all(person.browser.errors for person in crowd[::2])
    taken = Counter(study.participations.values_list("condition", flat=True))
    assert taken == dict.fromkeys(study.current_design().conditions, 8)
    assert Trial.objects.count() == sum(len(p.plan.trials) for p in study.participations.all())
