"""A newcomer to a full site is told so, and gets in without doing anything."""

import time

import pytest
from django.conf import settings

from experiments.models import Participation, Study
from experiments.participation.waiting_room import STAYS_FULL_S
from tests.support.api import Visitor
from tests.support.person import CONSENT, FINISHED
from tests.support.studies import TINY, create_study

WAITING = "notice: Please wait a little"


@pytest.fixture
def crowd(nod):
    """These people fill the site with another study."""
    other = create_study(nod, TINY, slug="other")
    [row] = other.participations.filter(token=Visitor(other).enrol().token).values()
    Participation.objects.bulk_create(
        Participation(**row | {"id": None, "number": n + 1, "token": n, "browser_hash": None})
        for n in range(1, settings.MOST_AT_ONCE)
    )
    return other.participations


@pytest.fixture
def newcomer(study, crowd, visit):
    person = visit().go_until(WAITING)
    assert not study.participations.exists()
    yield person
    # The server remembers for a moment that it was full, which the next test must not meet.
    time.sleep(STAYS_FULL_S)


def wait_through(person, goal):
    def has_come():
        person.frame.evaluate("testClock.stall(15_000)")
        return person.screen().startswith(goal)

    person.wait_until(has_come)


def test_they_get_in_when_someone_finishes_even_after_a_reload(study, crowd, newcomer):
    newcomer.page.reload()
    newcomer.wait_for(CONSENT).go_until(WAITING)
    with newcomer.page.expect_response("**/enrolments/") as asked_again:
        newcomer.frame.evaluate("testClock.stall(15_000)")
    assert (asked_again.value.status, newcomer.screen()) == (429, WAITING)
    crowd.filter(number=1).update(status="finished")
    wait_through(newcomer, "page: What you will do")
    newcomer.go_until(FINISHED)
    assert study.participations.get().trials.count() == 6


def test_they_learn_that_the_study_has_closed_meanwhile(study, newcomer):
    Study.objects.update(state="closed")
    wait_through(newcomer, "notice: This study is not open")
