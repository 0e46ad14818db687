"""Simultaneous requests to a real server. test_races.py has the controls."""

import secrets
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.api import mturk
from tests.support.processes import Server, manage
from tests.support.studies import create_study


def test_simultaneous_arrivals_are_balanced_and_one_person_gets_one_place(transactional_db, nod):
    def enrol(link):
        body = {"browser_key": secrets.token_hex(16), "consented_version": 1, **link}
        return client.post(f"{site.url}/api/studies/shapes/enrolments/", json=body).json()["token"]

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
