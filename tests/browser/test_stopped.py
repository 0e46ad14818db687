"""A notice that stops an enrolled person is truthful, and offers their code and Withdraw."""

import pytest

from experiments.models import Participation, Trial
from tests.support.person import CONSENT, FINISHED, NO_CONNECTION

SMALL, LARGE = {"width": 360, "height": 500}, {"width": 1280, "height": 720}
ARRIVALS = "**/arrivals/"


@pytest.fixture
def person(study, visit):
    person = visit().go_until("feedback")
    assert Trial.objects.count() == 1
    return person


def assert_offers_code(person, screen):
    person.wait_for(screen)
    assert "Nothing has been recorded" not in person.page.inner_text("body")
    assert (person.code(), person.can_withdraw()) == (Participation.objects.get().claim_code, True)


def test_a_small_window_stops_the_task_but_not_the_code_or_the_ending(person):
    page = person.page
    page.set_viewport_size(SMALL)
    page.reload()
    assert_offers_code(person, "page: Please make this window larger")
    person.click("I cannot make it larger")
    assert_offers_code(person, "notice: The study cannot go on here")

    page.set_viewport_size(LARGE)
    person.click("Carry on in this window")
    person.go_until(FINISHED)
    page.set_viewport_size(SMALL)
    page.reload()
    assert person.go_until(FINISHED).code() == Participation.objects.get().completion_code
    assert person.can_withdraw()


def test_another_window_and_a_consent_page_left_open(study, visit, new_page):
    undecided = visit().go_until(CONSENT)
    context = undecided.page.context
    stale = visit(page=new_page(context)).go_until("start")
    undecided.click("No, thank you")
    assert_offers_code(undecided, "notice: The study is open in another window")
    undecided.click("Carry on in this window")
    undecided.go_until("start")
    stale.page.keyboard.press("Space")
    assert_offers_code(stale, "notice: The study is open in another window")


def test_an_error_a_refusal_and_a_silent_server(person):
    page = person.page
    unknown = {"paradigm": "unknown"}
    page.route("**/windows/", lambda route: route.fulfill(json=route.fetch().json() | unknown))
    page.reload()
    assert_offers_code(person, "notice: Something went wrong")

    refusal = {"code": "already_took_part", "detail": "No."}
    page.route(ARRIVALS, lambda route: route.fulfill(status=409, json=refusal))
    page.reload()
    assert_offers_code(person, "notice: You have already taken part")

    page.route(ARRIVALS, lambda route: route.abort())
    page.reload()
    assert_offers_code(person, NO_CONNECTION)
    person.click("Withdraw")
    person.click("Withdraw, but keep my answers")
    person.wait_for("notice: You have withdrawn")
