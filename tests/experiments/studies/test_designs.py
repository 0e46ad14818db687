"""Surveys, previews, the launch check and versions."""

from functools import partial

import pytest

from core.storage import images
from experiments import paradigms
from experiments.launch import checklist
from experiments.models import Participation, Study
from jobs.models import WorkerHeartbeat
from tests.support.admin import STUDIES, finish_jobs, form_data, save
from tests.support.api import Visitor, refusal, stamp
from tests.support.paying import soup, words
from tests.support.studies import (
    SURVEY,
    THREE_CONDITIONS,
    create_study,
    export,
    redesign,
    teaching_study,
)


@pytest.mark.parametrize("name", paradigms.PARADIGMS)
def test_every_setting_is_explained(name):
    fields = paradigms.load(name).Settings.model_fields
    assert [name for name, info in fields.items() if not info.description] == []


@pytest.mark.parametrize("name", paradigms.PARADIGMS)
def test_every_paradigm_runs_from_its_starting_design_to_an_export(
    trees, admin_client, name, tmp_path
):
    form = {"title": "New", "slug": "new", "paradigm_name": name, "stimulus_set": trees.pk}
    admin_client.post(f"{STUDIES}/add/", form)
    finish_jobs()
    study = Study.objects.get()
    admin_client.post(f"{STUDIES}/{study.pk}/state/", {"state": "open"})
    visitor = Visitor(study).enrol()
    visitor.complete()
    assert len(export(study, tmp_path / "out")["trials"]) == len(visitor.participation.plan.trials)
    for page in ("change", "monitor", "data", "follow-up", "protocol", "file"):
        assert admin_client.get(f"{STUDIES}/{study.pk}/{page}/").status_code == 200


def test_the_estimate_follows_the_form_and_saves_nothing(study, admin_client):
    def estimate(**changes):
        url = f"{STUDIES}/{study.pk}/estimate/"
        return admin_client.post(url, form_data(admin_client, study) | changes).json()["text"]

    assert estimate() == "About 2 minutes for each person, in one condition."
    assert estimate(setting_training_s=300, setting_image_height_deg=8).startswith("About 14 min")
    assert estimate(setting_image_ms=0).startswith("Image (ms): It must be greater")
    assert study.current_design().version == 1


def post_survey(client, study, *questions):
    data = {"form-TOTAL_FORMS": len(questions), "edited_version": study.current_design().version}
    data["form-INITIAL_FORMS"] = len(study.current_design().survey)
    for number, question in enumerate(questions):
        whole = {"asked": "after", "answer": "one choice", **question}
        data |= {
            f"form-{number}-{k}": "\n".join(v) if k == "options" else v for k, v in whole.items()
        }
    return client.post(f"{STUDIES}/{study.pk}/survey/", data, follow=True)


def test_questions_are_added_reordered_and_removed(study, admin_client):
    age, hand, *_ = SURVEY
    for bad, message in (
        ([age, age], "a name of its own"),
        ([hand | {"options": ["Left"]}], "two or more options"),
        ([age | {"name": "Your age"}], "small letters"),
    ):
        assert message in words(post_survey(admin_client, study, *bad))
    post_survey(admin_client, study, age, hand, {})
    post_survey(
        admin_client, study, age | {"DELETE": "on"}, hand | {"ORDER": 2}, SURVEY[3] | {"ORDER": 1}
    )
    save(admin_client, study, setting_blank_ms=0)
    assert [each["name"] for each in study.current_design().survey] == ["method", "hand"]


def test_answers_to_a_survey_are_checked_and_become_columns(study, tmp_path):
    redesign(study, SURVEY)
    visitor = Visitor(study).enrol()
    visitor.send_all([each for each in visitor.script() if each["kind"] != "survey"])
    assert len(visitor.finish()["missing_questions"]) == 4

    def answer(name, response):
        return visitor.send(
            [stamp({"kind": "survey", "step": f"survey-{name}", "response": response})]
        )

    for bad in (("age", ""), ("age", "ten"), ("hand", "Both"), ("aids-used", "Notes | Luck")):
        assert refusal(answer(*bad)) == (400, "invalid_record")
    for good in (("age", "31"), ("hand", ""), ("aids-used", "Glasses | Notes"), ("method", "=1+1")):
        answer(*good)
    assert visitor.finish()["status"] == "finished"
    tables = export(study, tmp_path)
    row = tables["participants"].filter(like="survey_").fillna("").iloc[0]
    assert list(row) == [31, "", "Glasses | Notes", "'=1+1"]
    meanings = {
        each["name"]: each["description"] for each in tables["description"]["variableMeasured"]
    }
    assert meanings["survey_age"] == "“Your age?” (design version 2)."


