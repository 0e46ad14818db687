"""Participants arrive from each recruiter, and are sent back to it."""

import logging
import time

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from experiments import recruiters
from experiments.models import Participation, Payment, Recruitment, Station, Study, Ticket
from tests.support.api import Visitor, mturk
from tests.support.fakes import sona as fake_sona
from tests.support.paying import SITE, complete, run_jobs, soup, visitor_at, words
from tests.support.studies import TINY, create_study, export

REDIRECT = "https://connect.cloudresearch.com/participant/project/AB12/complete?x=1"
SETTINGS = {"sona": {"completion_url": fake_sona.COMPLETION_URL}}


def code_of(response):
    return response.json().get("code")


@pytest.mark.parametrize("name", recruiters.RECRUITERS)
def test_every_recruiter_carries_a_participant_to_a_code_and_into_the_export(sona, name, tmp_path):
    study = sona.study
    assert sona.add(name, "some", **SETTINGS.get(name, {})).redirect_chain
    ticket = Recruitment.objects.get(name="some").tickets.create()
    ids = {"PROLIFIC_PID": "5f3a9", "SESSION_ID": "6b4c8", "participantId": "C0FFEE"}
    link = mturk(survey_code="7654321", ticket=ticket.code, **ids) | {"recruitment": "some"}
    visitor = Visitor(study, **link).enrol()
    assert len(visitor.complete()["code"]) == 8
    assert Visitor(study, **visitor.link).enrol().token == visitor.token
    if recruiters.load(name).identify(
        sona.study.recruitments.last().typed_settings(), link["parameters"]
    ):
        assert code_of(Visitor(study, recruitment="some").try_to_enrol()) == "missing_id"

    assert list(export(study, tmp_path)["participants"].recruiter) == [name]
    written = "".join(path.read_text() for path in tmp_path.rglob("*.*")) + str(sona.ledger())
    secret = [*ids.values(), "A1WORKER", "3ASSIGNMENT", ticket.code, fake_sona.TOKEN]
    assert [each for each in secret if each in written] == []


def test_prolific_gets_a_different_code_for_each_ending_and_the_last_is_not_given_away(prolific):
    prolific.publish()
    codes = {each["code_type"]: each for each in prolific.fake.study["completion_codes"]}
    visitor = visitor_at(prolific.study, prolific.fake.accept()[1])
    welcome = visitor.arrive()
    assert {ending: each["url"] for ending, each in welcome.json()["exits"].items()} == {
        ending: f"https://app.prolific.com/submissions/complete?cc={codes[kind]['code']}"
        for ending, kind in [("no_consent", "NO_CONSENT"), ("wrong_device", "INCOMPATIBLE_DEVICE")]
    }
    assert codes["COMPLETED"]["code"] not in welcome.text + str(visitor.enrol().finish())
    assert complete(visitor)["code"] == codes["COMPLETED"]["code"]
    assert codes["COMPLETED"]["actions"] == [{"action": "MANUALLY_REVIEW"}]

    failing = visitor_at(prolific.study, prolific.fake.accept()[1]).enrol()
    Participation.objects.filter(token=failing.token).update(status="screened_out")
    assert failing.finish()["code"] == codes["FAILED_ATTENTION_CHECK"]["code"]
    assert codes["FAILED_ATTENTION_CHECK"]["actions"][0]["action"] == "REQUEST_RETURN"


def test_prolific_is_asked_about_an_unsigned_arrival_but_its_outage_stops_nobody(prolific):
    prolific.publish()
    submission, url = prolific.fake.accept("alice")
    for forged in (url.replace("alice", "mallory"), url.replace(submission, "f" * 24)):
        assert code_of(visitor_at(prolific.study, forged).try_to_enrol()) == "missing_id"
    prolific.fake.fail("GET .*submissions", "error")
    visitor_at(prolific.study, url).enrol()


def test_a_signed_arrival_is_checked_once_and_then_outlasts_its_two_minutes(prolific, monkeypatch):
    prolific.publish(settings={"uses_signed_url": True})
    fake, client = prolific.fake, prolific.client
    monkeypatch.delenv("PROLIFIC_API_TOKEN")
    signed = fake.accept("alice")[1]
    url = signed.split("&prolific_token")[0]
    forgeries = [
        "",
        fake.sign(url, rsa.generate_private_key(65537, 2048)),
        fake.sign(url, exp=time.time() - 120),
        fake.sign(url, iss="https://example.org"),
        fake.sign(url, aud="https://another.example.org/"),
        fake.sign(url, sub="f" * 24),
        fake.sign(url.replace("alice", "bob")),
        fake.sign(url, prolific={"PROLIFIC_PID": "alice", "workspace_id": "c" * 24}),
    ]
    for token in forgeries:
        assert client.get(f"{url.removeprefix(SITE)}&prolific_token={token}").status_code == 400

    passed = client.get(signed.removeprefix(SITE)).url
    expired = passed.replace(signed.split("=")[-1], forgeries[2])
    assert client.get(expired).status_code == 200
    assert client.get(expired.replace("alice", "bob")).status_code == 400
    visitor_at(prolific.study, expired).enrol()


def test_connect_takes_a_typed_id_and_redirects_only_finishers(sona):
    assert "should begin" in sona.add("connect", redirect_url="javascript:alert(1)").text
    sona.add("connect", redirect_url=REDIRECT)
    assert soup(sona.client.get("/s/shapes/connect/")).select("input[name=participantId]")
    visitor = visitor_at(sona.study, "/s/shapes/connect/?participantId=+AB12+")
    assert visitor.arrive().json()["exits"] == {}
    assert visitor.enrol().complete()["hand_back"]["url"] == REDIRECT
    assert "AB12" in words(sona.get("payments"))


