"""No outage of the network or the server loses or doubles a trial."""

import pytest
from django.db import connection
from django.utils import timezone

from experiments.models import Participation, Trial
from tests.support.person import FINISHED, NO_CONNECTION
from tests.support.processes import wait_until

RECORDS = "**/api/participation/records/"


def stored_labels():
    plan = Participation.objects.get().plan
    return [
        next(label for label, name in plan.trials[t.index].choices.items() if name == t.response)
        for t in Trial.objects.order_by("index")
    ]


@pytest.fixture
def person(study, visit):
    """This person has answered the practice trial and one test trial, and both are saved."""
    person = visit().go_until("start", answers=2)
    person.wait_until_saved(lambda: Trial.objects.count() == 2)
    return person


def test_field_failure_1_offline_then_a_reload_before_the_backlog_is_sent(person):
    person.page.context.set_offline(True)
    person.go_until("start", answers=5)
    answered_by = timezone.now()
    person.drop_requests()
    person.page.route(RECORDS, lambda route: route.abort())
    person.page.context.set_offline(False)
    person.page.reload()
    person.wait_for(NO_CONNECTION)
    assert Trial.objects.count() == 2

    person.page.unroute(RECORDS)
    person.go_until(FINISHED)
    assert stored_labels() == person.pressed
    late = Trial.objects.get(index=4)
    assert late.answered_at < answered_by < late.received_at
    assert not any("interrupted" in trial.flags for trial in Trial.objects.with_interruptions())


def test_field_failure_1_the_server_commits_and_its_reply_is_lost(study, visit):
    person, lost = visit(), set()

    def lose_first_reply(route):
        response, body = route.fetch(), route.request.post_data
        if body in lost:
            route.fulfill(response=response)
        else:
            lost.add(body)
            route.abort()

    person.page.route("**/api/**/{enrolments,records,finish}/", lose_first_reply)
    person.go_until(FINISHED)
    assert len(lost) > 5
    assert stored_labels() == person.pressed
    assert not Participation.objects.get().events.filter(kind="second_answer").exists()


def test_field_failure_1_feedback_waits_for_the_server_and_says_so(study, visit):
    person = visit().go_until("choice")
    person.page.context.set_offline(True)
    person.choose()
    person.wait_for(NO_CONNECTION)
    person.page.context.set_offline(False)
    person.wait_for("feedback")
    assert Participation.objects.get().plan.trials[0].true_label in person.page.inner_text("#task")


def test_a_killed_server_loses_nothing(person, server):
    server.kill()
    try:
        person.go_until(NO_CONNECTION)
    finally:
        server.start()
    person.go_until(FINISHED)
    assert stored_labels() == person.pressed


def test_field_failure_2_no_completion_code_while_writes_fail(person):
    with connection.cursor() as cursor:
        cursor.execute(
            "CREATE TRIGGER full BEFORE INSERT ON experiments_trial "
            "BEGIN SELECT RAISE(FAIL, 'disk full'); END"
        )
        try:
            person.go_until(NO_CONNECTION)
            participation = Participation.objects.get()
            assert participation.status == "in_progress"
            assert person.code() == participation.claim_code
            person.page.reload()
            person.wait_for(NO_CONNECTION)
            assert person.code() == participation.claim_code
            person.click("Try again now")
        finally:
            cursor.execute("DROP TRIGGER full")
    person.go_until(FINISHED)
    assert person.code() == participation.completion_code
    assert stored_labels() == person.pressed


def test_field_failure_3_trials_that_the_server_lacks_are_resent(person):
    person.go_until("rating")
    Trial.objects.filter(index__in=[0, 1]).delete()
    person.go_until(FINISHED)
    assert stored_labels() == person.pressed


def test_field_failure_3_if_the_page_lacks_them_too_the_run_is_incomplete(person):
    person.go_until("rating")
    person.wait_until_saved(lambda: Trial.objects.count() == 6)
    Trial.objects.filter(index=1).delete()
    session = person.page.context.new_cdp_session(person.page)
    origin = person.page.evaluate("location.origin")
    session.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "indexeddb"})
    person.page.reload()
    person.go_until("notice: Some answers did not reach us")
    participation = Participation.objects.get()
    assert (participation.status, person.code()) == ("incomplete", participation.claim_code)


def test_an_answer_just_before_the_tab_closes_reaches_the_server(person):
    person.go_until("start", answers=3).page.close()
    wait_until(lambda: Trial.objects.count() == 3)
