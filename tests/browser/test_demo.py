"""The demo works from end to end: `make demo`, both studies in Chromium, and `export_results`."""

import base64
import contextlib
import io
import re
import shutil
import sqlite3
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from tests.support.admin import edit_design
from tests.support.person import CONSENT, DEBRIEF, FINISHED, Person
from tests.support.processes import Server, free_port, manage, wait_until
from tests.support.studies import read_dataset

QUICK_PACE = {"training_s": "0.5", "fixation_ms": "200", "blank_ms": "0"}


class Observer(Person):
    """This person clicks through the pages for real, and keeps a small copy of each test image."""

    timeout_s = 1200

    def __init__(self, page):
        super().__init__(page)
        self.seen = []

    def act(self, screen):
        if screen == "start":
            url = self.page.evaluate("document.querySelector('canvas').toDataURL('image/jpeg', 1)")
            self.seen.append(thumbnail(io.BytesIO(base64.b64decode(url.split(",")[1]))))
            self.click("Start")
        elif screen == CONSENT:
            self.click("I agree to take part")
        elif screen.startswith(("page: Round", "page: Test", "feedback", DEBRIEF)):
            self.click("Continue")
        else:
            super().act(screen)


@pytest.fixture(scope="module")
def demo(demo_home, tmp_path_factory):
    """Run `make demo` on a copy of the demo's home."""
    folder, port = tmp_path_factory.mktemp("demo"), free_port()
    home, log = shutil.copytree(demo_home, folder / "home"), folder / "log"
    with (
        log.open("w") as stdout,
        Server(["make", "demo", f"PORT={port}"], port, stdout=stdout, PSYCHLAB_HOME=home) as server,
    ):
        yield SimpleNamespace(url=server.url, home=home, output=log.read_text())


def log_in(page, demo):
    page.goto(f"{demo.url}/admin/experiments/study/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(re.search(r"password: (\S+)", demo.output)[1])
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url("**/study/")


def query(home, sql, *parameters):
    with contextlib.closing(sqlite3.connect(home / "psychlab.sqlite3")) as database:
        return database.execute(sql, parameters).fetchall()


def thumbnail(file):
    return np.asarray(Image.open(file).convert("RGB").reduce(16)).astype(int)


def stored_picture(home, name):
    [[sha256]] = query(home, "SELECT sha256 FROM stimuli_stimulus WHERE name = ?", name)
    return thumbnail(next(home.glob(f"files/images/*/{sha256}.webp")))


def test_the_workers_build_the_demo_s_report(demo, new_page):
    """This test comes first, because busy workers would upset a run in real time."""
    wait_until(lambda: query(demo.home, "SELECT id FROM analysis_report"), 900)
    log_in(page := new_page(), demo)
    page.goto(f"{demo.url}/admin/analysis/report/")
    page.get_by_role("link", name="Simulated participants and machines on NOD").click()
    page.get_by_role("link", name="Open the report").click(timeout=180_000)
    page.get_by_text("Simulated data.").wait_for()
    answer = page.locator("#answer").inner_text()
    assert answer.startswith("These data cannot tell whether simulated participants agree with any")
    assert "where this one has 242" in answer
    body = page.locator("main").inner_text()
    assert "Order affected the final accuracy of simulated participants (242 participants" in body
    assert "Order cannot change the final accuracy of joint" in body
    assert "is paired with a network" in body
    assert page.locator("figure").count() == 12


def test_chromium_takes_all_144_trials_and_the_export_matches(demo, new_page, tmp_path, request):
    real_time = request.config.getoption("--real-time")
    home, page, hosts = demo.home, new_page(real_time=real_time), set()
    page.on("request", lambda sent: hosts.add(sent.url.split("/")[2]))
    assert f"{demo.url}/s/nod/" in demo.output
    log_in(page, demo)
    page.get_by_role("link", name="nod", exact=True).click()
    if not real_time:
        edit_design(page, **QUICK_PACE)

    page.goto(f"{demo.url}/s/nod/")
    person = Observer(page)
    person.comment = "Hard, but fun"
    person.go_until(FINISHED)
    manage("export_results", "nod", "--output", tmp_path / "export", PSYCHLAB_HOME=home)

    tables = read_dataset(tmp_path / "export")
    trials, [participant] = tables["trials"], tables["participants"].to_dict("records")
    assert list(trials.response_label) == person.pressed
    assert list(trials.query("kind != 'practice'").groupby("task").size()) == [21, 31, 41, 51]
    assert list(trials.input_method) == ["keyboard", "pointer"] * 73 + ["keyboard"]
    assert list(trials.correct == 1) == list(trials.true_label == person.pressed)
    assert all(
        name.startswith(cls) for name, cls in zip(trials.stimulus, trials.true_class, strict=True)
    )
    for name, seen in zip(trials.stimulus, person.seen, strict=True):
        assert np.abs(stored_picture(home, name) - seen).max() < 6, name
    assert (participant["status"], participant["rating"]) == ("finished", 7)
    assert participant["comment"] == person.comment
    assert list(tables["results"].task) == [1, 2, 3, 4]
    assert (tables["events"].event == "flash").sum() == 4
    assert hosts == {demo.url.removeprefix("http://")}
    if real_time:
        print(f"{participant['duration_s']:.0f} s; {trials.flagged.sum()} of {len(trials)} flagged")
    else:
        assert (set(trials.measured_ms), trials.flagged.sum()) == ({200}, 0)


def test_the_demo_serves_alta(demo, new_page, tmp_path):
    (page := new_page()).goto(f"{demo.url}/s/alta/")
    person = Person(page).go_until(FINISHED)
    manage("simulate_participants", "alta", "--count", 4, PSYCHLAB_HOME=demo.home)
    output = ["--output", tmp_path / "out", "--include", "simulated"]
    manage("export_results", "alta", *output, PSYCHLAB_HOME=demo.home)
    trials = read_dataset(tmp_path / "out")["trials"]
    assert list(trials.query("mode == 'live'").response_label) == person.pressed
    assert list(trials.kind) == (["teach"] * 10 + ["test"] * 20) * 5
    assert set(trials.condition) == {"random", "strict", "explain+explanations", "alta+review"}
    taught, tested = (set(trials.instance[trials.kind == kind]) for kind in ("teach", "test"))
    assert not taught & tested


def test_the_demo_s_first_newcomer_meets_the_adaptive_teacher(demo, new_page, tmp_path):
    assert f"{demo.url}/s/adaptive/" in demo.output
    (page := new_page()).goto(f"{demo.url}/s/adaptive/")
    Person(page).go_until(FINISHED)
    manage("export_results", "adaptive", "--output", tmp_path / "out", PSYCHLAB_HOME=demo.home)
    trials = read_dataset(tmp_path / "out")["trials"]
    assert list(trials.kind) == ["teach"] * 12 + ["test"] * 6
    assert set(trials.condition) == {"tracking"}
    assert len(query(demo.home, "SELECT id FROM stimuli_featureset")) == 1