@pytest.fixture
def student(sona):
    sona.add("sona", **SETTINGS["sona"])
    return visitor_at(sona.study, "/s/shapes/sona/?survey_code=4321").enrol()


def test_sona_credits_a_finisher_once_and_its_token_shows_nowhere(sona, student, caplog):
    caplog.set_level(logging.DEBUG)
    assert (
        code_of(visitor_at(sona.study, "/s/shapes/sona/?survey_code=4321").arrive()) == "id_in_use"
    )
    run_jobs()
    assert sona.fake.credited == []
    sona.fake.fail("Credit", "busy")
    shown = str([student.complete(), student.finish()])
    for _ in range(3):
        run_jobs()
    assert sona.fake.credited == ["4321"]
    assert (Payment.objects.get().state, sona.spent()) == ("done", "0.00")
    shown += sona.post("recruitments/sona", action="save").text + caplog.text
    shown += sona.add("sona", "no good", **SETTINGS["sona"]).text
    assert fake_sona.TOKEN not in shown
    assert Recruitment.objects.get(name="sona").settings == SETTINGS["sona"]


@pytest.mark.parametrize(("fault", "section"), [("refuse", "refused"), ("done-drop", "held")])
def test_a_credit_that_sona_does_not_confirm_waits_for_a_person(sona, student, fault, section):
    sona.fake.fail("Credit", fault)
    student.complete()
    for _ in range(3):
        run_jobs(minutes_later=60)
    assert (sona.sections(), sona.fake.count("Credit")) == ({section: ["P0001"]}, 1)
    assert fake_sona.TOKEN not in sona.get("payments").text + str(sona.ledger())
    if section == "refused":
        sona.pay_in_admin("refused")
    else:
        sona.decide(Payment.objects.get(), "went_through")
    run_jobs()
    assert (sona.sections(), sona.fake.credited) == ({}, ["4321"])


def test_sona_s_token_can_come_from_the_environment(sona, monkeypatch):
    monkeypatch.setenv("SONA_CREDIT_TOKEN_123", fake_sona.TOKEN)
    assert (
        "should begin"
        in sona.add("sona", completion_url="https://example.org/?experiment_id=1").text
    )
    sona.add("sona", completion_url="https://school.sona-systems.com/?experiment_id=123")
    visitor_at(sona.study, "/s/shapes/sona/?survey_code=99").enrol().complete()
    run_jobs()
    assert sona.fake.credited == ["99"]


def test_a_ticket_admits_one_run_however_it_is_typed(sona):
    sona.add("lab")
    sona.post("recruitments/lab", action="issue", count=3)
    used, cancelled, spare = Ticket.objects.order_by("pk")
    sona.post("recruitments/lab", action="cancel", key=cancelled.code)
    for link in (cancelled.link, "/s/shapes/lab/?ticket=AAAAAAAAAA"):
        assert code_of(visitor_at(sona.study, link).arrive()) == "wrong_code"

    first = visitor_at(sona.study, f"/s/shapes/lab/?ticket={str(used).lower()}").enrol()
    moved = visitor_at(sona.study, used.link).enrol()
    assert moved.participation == first.participation
    moved.complete()
    assert moved.arrive().json()["enrolment"]["token"] == moved.token
    assert code_of(visitor_at(sona.study, used.link).arrive()) == "id_in_use"
    listed = sona.get("recruitments/lab/tickets", csv=1).text.splitlines()
    assert listed == ["ticket,link", f"{spare},{SITE}{spare.link}"]


def test_a_station_takes_one_person_after_another_in_one_browser(sona, client, nod, tmp_path):
    sona.add("lab")
    sona.post("recruitments/lab", action="add_station", name="Booth 1")
    station, sister = Station.objects.get(), create_study(nod, TINY, slug="sister")
    sona.study.sister_studies.add(sister)
    browser_key = Visitor(sister).enrol().link["browser_key"]
    for _ in range(2):
        visitor = visitor_at(sona.study, client.post(station.link).url)
        visitor.link["browser_key"] = browser_key
        visitor.enrol()
        assert visitor.participation.ticket.link in client.get(station.link).text
        assert visitor.complete()["hand_back"]["url"] == station.link
    assert list(export(sona.study, tmp_path)["participants"].station) == ["Booth 1"] * 2
    sona.post("recruitments/lab", action="retire", key=station.key)
    assert client.post(station.link).status_code == 404


def test_field_failure_17_five_arrive_for_the_last_place_and_the_study_closes(researcher):
    Study.objects.update(places_per_condition=1)
    researcher.publish(places=5)
    arrivals = [researcher.fake.accept() for _ in range(5)]
    visitors = [visitor_at(researcher.study, url) for _, url in arrivals]
    assert [each.arrive().status_code for each in visitors] == [200] * 5
    assert [code_of(each.try_to_enrol()) for each in visitors] == [None] + ["study_full"] * 4
    researcher.post("state", state="closed")
    run_jobs()
    assert "because the study is closed" in words(researcher.get(f"recruitments/{researcher.name}"))
    researcher.fake.hand_in(arrivals[0][0], complete(visitors[0])["code"])
    run_jobs()
    researcher.pay()
    run_jobs()
    assert researcher.fake.received(arrivals[0][0]) == (True, [150])
