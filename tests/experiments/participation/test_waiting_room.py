import pytest
from django.core.cache import cache

from experiments.participation import arrivals, waiting_room
from experiments.participation.api import throttling
from tests.support.api import Visitor, refusal
from tests.support.studies import create_study, let_time_pass, teaching_study


@pytest.fixture
def first(study, settings):
    """This person fills the site."""
    settings.MOST_AT_ONCE = 1
    return Visitor(study).enrol()


@pytest.mark.parametrize("way", ["finishes", "falls silent"])
def test_a_newcomer_to_any_study_waits_until_someone_makes_room(nod, study, first, way):
    newcomer = Visitor(other := create_study(nod, slug="other"))
    assert newcomer.arrive().status_code == 200
    reply = newcomer.try_to_enrol()
    assert (*refusal(reply), reply["Retry-After"]) == (429, "site_busy", "10")
    assert not other.participations.exists()

    if way == "finishes":
        first.complete()
    else:
        let_time_pass(study.participations, minutes=6)
    cache.clear()
    newcomer.enrol()


def test_someone_under_way_can_reload_and_a_researcher_can_preview(study, first):
    assert refusal(Visitor(study).try_to_enrol()) == (429, "site_busy")
    assert first.arrive().json()["enrolment"]["token"] == first.token
    first.complete()
    Visitor(study, parameters={"key": arrivals.sign_key(study, "preview")}).enrol()


def test_a_made_up_key_does_not_jump_the_queue(study, first):
    assert refusal(Visitor(study, parameters={"key": "x"}).try_to_enrol()) == (403, "wrong_key")
    by_recruiter = Visitor(study, recruitment="mturk", parameters={"key": "x"})
    assert refusal(by_recruiter.try_to_enrol()) == (429, "site_busy")


@pytest.mark.parametrize(("teacher", "admitted"), [("interleaved", 4), ("leitner", 2)])
def test_someone_with_an_adaptive_teacher_counts_as_two(trees, settings, teacher, admitted):
    settings.MOST_AT_ONCE, study = 4, teaching_study(trees, teacher, places=9)
    statuses = [Visitor(study).try_to_enrol().status_code for _ in range(5)]
    assert statuses == [200] * admitted + [429] * (5 - admitted)


def test_waiting_does_not_use_up_the_rate_of_an_address(study, first, monkeypatch):
    monkeypatch.setattr(throttling.ByAddress, "rate", "3/minute")
    assert {refusal(Visitor(study).try_to_enrol()) for _ in range(4)} == {(429, "site_busy")}
    assert first.arrive().status_code == 200


def test_a_server_that_is_behind_takes_nobody(study):
    newcomer = Visitor(study)
    newcomer.client.defaults[waiting_room.SERVER_IS_BEHIND] = True
    assert refusal(newcomer.try_to_enrol()) == (429, "site_busy")
