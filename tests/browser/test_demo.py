"""The main job, end to end: `make demo`, Chromium, and `export_results`."""

import base64
import contextlib
import io
import re
import shutil
import sqlite3
import time

import numpy as np
from PIL import Image

from tests.support.admin import edit_design
from tests.support.person import FINISHED, Person
from tests.support.processes import Server, free_port, manage, wait_until
from tests.support.studies import read_dataset

QUICK_PACE = {"training_s": "0.5", "fixation_ms": "200", "blank_ms": "0"}


class Observer(Person):
    """Also keeps a small copy of every picture that it is shown."""

    patience_s = 1200

    def __init__(self, page):
        super().__init__(page)
        self.seen = []

    def start(self):
        url = self.page.evaluate("document.querySelector('canvas').toDataURL('image/jpeg', 1)")
        self.seen.append(thumbnail(io.BytesIO(base64.b64decode(url.split(",")[1]))))
        super().start()


def thumbnail(file):
    return np.asarray(Image.open(file).convert("RGB").reduce(16)).astype(int)


def stored_picture(home, name):
    with contextlib.closing(sqlite3.connect(home / "psychlab.sqlite3")) as database:
        query = "SELECT sha256 FROM stimuli_stimulus WHERE name = ?"
        [sha256] = database.execute(query, [name]).fetchone()
    return thumbnail(next(home.glob(f"files/images/*/{sha256}.webp")))


def read_the_report(page, server):
    """The workers build it, and would upset a participant's timing meanwhile."""
    link = page.get_by_role("link", name="Simulated participants and machines on NOD")
    reports = f"{server.url}/admin/analysis/report/"
    wait_until(lambda: page.goto(reports) and link.count(), 900, lambda _: time.sleep(8))
    link.click()
    page.get_by_role("link", name="Open the report").click(timeout=180_000)
    page.get_by_text("Simulated data.").wait_for()
    answer = page.locator("#answer").inner_text()
    assert "Order affected their final accuracy (242 simulated participants on 60" in answer
    assert "was found for vanilla" in answer
    assert "“designer” correlates with the learners" in answer
    assert page.locator("figure").count() == 8


def test_chromium_takes_all_144_trials_and_the_export_matches(
    demo_home, new_page, tmp_path, request
):
    home, port, page = shutil.copytree(demo_home, tmp_path / "home"), free_port(), new_page()
    hosts = set()
    page.on("request", lambda sent: hosts.add(sent.url.split("/")[2]))
    log = tmp_path / "log"
    with (
        log.open("w") as stdout,
        Server(["make", "demo", f"PORT={port}"], port, stdout=stdout, PSYCHLAB_HOME=home) as server,
    ):
        assert f"{server.url}/s/nod/" in log.read_text()
        page.goto(f"{server.url}/admin/experiments/study/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(re.search(r"password: (\S+)", log.read_text())[1])
        page.get_by_role("button", name="Log in").click()
        read_the_report(page, server)
        page.goto(f"{server.url}/admin/experiments/study/")
        page.get_by_role("link", name="nod", exact=True).click()
        if not request.config.getoption("--real-time"):
            edit_design(page, **QUICK_PACE)

        page.goto(f"{server.url}/s/nod/")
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
    assert hosts == {f"localhost:{port}"}
    print(f"{participant['duration_s']:.0f} s; {trials.flagged.sum()} of {len(trials)} flagged")
