"""What earlier versions stored still opens whole. The files in tests/stored are never remade."""

import hashlib
import json
import shutil
import sqlite3

import httpx
import pandas as pd

from experiments.launch import protocol
from experiments.paradigms.common.plans import Plan
from experiments.paradigms.teaching import Teaching
from experiments.participation.simulation import Simulator
from experiments.study_files import reading
from tests.support.processes import ROOT, Server, manage
from tests.support.studies import read_dataset

STORED = ROOT / "tests/stored"
# This script erases one more person, runs every job but the recruiter's, and prints the state.
AFTER_THE_UPGRADE = """
import io, json, pandas
from analysis.reports import stored
from experiments.privacy import erasure
from jobs import running

study = Study.objects.get()
erasure.erase(study.live.get(number=6), "researcher")
while job := Job.objects.filter(state="queued").exclude(kind="tend_recruitment").first():
    running.run(job.pk)
counts = pandas.read_csv(io.BytesIO(stored.read(Report.objects.get(), "attrition.csv"))).sum()
state = {"plain link": study.is_plain_link_on, "listing": Listing.objects.get().availability}
print(json.dumps(state | {name: int(counts[name]) for name in ("began", "usable")}))
"""


def assert_exports_as_it_did(tmp_path, slug, **env):
    shutil.unpack_archive(STORED / "exports-1.zip", tmp_path / "then")
    manage("export_results", slug, "--output", tmp_path / slug, "--include", "simulated", **env)
    then, now = read_dataset(tmp_path / "then" / slug), read_dataset(tmp_path / slug)
    for name in then.keys() - {"description"}:
        # Time alone has since made someone under way `abandoned`.
        table = now[name][then[name].columns].replace("abandoned", "in_progress")
        pd.testing.assert_frame_equal(table, then[name], check_dtype=False)
    assert len(then["trials"]) > 20


def test_a_home_opens_and_someone_under_way_gets_their_images(tmp_path):
    env = {"PSYCHLAB_HOME": tmp_path / "home"}
    shutil.unpack_archive(STORED / "home-1.zip", tmp_path / "home")
    for slug in ("orders", "trees"):
        assert_exports_as_it_did(tmp_path, slug, **env)
    manage("export_ledger", "orders", "--output", tmp_path / "ledger.csv", **env)
    ledger = pd.read_csv(tmp_path / "then/ledger.csv")
    assert pd.read_csv(tmp_path / "ledger.csv")[ledger.columns].equals(ledger)

    known = json.loads((tmp_path / "then/known.json").read_text())
    with (
        Server(**env) as server,
        httpx.Client(base_url=server.url, follow_redirects=True) as client,
    ):
        bearer = {"Authorization": f"Bearer {known['token']}"}
        progress = client.get("/api/participation/progress/", headers=bearer).json()
        assert progress["next_trial"] == known["next_trial"] > 0
        for name, sha256 in known["bundles"].items():
            images = client.get(f"/api/participation/bundles/{name}/", headers=bearer).content
            assert hashlib.sha256(images).hexdigest() == sha256
        csrf = client.get("/admin/login/").cookies["csrftoken"]
        login = {"username": "researcher", "password": "stored", "csrfmiddlewaretoken": csrf}
        client.post("/admin/login/?next=/admin/", data=login)
        for page in known["pages"]:
            assert client.get(page, follow_redirects=False).status_code == 200, page


def test_a_stored_teaching_plan_is_shown_as_it_began(tmp_path):
    shutil.unpack_archive(STORED / "home-1.zip", tmp_path)
    database = sqlite3.connect(tmp_path / "psychlab.sqlite3")
    rows = database.execute("SELECT json FROM experiments_storedplan").fetchall()
    database.close()
    plans = [Plan.model_validate_json(text) for [text] in rows if '"teaching"' in text]
    assert plans
    for plan in plans:
        shown, page = Teaching().trials_to_show(plan, 0, len(plan.trials)), plan.page
        assert [(e.index, e.image.bundle, e.image.offset, e.count) for e in shown] == [
            (part["first_index"] + offset, part["bundle"], offset, part["count"])
            for part in (page["teaching"], page["test"])
            for offset in range(part["count"])
        ]
        assert not plan.undecided
        assert not any(each.timing or each.rest for each in shown)


def test_a_backup_restores(tmp_path):
    manage("restore", STORED / "backup-1.zip", PSYCHLAB_HOME=tmp_path / "home")
    assert_exports_as_it_did(tmp_path, "orders", PSYCHLAB_HOME=tmp_path / "home")


def test_a_study_file_imports_and_runs(transactional_db):
    with (STORED / "study-1.zip").open("rb") as file:
        study = reading.read(file)
    # Format 1's release gave this fingerprint. Name new fields in LATER_TEXTS or `later_fields`.
    assert protocol.fingerprint(study).startswith("7bbe5ac2e84c4c926f1cd00bc2945d58")
    for part in study.parts:
        assert Simulator(part, seed=0).take_part()
    assert study.second_part.participations.get().trials.count() == 4


def test_a_home_with_format_1_s_faults_differs_only_by_their_corrections(tmp_path):
    """Of its nine runs, 1 was returned, 2 rejected, 3 from the sandbox, and 4 excluded and erased.

    Its report was made before 9 began and 5 was excluded. Another report has been deleted.
    """
    home, env = tmp_path / "home", {"PSYCHLAB_HOME": tmp_path / "home"}
    shutil.unpack_archive(STORED / "home-1-faults.zip", tmp_path)
    assert len(list(home.glob("files/reports/*/*"))) == 2
    manage("export_results", "shapes", "--output", tmp_path / "now", **env)
    then, now = read_dataset(tmp_path / "then"), read_dataset(tmp_path / "now")
    for name in then.keys() - {"description"}:
        expected = then[name][~then[name].isin(["P0003"]).any(axis=1)].reset_index(drop=True)
        expected = expected.replace("Lives in Quillhaven", "(erased)")
        pd.testing.assert_frame_equal(now[name][expected.columns], expected, check_dtype=False)
    assert list(now["participants"].usable) == [0, 0, 0, 0, 1, 1, 1, 1]

    renewed = json.loads(manage("shell", "-v0", "-c", AFTER_THE_UPGRADE, **env).stdout)
    assert renewed == {"plain link": False, "listing": "full", "began": 7, "usable": 3}
    assert len(list(home.glob("files/reports/*/*"))) == 1
    assert not any(b"Quillhaven" in each.read_bytes() for each in home.glob("psychlab.sqlite3*"))
