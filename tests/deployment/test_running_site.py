"""Exports and backups, made by their commands while people take part."""

import signal
import subprocess

import pytest
from django.conf import settings

from benchmarks.scale import multiply
from experiments.export import runs
from experiments.export.process_pool import MIN_PARALLEL_BATCHES
from experiments.models import Payment
from tests.support import crowds
from tests.support.paying import run_jobs
from tests.support.processes import (
    MANAGE,
    Process,
    Server,
    descendants,
    is_running,
    manage,
    wait_until,
)
from tests.support.services import program
from tests.support.studies import create_study, export, read_dataset

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def new_site(tmp_path, postgresql):
    env = {"PSYCHLAB_HOME": tmp_path / "new"}
    if postgresql:
        subprocess.run([program("psql"), "-qc", "CREATE DATABASE new", postgresql.url], check=True)
        env["DATABASE_URL"] = postgresql.url.removesuffix("postgres") + "new"
    return env


def test_field_failure_18_an_export_agrees_with_itself_and_a_killed_one_is_not_complete(
    nod, tmp_path
):
    study = create_study(
        nod, {"training_s": 2, "test_trials_per_class": 4}, places_per_condition=100
    )
    with Server(has_workers=False) as web:
        crowds.finish(crowds.start_crowd(web.url, study, 2, speed=float("inf")))
        multiply(MIN_PARALLEL_BATCHES * runs.PARTICIPANTS_PER_READ, originals=2)
        crowd = crowds.start_crowd(web.url, study, 4, speed=5)
        output, before = tmp_path / "out", len(crowds.acknowledged(crowd))
        with Process([*MANAGE, "export_results", study.slug, "--output", output]) as killed:
            wait_until(lambda: any(f.stat().st_size > 10**5 for f in output.glob(".*/data/*")), 60)
            helpers = descendants(killed.child.pid)
            killed.child.send_signal(signal.SIGKILL)
            wait_until(lambda: not any(map(is_running, helpers)))
        assert [
            each.name for each in output.iterdir() if not each.name.startswith(".unfinished")
        ] == []
        manage("export_results", study.slug, "--output", output)
        assert len(crowds.acknowledged(crowd)) > before
        crowds.finish(crowd)

    tables = read_dataset(output)
    people = tables["participants"].set_index("participant")
    assert people.status.value_counts().to_dict() == {"finished": 500, "in_progress": 4}
    assert dict(people.trials_answered) == dict(tables["trials"].groupby("participant").size())
    assert set(people.query("status == 'finished'").trials_answered) == {63}
    assert list(tables["trials"].participant.unique()) == list(people.index)


def test_a_backup_of_a_running_study_restores_whole_and_pays_nobody_twice(
    prolific, redis, new_site, tmp_path
):
    prolific.publish()
    prolific.take_part()
    run_jobs()
    prolific.pay()
    study = create_study(
        prolific.study.current_design().stimulus_set, {"training_s": 2}, slug="long"
    )
    backup = tmp_path / "backup.zip"
    # With Redis the server starts no workers, so the payments stay confirmed.
    with Server(REDIS_URL=redis.url) as web:
        crowd = crowds.start_crowd(web.url, study, 3, speed=6)
        before = len(crowds.acknowledged(crowd))
        manage("backup", "--output", backup)
        assert before < (after := len(crowds.acknowledged(crowd)))
        assert "in use" in manage("restore", backup, check=False).stderr
        (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-1000])
        assert "damaged" in manage("restore", tmp_path / "cut.zip", check=False, **new_site).stderr
        manage("restore", backup, **new_site)
        crowds.finish(crowd)
    assert not any(person.browser.errors for person in crowd)
    assert backup.stat().st_mode & 0o077 == 0

    home = new_site["PSYCHLAB_HOME"]
    assert (home / "secret-key").read_text() == settings.SECRET_KEY
    files = {f.relative_to(home) for f in home.glob("files/images/*/*")}
    assert files == {f.relative_to(settings.HOME) for f in settings.HOME.glob("files/images/*/*")}
    manage("export_results", "long", "--output", tmp_path / "restored", **new_site)
    restored = read_dataset(tmp_path / "restored")["trials"]
    whole = export(study, tmp_path / "whole")["trials"]
    assert before <= len(restored) <= after + 3
    assert len(restored.merge(whole, on=["participant", "trial_index", "rt_ms"])) == len(restored)

    assert set(Payment.objects.values_list("state", flat=True)) == {"confirmed"}
    manage("export_ledger", "shapes", "--output", tmp_path / "ledger.csv", **new_site)
    assert (tmp_path / "ledger.csv").read_text().count(",held,") == 2
