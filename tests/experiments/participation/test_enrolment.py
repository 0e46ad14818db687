import random
from collections import Counter

import pytest

from experiments.models import Participation, Study
from experiments.participation import arrivals
from experiments.studies import places
from tests.support.admin import save
from tests.support.api import Visitor, mturk, refusal
from tests.support.studies import (
    SURVEY,
    THREE_CONDITIONS,
    TINY,
    create_study,
    export,
    let_time_pass,
    redesign,
)


def test_sixty_people_get_sixty_curricula_and_then_it_is_full(nod):
    study = create_study(nod, places_per_condition=1)
    for _ in range(60):
        Visitor(study).try_to_enrol()
    assert study.participations.values("condition").distinct().count() == 60
    assert refusal(Visitor(study).arrive()) == (409, "study_full")
    assert refusal(Visitor(study).try_to_enrol()) == (409, "study_full")


def test_looking_takes_no_place_and_enrolling_twice_takes_one(study, client):
    visitor = Visitor(study)
    assert client.get("/s/shapes/").status_code == 200
    assert visitor.arrive().json()["enrolment"] is None
    assert not Participation.objects.exists()
    assert visitor.try_to_enrol().json() == visitor.try_to_enrol().json()
    assert visitor.arrive().json()["enrolment"]["token"] == Participation.objects.get().token
    assert not visitor.client.cookies


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"assignmentId": "3ABC"},
        {"assignmentId": "3ABC", "workerId": ""},
        {"assignmentId": "3ABC", "workerId": "${workerId}"},
        {"assignmentId": "{{%SESSION_ID%}}", "workerId": "A1"},
        {"assignmentId": "3ABC", "workerId": "undefined"},
    ],
)
def test_field_failure_4_no_id_or_a_placeholder_gets_help_and_no_place(study, client, parameters):
    page = client.get("/s/shapes/mturk/", parameters)
    assert page.status_code == 400
    assert "This link is incomplete" in page.text
    response = Visitor(study, recruitment="mturk", parameters=parameters).try_to_enrol()
    assert refusal(response) == (400, "missing_id")
    assert not Participation.objects.exists()


def test_field_failure_9_dropout_is_refilled_and_shown_and_surplus_is_flagged(nod, tmp_path):
    study, rng = create_study(nod, THREE_CONDITIONS, places_per_condition=5), random.Random(1)
    hard, dropouts = study.current_design().conditions[0], []
    while True:
        burst = [
            v for v in (Visitor(study) for _ in range(8)) if v.try_to_enrol().status_code == 200
        ]
        if not burst:
            break
        for visitor in burst:
            if visitor.participation.condition == hard and rng.random() < 0.4:
                dropouts.append(visitor)
            else:
                visitor.complete()
        let_time_pass(study.participations.filter(token__in=[v.token for v in burst]), minutes=31)

    table = places.by_condition(study)
    assert [row["finished"] for row in table.values()] == [5, 5, 5]
    assert [row["lost"] for row in table.values()] == [len(dropouts), 0, 0]

    dropouts[0].complete()
    assert places.by_condition(study)[hard]["surplus"] == 1
    people = export(study, tmp_path)["participants"]
    assert list(people.query("surplus == 1").participant) == [str(dropouts[0].participation)]
    assert Counter(people.status) == Counter(finished=16, abandoned=len(dropouts) - 1)


def test_progress_keeps_a_place_and_an_idle_tab_does_not(nod):
    study = create_study(nod, TINY, places_per_condition=1)
    visitor = Visitor(study).enrol()
    page_opened, first_answer, *_ = visitor.script()
    let_time_pass(study.participations, minutes=31)
    visitor.send([page_opened])
    assert Visitor(study).arrive().status_code == 200
    visitor.send([first_answer])
    assert refusal(Visitor(study).arrive()) == (409, "study_full")


@pytest.mark.parametrize("state", ["draft", "paused", "closed"])
def test_a_study_that_is_not_open_admits_previews_and_lets_people_finish(study, state):
    under_way = Visitor(study).enrol()
    Study.objects.update(state=state, places_per_condition=1)
    assert refusal(Visitor(study).try_to_enrol()) == (409, "not_open")
    Visitor(study, parameters={"key": arrivals.sign_key(study, "preview")}).enrol().complete()
    assert under_way.arrive().json()["enrolment"]["token"] == under_way.token
    under_way.complete()
    assert [row["started"] for row in places.by_condition(study).values()] == [1]


def test_a_key_works_only_unaltered_and_for_its_own_study(study, nod):
    for key in [arrivals.sign_key(create_study(nod, TINY, slug="other"), "preview"), "x", ""]:
        assert refusal(Visitor(study, parameters={"key": key}).try_to_enrol()) == (403, "wrong_key")


def test_the_plain_link_can_be_turned_off(study):
    Study.objects.update(has_plain_link=False)
    assert refusal(Visitor(study).try_to_enrol()) == (400, "missing_id")
    Visitor(study, **mturk()).enrol()


def test_field_failure_11_someone_mid_run_keeps_the_old_version(study, admin_client, tmp_path):
    early = Visitor(study).enrol()
    records = early.script()
    early.send_all(records[:8])
    assert redesign(study).version == 1
    save(admin_client, study, setting_image_ms=100, text_consent="New terms")
    redesign(study, SURVEY)
    assert refusal(Visitor(study).try_to_enrol(consented_version=1)) == (409, "design_changed")

    assert early.open_window()["plan"]["image_ms"] == 200
    early.send_all(records[8:])
    assert early.finish()["status"] == "finished"
    Visitor(study).enrol().complete()
    tables = export(study, tmp_path)
    shown = tables["trials"].groupby("design_version").requested_ms.unique()
    assert {version: list(ms) for version, ms in shown.items()} == {1: [200], 3: [100]}
    accepted = [
        (tmp_path / f"materials/consent-{sha256[:12]}.html").read_text()
        for sha256 in tables["participants"].consent_sha256
    ]
    assert ["New terms" in each for each in accepted] == [False, True]
    assert sorted(each.stem for each in tmp_path.glob("materials/*.json")) == [
        "design-1",
        "design-3",
    ]


def test_a_worker_who_accepts_again_carries_on_and_cannot_submit_twice(study, settings):
    first = Visitor(study, **mturk(assignment="3FIRST")).enrol()
    settings.SECRET_KEY = "replaced"
    again = Visitor(study, **first.link | mturk(assignment="3SECOND")).enrol()
    assert again.token == first.token
    assert again.complete()["hand_back"]["fields"]["assignmentId"] == "3SECOND"
    third = Visitor(study, **mturk(assignment="3THIRD"))
    assert refusal(third.arrive()) == refusal(third.try_to_enrol()) == (409, "already_took_part")


@pytest.mark.parametrize(
    ("submit_to", "site"),
    [
        ("https://www.mturk.com/", "https://www.mturk.com"),
        ("https://workersandbox.mturk.com", "https://workersandbox.mturk.com"),
        ("https://workersandbox.mturk.com.example.invalid", "https://www.mturk.com"),
        ("", "https://www.mturk.com"),
    ],
)
def test_work_is_only_ever_submitted_to_mturk_itself(study, submit_to, site):
    outcome = Visitor(study, **mturk(turkSubmitTo=submit_to)).enrol().complete()
    assert outcome["hand_back"]["url"] == f"{site}/mturk/externalSubmit"
