"""A browser may see and delete little of a run that is not, or is no longer, its own."""

import pytest

from experiments.models import Participation, Station, Trial
from tests.support.admin import follow
from tests.support.person import AS_WORKER, ERASE, FINISHED, KEEP, WITHDRAW_QUESTION
from tests.support.studies import add_follow_up, redesign

WORKER_LINK = f"/s/shapes/{AS_WORKER}"
CLOSED = "notice: This run is closed"
# Safari keeps the page in its back/forward cache, unlike Chromium, and then sends these events.
SEND_EVENT = "name => dispatchEvent(new PageTransitionEvent(name, { persisted: true }))"


def station_link(study):
    lab = study.recruitments.create(name="lab", recruiter="lab")
    return Station.objects.create(recruitment=lab, name="Booth").link


def begin(person):
    person.click("Begin as a new participant")
    person.page.wait_for_url("**/s/**")
    return person


def assert_closed(person):
    person.wait_for(CLOSED)
    assert (person.page.locator(".code").count(), person.can_withdraw()) == (0, False)
    person.wait_until(lambda: person.stored_keys() == [])


def test_after_next_participant_back_shows_nothing_of_the_last_one(study, visit):
    redesign(study, image_height_deg=8)
    person = begin(visit(station_link(study))).go_until("page: Measure your screen")
    page = person.page
    person.click("I cannot do this")
    person.go_until("start")
    assert any("calibration" in key for key in person.stored_keys())
    code = person.go_until(FINISHED).code()

    page.evaluate(SEND_EVENT, "pagehide")
    assert not page.get_by_text(code).is_visible()
    with page.expect_navigation():
        page.evaluate(SEND_EVENT, "pageshow")
    person.go_until(FINISHED)
    follow(page, "Next participant")
    page.go_back()
    assert_closed(person)
    assert Trial.objects.count() == 6


def test_a_station_s_abandoned_run_is_closed_to_its_tab_and_cleared_up(study, visit, new_page):
    link = station_link(study)
    first = begin(visit(link)).go_until("feedback")
    own_keys = [key for key in first.stored_keys() if Participation.objects.get().token in key]
    assert own_keys
    second = begin(visit(link, new_page(first.page.context))).go_until("check")
    second.wait_until(lambda: not any(key in own_keys for key in second.stored_keys()))

    first.click("Withdraw")
    first.click(ERASE)
    first.wait_for(CLOSED)
    first.page.reload()
    first.wait_for(CLOSED)
    assert not first.can_withdraw()
    assert not any("withdrawal" in key for key in first.stored_keys())
    assert Trial.objects.count() == 1


def test_an_id_alone_resumes_and_withdraws_but_cannot_delete_or_reopen(study, visit):
    visit(WORKER_LINK).go_until("feedback")
    clean = visit(WORKER_LINK).go_until("training")
    clean.click("Withdraw")
    clean.wait_for(WITHDRAW_QUESTION)
    assert "browser that you began in" in clean.page.inner_text("#notice")
    assert clean.page.locator("#notice button").all_inner_texts() == ["No, go back", KEEP]
    clean.click(KEEP)
    clean.wait_for("notice: You have withdrawn")
    assert (clean.code(), Trial.objects.count()) == (Participation.objects.get().claim_code, 1)
    stranger = visit(WORKER_LINK)
    stranger.wait_for("notice")
    assert (stranger.page.locator(".code").count(), stranger.can_withdraw()) == (0, False)


@pytest.mark.parametrize(
    ("is_same_browser", "warning", "trials_left"),
    [(True, "both parts", 0), (False, "only your answers to this second part", 6)],
)
def test_deleting_from_a_follow_up_says_first_what_goes(
    study, visit, is_same_browser, warning, trials_left
):
    later = add_follow_up(study, min_delay_hours=0)
    later.recruitments.create(name="mturk", recruiter="mturk")
    first = visit(WORKER_LINK).go_until(FINISHED)
    link = WORKER_LINK.replace(study.link, later.link).replace("3ASSIGNMENT", "3LATER")
    second = visit(link, first.page if is_same_browser else None).go_until("start")
    second.click("Withdraw")
    second.wait_for(WITHDRAW_QUESTION)
    assert warning in second.page.inner_text("#notice")
    second.click(ERASE)
    second.wait_for("notice: Your answers have been deleted")
    assert Trial.objects.count() == trials_left