@pytest.mark.parametrize("paradigm", ["curriculum", "teaching"])
def test_a_preview_starts_in_any_condition_at_any_phase_and_can_finish(
    paradigm, nod, trees, admin_client
):
    study = teaching_study(trees) if paradigm == "teaching" else create_study(nod, THREE_CONDITIONS)
    design, url = redesign(study, SURVEY, image_height_deg=8), f"{STUDIES}/{study.pk}"
    names = [
        each.text for each in soup(admin_client.get(f"{url}/previews/")).select("#phase option")
    ]
    tasks = ["Practice", "Training 1", "Test 1", "Training 2", "Test 2"]
    assert names == [
        *("Consent", "Calibration", "Opening survey", "Instructions"),
        *(["Teaching", "Test"] if paradigm == "teaching" else tasks),
        "Closing questions",
    ]
    for number, name in enumerate(names[1:]):
        link = admin_client.get(
            f"{url}/preview/", {"condition": design.conditions[-1], "phase": name}
        ).url
        visitor = Visitor(study, parameters={"key": link.split("key=")[1]})
        assert visitor.arrive().json()["skips_consent"]
        outcome, person = visitor.enrol().finish(), visitor.participation
        left = study.paradigm.phases(person.plan)[number:]
        assert person.condition == design.conditions[-1]
        assert outcome["missing_trials"] == sorted(
            index for each in left for index in each.trial_indices
        )
        steps = {step for each in left for step in each.steps}
        assert set(outcome["missing_questions"]) == steps - set(person.plan.exposures)
    visitor.send_all([each for each in visitor.script() if each.get("step") in steps])
    assert visitor.finish()["status"] == "finished"


def test_the_admin_simulates_participants_and_a_tried_draft_can_be_deleted(
    transactional_db, study, admin_client
):
    for count in (2, 3):
        admin_client.post(f"{STUDIES}/{study.pk}/previews/", {"count": count})
        finish_jobs()
    assert (
        list(Participation.objects.values_list("mode", "status")) == [("simulated", "finished")] * 5
    )
    admin_client.post(f"{STUDIES}/{study.pk}/delete/", {"post": "yes"})
    assert not Study.objects.exists()


def test_the_launch_check_names_what_is_missing_until_it_is_mended(study, admin_client, settings):
    def doubts():
        study.refresh_from_db()
        return {each.subject for each in checklist.check(study) if each.level != "ok"}

    assert doubts() == {"Consent", "Preview", "HTTPS", "Worker", "Pay"}
    redesign(study, texts={"consent": "Unsere Einwilligung", "language": "de"})
    Study.objects.update(base_pay_cents=10, budget_cents=30, has_plain_link=True)
    study.recruitments.create(name="prolific", recruiter="prolific")
    assert doubts() == {"Translation", "Preview", "HTTPS", "Worker", "Pay", "Budget", "Links"}

    redesign(study, texts={"language": "en-GB"})
    Study.objects.update(base_pay_cents=100, budget_cents=400, has_plain_link=False)
    key = admin_client.get(f"{STUDIES}/{study.pk}/preview/").url.split("key=")[1]
    Visitor(study, parameters={"key": key}).enrol().complete()
    WorkerHeartbeat.record()
    settings.PUBLIC_URL = "https://lab.example.org"
    assert doubts() == set()


def test_a_study_with_a_lost_image_cannot_open(trees, admin_client, request):
    study = create_study(trees, {"task_sizes": [3]}, state="draft")
    sha256 = trees.stimuli.first().sha256
    # Later tests need the image.
    request.addfinalizer(partial(images.store, images.read(sha256)))
    images.delete(sha256)
    page = admin_client.post(f"{STUDIES}/{study.pk}/state/", {"state": "open"}, follow=True)
    assert f"{sha256}.webp is missing" in words(page)
    assert (Study.objects.get().state, soup(page).select("button[value=open]")) == ("draft", [])


def test_versions_show_what_changed_and_who_changed_it(study, admin_client):
    consent = study.current_design().texts["consent"].replace("voluntary", "<b>optional</b>")
    save(admin_client, study, setting_image_ms=150, text_consent=consent)
    redesign(study, SURVEY[:1])

    def changed(**query):
        page = soup(admin_client.get(f"{STUDIES}/{study.pk}/versions/", query))
        return {
            row.th.text: ["".join(each.text for each in row.select(tag)) for tag in ("del", "ins")]
            for row in page.select(".changes tr")
        }

    assert changed(to=2) == {
        "Image (ms)": ["200", "150"],
        "Text: consent": ["voluntary.", "<b>optional</b>."],
    }
    assert "Image (ms) 200 → 150" in words(admin_client.get(study.admin_url("versions"), {"to": 2}))
    assert list(changed()) == ["Survey", "Survey: age"]
    assert len(changed(**{"from": 1})) == 4
    assert [each.saved_by for each in study.designs.order_by("pk")] == ["", "admin", ""]
