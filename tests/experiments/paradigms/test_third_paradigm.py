"""A paradigm that lives in the tests goes from design to export, with no change to the core."""

import io

import pytest

from experiments import paradigms
from experiments.models import Payment, Study
from experiments.study_files import reading, writing
from tests.support.admin import STUDIES, save
from tests.support.api import Visitor, refusal, stamp, trials_in
from tests.support.paying import STORED_PAY, words
from tests.support.studies import export


@pytest.fixture
def study(trees, admin_client, monkeypatch):
    path = "tests.support.third_paradigm:Interleaving"
    monkeypatch.setitem(paradigms.PARADIGMS, "interleaving", path)
    form = {"title": "New", "slug": "new", "paradigm_name": "interleaving"}
    admin_client.post(f"{STUDIES}/add/", form | {"stimulus_set": trees.pk})
    study = Study.objects.get()
    assert (
        "There are too few images." in save(admin_client, study, setting_trials_per_class=11).text
    )
    save(admin_client, study, setting_trials_per_class=3, has_plain_link=True)
    Study.objects.update(**STORED_PAY)
    admin_client.post(f"{STUDIES}/{study.pk}/state/", {"state": "open"})
    return Study.objects.get()


def test_its_own_scored_trials_decide_accuracy_and_bonus_in_the_export(study, tmp_path):
    for _ in range(2):
        Visitor(study).enrol().complete()
    tables = export(study, tmp_path / "out")
    people = tables["participants"].set_index("condition")
    assert people.is_blocked.to_dict() == {"blocked": 1, "interleaved": 0}
    # The simulated participants get the whole first half wrong, and the whole second half right.
    assert tables["trials"].groupby("kind").correct.mean().to_dict() == {"early": 0, "late": 1}
    columns = ["test_accuracy", "trials_used", "trials_answered", "hints"]
    assert people[columns].to_numpy().tolist() == [[1, 9, 18, 1]] * 2
    assert [each.cents for each in Payment.objects.filter(purpose="bonus")] == [150, 150]
    assert "Only late trials are scored." in str(tables["description"])


def test_its_events_are_checked_and_its_feedback_lasts(study):
    visitor = Visitor(study).enrol()
    for record in (
        {"kind": "hint", "trial_index": 17},
        {"kind": "teaching_time", "step": "shown", "duration_ms": 5},
    ):
        assert refusal(visitor.send([stamp(record)])) == (400, "invalid_record")
    visitor.send_all(visitor.script())
    assert len(visitor.get("progress").json()["feedback"]) == 18


def test_its_quality_rules_and_phases_reach_the_admin(study, admin_client):
    visitor = Visitor(study).enrol()
    records = visitor.script()
    trials_in(records)[0]["rt_ms"] = 61_000
    for record in trials_in(records)[9:]:
        record["rt_ms"] = 100
    visitor.send_all(records)
    visitor.finish()
    person = visitor.participation
    assert person.flags.get(rule="fast").reason == "9 of 9 test answers took under 200 ms."
    assert str(person.flags.get(rule="slow")) == "A very slow answer"
    for page, expected in {
        "change": "The task 3 min",
        "quality": "An answer takes over a minute.",
        "previews": "Second half",
        "monitor": "interleaved",
        "follow-up": "cannot have a follow-up",
        "launch": "images are whole, and are enough",
        "data": "Download",
    }.items():
        assert expected in words(admin_client.get(f"{STUDIES}/{study.pk}/{page}/")), page
    assert "classes.svg" in admin_client.get("/admin/").text
    page = admin_client.get(study.admin_url("timeline", person.pk))
    assert "Hint taken" in page.text


def test_its_study_file_can_be_imported(study):
    writing.write(study, file := io.BytesIO(), "")
    assert reading.read(file).current_design().settings == study.current_design().settings
