"""Simultaneous requests to a real server, on each database."""

import csv
import json
import secrets
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.api import mturk
from tests.support.processes import Server, manage


@pytest.fixture(params=["sqlite", "postgresql"])
def site(request, demo_home, tmp_path):
    env = {"PSYCHLAB_HOME": shutil.copytree(demo_home, tmp_path / "home")}
    if request.param == "postgresql":
        manage(
            "dumpdata",
            "auth.user",
            "jobs",
            "stimuli",
            "experiments",
            "-o",
            tmp_path / "a.json",
            **env,
        )
        env["DATABASE_URL"] = request.getfixturevalue("postgresql_url")
        assert (
            "Run the `migrate` command" in manage("demo", "--no-serve", check=False, **env).stderr
        )
        manage("migrate", **env)
        manage("loaddata", tmp_path / "a.json", **env)
    with Server(**env) as server:
        yield server


def test_simultaneous_arrivals_are_balanced_and_one_person_gets_one_place(site, tmp_path):
    def enrol(link):
        body = {"browser_key": secrets.token_hex(16), "consented_version": 1, **link}
        return client.post(f"{site.url}/api/studies/nod/enrolments/", json=body).json()["token"]

    with httpx.Client(timeout=60) as client, ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(enrol, [mturk()] * 16))) == 1
        assert len(set(pool.map(enrol, [{}] * 119))) == 119

    manage("simulate_participants", "nod", "--count", 2, "--url", site.url, **site.env)
    manage(
        "export_results", "nod", "--output", tmp_path / "x", "--include", "simulated", **site.env
    )
    with next(tmp_path.glob("x/data/*participants*")).open() as file:
        people = list(csv.DictReader(file))
    conditions = json.loads((tmp_path / "x/materials/design-1.json").read_text())["conditions"]
    live = Counter(person["condition"] for person in people if person["mode"] == "live")
    assert live == dict.fromkeys(conditions, 2)
    assert [person["trials_answered"] for person in people[120:]] == ["147", "147"]
