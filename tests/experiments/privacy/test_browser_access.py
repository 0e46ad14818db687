"""An id or a ticket is no secret, and a lab's browser passes from one person to the next."""

import pytest

from experiments.models import RecruiterIdentity, Study, Trial
from experiments.participation import tickets
from experiments.privacy import browser_access
from tests.support.api import Visitor, mturk, refusal
from tests.support.studies import add_follow_up, let_time_pass

CLOSED, CANNOT_ERASE = (403, "run_closed"), (403, "cannot_erase")
LINKS = {
    "mturk": mturk()["parameters"],
    "connect": {"participantId": "C0FFEE"},
    "prolific": {"PROLIFIC_PID": "5f3a9", "SESSION_ID": "6b4c8"},
    "lab": {"ticket": "ACDEFHJKMN"},
}


@pytest.fixture(
    params=["mturk", *(pytest.param(n, marks=pytest.mark.sqlite_only) for n in [*LINKS][1:])]
)
def link(request, study):
    recruitment = study.recruitments.create(name="by-id", recruiter=request.param)
    recruitment.tickets.create(code=LINKS["lab"]["ticket"])
    return {"recruitment": "by-id", "parameters": LINKS[request.param]}


@pytest.fixture
def station(study):
    return study.recruitments.create(name="lab", recruiter="lab").stations.create(name="Booth 1")


def erase(visitor):
    return visitor.post("participation/withdrawal", {"erase": True})


def ways_in(visitor):
    """Collects this browser's replies from every route that shows or ends a run."""
    calls = {"windows": {"window": visitor.window}, "finish": {}, "withdrawal": {"erase": False}}
    replies = [visitor.post(f"participation/{path}", body) for path, body in calls.items()]
    return {refusal(each) for each in [*replies, visitor.get("progress"), erase(visitor)]}


def begin_at(station, client, **link):
    ticket = client.post(station.link).url.split("=")[1]
    link |= {"recruitment": "lab", "parameters": {"ticket": ticket}, "browser_key": "booth" * 6}
    return Visitor(station.recruitment.study, **link).enrol()


def test_an_id_alone_never_reopens_a_run_that_has_ended(study, link):
    person = Visitor(study, **link).enrol()
    early_stranger = Visitor(study, **link).enrol()
    person.open_window()
    code = person.complete()["code"]

    late_stranger = Visitor(study, **link)
    for response in (late_stranger.arrive(), late_stranger.try_to_enrol(), early_stranger.arrive()):
        assert refusal(response) == (409, "id_in_use")
    assert ways_in(early_stranger) == {CLOSED}
    assert (person.enrol().finish()["code"], Trial.objects.count()) == (code, 6)


def test_a_run_resumes_by_id_and_only_its_own_token_deletes_it(study, link):
    first = Visitor(study, **link).enrol()
    records = first.script()
    first.send_all(records[:9])
    second = Visitor(study, **link).enrol()
    assert second.open_window()["progress"]["next_trial"] > 0
    assert second.arrive().json()["enrolment"]["erasure_scope"] == "none"
    assert refusal(erase(second)) == CANNOT_ERASE

    second.send_all(records[9:])
    code = second.finish()["code"]
    first.enrol().finish()
    assert second.enrol().finish()["code"] == code
    assert (refusal(erase(second)), Trial.objects.count()) == (CANNOT_ERASE, 6)
    assert (erase(first).json()["is_erased"], Trial.objects.count()) == (True, 0)


def test_a_run_past_its_longest_break_has_ended_for_other_browsers(study):
    Visitor(study, **mturk()).enrol()
    let_time_pass(study.participations, hours=3)
    assert refusal(Visitor(study, **mturk()).arrive()) == (409, "id_in_use")


def test_a_worker_id_alone_cannot_replace_the_assignment(study):
    worker = Visitor(study, **mturk()).enrol()
    assert refusal(Visitor(study, **mturk(assignment="3FORGED")).arrive()) == (409, "id_in_use")
    assert RecruiterIdentity.objects.get().submission_id == "3ASSIGNMENT"
    worker.link |= mturk(assignment="3ACCEPTEDAGAIN")
    assert worker.enrol().complete()["hand_back"]["fields"]["assignmentId"] == "3ACCEPTEDAGAIN"


def test_resumptions_are_limited_and_the_first_browser_still_gets_in(study, monkeypatch):
    monkeypatch.setattr(browser_access, "MAX_RESUMPTIONS", 2)
    person = Visitor(study, **mturk()).enrol()
    assert [Visitor(study, **mturk()).arrive().status_code for _ in range(3)] == [200, 200, 409]
    person.enrol().complete()


@pytest.mark.parametrize(
    ("is_same_browser", "scope"), [(True, "both_parts"), (False, "follow_up_only")]
)
def test_an_id_alone_cannot_delete_a_first_part_through_its_follow_up(
    study, is_same_browser, scope
):
    later = add_follow_up(study, min_delay_hours=0)
    later.recruitments.create(name="mturk", recruiter="mturk")
    first = Visitor(study, **mturk()).enrol()
    first.complete()
    second = Visitor(later, **(first.link if is_same_browser else mturk()))
    assert second.try_to_enrol().json()["erasure_scope"] == scope
    assert first.arrive().json()["enrolment"]["erasure_scope"] == "both_parts"
    second.complete()
    assert erase(second).json()["is_erased"]
    assert Trial.objects.count() == (0 if is_same_browser else 6)


def test_after_the_hand_over_a_station_holds_no_way_into_the_last_run(station, client):
    person = begin_at(station, client)
    late = person.script()
    client.get(person.complete()["hand_back"]["url"])
    assert {refusal(person.arrive()), *ways_in(person)} == {CLOSED}
    assert (person.send(late).status_code, Trial.objects.count()) == (200, 6)


def test_an_unfinished_run_at_a_station_carries_on_until_the_next_begins(station, client):
    person = begin_at(station, client)
    assert person.participation.ticket.link in client.get(station.link).text
    assert refusal(erase(person.enrol())) == CANNOT_ERASE
    person.complete()

    leaver = begin_at(station, client)
    begin_at(station, client)
    assert {refusal(leaver.arrive()), *ways_in(leaver)} == {CLOSED}


def test_a_printed_ticket_closes_when_the_next_is_typed_in_the_same_browser(station):
    lab = station.recruitment
    tickets.issue(lab, 3)
    first, elsewhere, second = (
        Visitor(lab.study, recruitment="lab", parameters={"ticket": each.code})
        for each in lab.tickets.all()
    )
    for each in (first, elsewhere):
        each.enrol().complete()
    second.link["browser_key"] = first.link["browser_key"]
    second.enrol()
    assert (refusal(first.arrive()), elsewhere.arrive().status_code) == (CLOSED, 200)


def test_a_connect_id_in_another_letter_case_is_the_same_person(study, admin_client):
    study.recruitments.create(name="connect", recruiter="connect")

    def visitor(**parameters):
        return Visitor(study, recruitment="connect", parameters=parameters)

    first = visitor(participantId="Ab12cD").enrol()
    assert visitor(participantid="AB12CD").enrol().participation == first.participation
    first.enrol().complete()
    assert RecruiterIdentity.objects.get().person_id == "Ab12cD"
    Study.objects.update(state="closed")
    admin_client.post(study.admin_url("unlink"))
    Study.objects.update(state="open")
    assert refusal(visitor(participantId="ab12cd").arrive()) == (409, "already_took_part")
