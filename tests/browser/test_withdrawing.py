"""Field failure 19, from the participant's side."""

import pytest

from experiments.models import Event, Participation, Trial
from tests.support.person import FINISHED, TROUBLE

KEEP, ERASE = "Withdraw, but keep my answers", "Withdraw and delete my answers"


@pytest.fixture
def person(study, visit):
    """With two trials saved, and two more queued behind a broken connection."""
    person = visit().go_until("start", answers=2)
    person.wait_until(lambda: Trial.objects.count() == 2)
    person.page.route("**/api/participation/*/", lambda route: route.abort())
    person.go_until("start", answers=4).click("Withdraw")
    return person


@pytest.mark.parametrize(
    ("choice", "ending", "trial_count"),
    [(KEEP, "You have withdrawn", 4), (ERASE, "Your answers have been deleted", 0)],
)
def test_field_failure_19_a_choice_made_offline_is_honoured_after_a_reload(
    person, choice, ending, trial_count
):
    person.click(choice)
    person.wait_for(TROUBLE)
    assert Participation.objects.get().status == "in_progress"
    person.page.reload()
    person.page.unroute_all()
    person.wait_for(f"notice: {ending}")
    assert (Participation.objects.get().status, Trial.objects.count()) == ("withdrawn", trial_count)
    assert Event.objects.exists() == bool(trial_count)
    assert "What this study was about" in person.page.inner_text("#notice")


def test_going_back_resumes_and_a_finisher_can_still_have_their_answers_deleted(person):
    person.page.unroute_all()
    with person.page.expect_navigation():
        person.click("No, go back")
    code = person.go_until(FINISHED).code()
    assert Trial.objects.count() == len(person.pressed) == 6
    person.click("Withdraw")
    assert not person.page.get_by_role("button", name=KEEP).count()
    with person.page.expect_navigation():
        person.click(ERASE)
    person.wait_for("notice: Your answers have been deleted")
    assert (person.code(), Trial.objects.count()) == (code, 0)
