"""A participant can withdraw at any time, even offline, and can also change their mind."""

import pytest

from experiments.models import Event, Participation, Trial
from experiments.privacy import erasure
from tests.support.person import (
    ERASE,
    FINISHED,
    KEEP,
    NO_CONNECTION,
    THINKING_MS,
    WITHDRAW_QUESTION,
)
from tests.support.studies import redesign


@pytest.fixture
def person(study, visit):
    """This person has pressed Withdraw with two trials saved, and two that cannot be sent."""
    person = visit().go_until("start", answers=2)
    person.wait_until_saved(lambda: Trial.objects.count() == 2)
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
    person.wait_for(NO_CONNECTION)
    participation = Participation.objects.get()
    assert (participation.status, person.code()) == ("in_progress", participation.claim_code)
    assert person.can_withdraw()
    person.drop_requests()
    person.page.reload()
    person.page.unroute_all()
    person.wait_for(f"notice: {ending}")
    assert (Participation.objects.get().status, Trial.objects.count()) == ("withdrawn", trial_count)
    assert Event.objects.exists() == bool(trial_count)
    assert "What this study was about" in person.page.inner_text("#notice")


def test_deleting_can_follow_a_choice_to_keep_that_is_still_on_its_way(person):
    person.click(KEEP)
    person.click("Withdraw")
    person.click(ERASE)
    person.page.unroute_all()
    person.wait_for("notice: Your answers have been deleted")
    assert (Trial.objects.count(), person.stored_keys(), person.can_withdraw()) == (0, [], False)


def test_going_back_offline_costs_no_trial_and_no_typing_and_a_finisher_can_delete(study, visit):
    redesign(study, fixation_ms=400)
    person = visit().go_until("page: Which shape flashed?")
    page = person.page
    page.wait_for_load_state("networkidle")
    page.context.set_offline(True)
    for phase in ("start", "fixation", "image", "choice"):
        person.withdraw_at(f"[data-phase={phase}]")
        person.go_until(WITHDRAW_QUESTION)
        page.keyboard.press("Digit1")
        person.let_pass(500)
        page.keyboard.press("Space")
        person.go_until("choice").choose()
    person.go_until("rating")
    page.locator("textarea").fill("Half a thou")
    person.click("Withdraw")
    person.click("No, go back")
    page.keyboard.type("ght")
    page.get_by_label("7", exact=True).check()
    page.context.set_offline(False)
    person.click("Continue")
    code = person.go_until(FINISHED).code()

    assert Event.objects.get(kind="comment").response == "Half a thought"
    trials = Trial.objects.with_interruptions().order_by("index")
    assert Event.objects.filter(kind="showing").count() == len(trials) == len(person.pressed) == 6
    assert [trial.flags for trial in trials] == [[]] * 6
    pauses = Event.objects.filter(kind="pause").order_by("occurred_at")
    assert [each.trial_index for each in pauses] == [None, 2, 3, 4, None]
    assert (pauses[3].duration_ms, trials[4].rt_ms) == (500, THINKING_MS)

    person.click("Withdraw")
    assert not page.get_by_role("button", name=KEEP).count()
    person.click(ERASE)
    person.wait_for("notice: Your answers have been deleted")
    assert (person.code(), Trial.objects.count()) == (code, 0)


def test_someone_whose_code_was_deleted_is_not_told_to_use_it(study, visit):
    person = visit().go_until("start")
    erasure.erase(Participation.objects.get(), "researcher")
    person.page.reload()
    person.wait_for("notice: Your answers have been deleted")
    assert "code" not in person.page.inner_text("body")
