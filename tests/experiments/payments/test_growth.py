"""A staged or yoked study's listing gets places as the study has room, up to those agreed."""

import itertools
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from experiments.models import Study
from experiments.monitoring import obstacles, quality
from experiments.payments import budget
from experiments.studies import places
from jobs.models import Job
from tests.support.admin import STUDIES
from tests.support.api import refusal
from tests.support.growing import (
    accept_all,
    begin_all,
    finish_all,
    listing_of,
    offer,
    paid,
    staged_study,
)
from tests.support.paying import complete, run_jobs, soup, words
from tests.support.studies import let_time_pass, teaching_study


@pytest.fixture
def staged(researcher, nod):
    """Nine places cover three stages, and keep a HIT below the size that MTurk treats apart."""
    researcher.study = staged_study(nod)
    researcher.publish(places=9)
    return researcher


@pytest.fixture
def staged_prolific(prolific, nod):
    prolific.study = staged_study(nod)
    return prolific


def page(researcher):
    return words(researcher.get(f"recruitments/{researcher.name}"))


def remedies(researcher):
    return [each.remedy for each in obstacles.find(researcher.study)]


def exclude(person):
    quality.decide(person.visitor.participation, "admin", reason="A bot", is_blind=True)
    run_jobs()


def time_out(person):
    study, run = person.visitor.study, person.visitor.participation
    let_time_pass(study.participations.filter(pk=run.pk), minutes=31)
    run_jobs()


def test_a_listing_grows_a_stage_at_a_time_and_stops_at_what_was_agreed(staged):
    reserved_cents = 9 * listing_of(staged).terms.most_cents
    for total in (3, 6, 9):
        assert offer(staged) == (total, 3)
        *others, last = begin_all(staged)
        finish_all(others)
        assert offer(staged) == (total, 0)
        assert budget.balance(staged.study).committed_cents == reserved_cents
        finish_all([last])
    assert (offer(staged), staged.study.stages.count()) == ((9, 0), 4)
    assert "needs 7 more places than you have agreed to" in page(staged)
    remedy = {"prolific": "Add places", "mturk": "Add another recruitment"}[staged.name]
    assert remedies(staged) == [remedy]


def test_the_last_finisher_of_a_stage_wakes_the_job_and_it_otherwise_looks_every_minute(staged):
    *others, last = begin_all(staged)
    finish_all(others)
    job = Job.objects.filter(pk=listing_of(staged).recruitment.job_id, state="queued")
    assert timezone.now() < job.get().due_at <= timezone.now() + timedelta(minutes=1)
    last.finish()
    assert job.get().due_at is None


def test_people_who_have_a_place_but_have_not_begun_are_waited_for(staged):
    crowd = accept_all(staged)
    run_jobs()
    assert offer(staged) == (3, 0)
    staged.fake.give_up(crowd[0].submission)
    run_jobs()
    assert offer(staged) == (3, 1)


def test_a_dropout_s_place_is_offered_again_and_costs_no_new_one(staged):
    leaver, *others = begin_all(staged)
    finish_all(others)
    staged.fake.give_up(leaver.submission)
    run_jobs()
    if staged.name == "mturk":
        # MTurk does not say who left, so the study holds their place until it expires.
        assert offer(staged) == (3, 0)
        time_out(leaver)
    assert offer(staged) == (3, 1)
    finish_all(begin_all(staged))
    assert offer(staged) == (6, 3)


def test_only_an_exclusion_from_the_current_stage_is_replaced(staged):
    earlier = finish_all(begin_all(staged))
    current, *others = begin_all(staged)
    finish_all([current])
    exclude(earlier[0])
    assert offer(staged) == (6, 0)
    exclude(current)
    assert offer(staged) == (7, 1)
    finish_all(others + begin_all(staged))
    assert staged.study.stages.count() == 3


def test_someone_who_goes_silent_is_replaced_and_is_paid_once_if_they_finish_late(staged_prolific):
    (researcher := staged_prolific).publish(places=18)
    late, *others = begin_all(researcher)
    time_out(late)
    assert offer(researcher) == (4, 1)
    finish_all(others + begin_all(researcher))
    decision = researcher.study.stages.get(number=2).json
    finish_all([late])
    assert offer(researcher) == (7, 3)
    assert researcher.study.stages.get(number=2).json == decision
    researcher.pay()
    run_jobs()
    assert researcher.fake.received(late.submission) == (True, [150])


def test_someone_who_takes_a_place_and_never_begins_holds_up_no_stage(staged_prolific):
    (researcher := staged_prolific).publish(places=18)
    absent, *others = accept_all(researcher)
    for person in others:
        person.visitor.enrol()
    finish_all(others)
    started_at = timezone.now() - timedelta(minutes=31)
    researcher.fake.submissions[absent.submission]["started_at"] = started_at.isoformat()
    run_jobs()
    finish_all(begin_all(researcher))
    researcher.fake.give_up(absent.submission, "TIMED-OUT")
    run_jobs()
    # The place that came free is one too many, and Prolific's places cannot be lowered.
    assert offer(researcher) == (7, 4)
    *admitted, extra = accept_all(researcher)
    for person in admitted:
        person.visitor.enrol()
    assert refusal(extra.visitor.arrive()) == (409, "study_full")
    researcher.fake.give_up(extra.submission)
    run_jobs()
    assert offer(researcher) == (7, 0)
    finish_all(admitted)
    assert offer(researcher) == (9, 3)


def test_a_listing_that_prolific_has_completed_between_stages_goes_on(staged_prolific):
    (researcher := staged_prolific).publish(places=16)
    *others, last = begin_all(researcher)
    researcher.fake.study["status"] = "COMPLETED"
    finish_all(others)
    assert "Waiting “Shapes”: 3 of 16 places released" in page(researcher)
    assert budget.balance(researcher.study).committed_cents == 16 * 600
    finish_all([last])
    assert offer(researcher) == (6, 3)


def test_a_listing_stopped_on_prolific_stays_stopped_until_it_is_resumed(staged_prolific):
    (researcher := staged_prolific).publish(places=16)
    researcher.fake.study["status"] = "AWAITING REVIEW"
    researcher.fake.stopped.add(researcher.fake.study["id"])
    run_jobs()
    assert offer(researcher) == (3, 0)
    shown = researcher.get("recruitments/prolific")
    assert "seems to have been stopped" in words(shown)
    assert soup(shown).select_one("button[value=open]").text == "Resume"
    researcher.act("open")
    assert offer(researcher) == (4, 4)


@pytest.mark.sqlite_only
def test_a_listing_paused_on_the_recruiter_s_site_stays_paused_until_it_is_resumed(staged):
    if staged.name == "mturk":
        staged.fake.hit["Expiration"] = time.time() - 1
    else:
        staged.fake.study["status"] = "PAUSED"
    run_jobs()
    assert (offer(staged), "Resume it" in remedies(staged)) == ((3, 0), True)
    staged.act("open")
    assert offer(staged) == (3, 3)


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_whatever_becomes_of_each_call_a_stage_s_places_are_released_once(researcher, nod):
    """Each stage's release meets one fault at one of its calls."""
    fake, cases = researcher.fake, 0
    for fault in ("refuse", "done-drop"):
        for number in itertools.count():
            if cases % 3 == 0:
                Job.objects.update(state="done")
                researcher.study = staged_study(nod, stage_size=2, slug=f"staged-{cases}")
                researcher.publish(places=8)
            for person in begin_all(researcher):
                person.finish()
            target = len(fake.requests) + number + 1
            fake.on_request = lambda _, n=target, f=fault: len(fake.requests) == n and f
            run_jobs()
            was_reached, fake.on_request = len(fake.requests) >= target, lambda _: None
            run_jobs()
            assert offer(researcher) == (2 * (cases % 3 + 2), 2), (fault, number)
            cases += 1
            if not was_reached:
                break
    assert cases >= 10


def test_a_recruiter_that_refuses_places_is_reported_and_still_pays(staged):
    staged.fake.fail("PATCH|CreateAdditional", "refuse", times=5)
    first, *_ = finish_all(begin_all(staged))
    staged.pay()
    run_jobs()
    assert staged.fake.received(first.submission) == (True, [150])
    assert "Not enough in the" in page(staged)
    for _ in range(3):
        run_jobs()
    assert offer(staged) == (3, 0)
    run_jobs()
    assert offer(staged) == (6, 3)
    assert "Not enough in the" not in page(staged)


def test_places_are_held_back_when_late_finishers_have_used_their_money(staged_prolific):
    researcher = staged_prolific
    researcher.set_pay(budget_cents="36")
    researcher.publish(places=6)
    late, *others = begin_all(researcher)
    researcher.fake.give_up(late.submission, "TIMED-OUT")
    run_jobs()
    replacements = begin_all(researcher)
    complete(late.visitor)
    finish_all(others + replacements)
    assert offer(researcher) == (5, 2)
    crowd = finish_all(begin_all(researcher))
    assert offer(researcher) == (5, 0)
    assert budget.balance(researcher.study, is_released_only=True).free_cents >= 0
    assert "Raise the budget" in remedies(researcher)
    researcher.set_pay(budget_cents="42")
    run_jobs()
    assert (len(crowd), offer(researcher)) == (2, (6, 1))


def test_a_pause_outlasts_the_stage_and_each_request_can_be_sent_twice(staged):
    crowd = begin_all(staged)
    for _ in range(2):
        staged.act("paused")
    finish_all(crowd)
    assert offer(staged) == (3, 0)
    assert "No more places are released until you resume it" in page(staged)
    for _ in range(2):
        staged.act("open")
        assert offer(staged) == (6, 3)

    crowd = begin_all(staged)
    for _ in range(2):
        staged.act("ended")
    finish_all(crowd)
    staged.act("paused")
    assert (offer(staged), listing_of(staged).total_places) == ((6, 0), 6)
    assert budget.balance(staged.study).reserved_cents == 0

    for _ in range(2):
        staged.post(f"recruitments/{staged.name}/top-up", places=8)
        run_jobs()
        assert (offer(staged), listing_of(staged).total_places) == ((8, 2), 8)


def test_added_places_wait_for_room_and_an_old_form_does_not_undo_an_end(staged_prolific):
    (researcher := staged_prolific).publish(places=9)
    address = f"{STUDIES}/{researcher.study.pk}/recruitments/prolific/top-up/?places=7&before=9"
    for _ in range(2):
        researcher.client.post(address, {"places": 16})
        run_jobs()
    assert (offer(researcher), listing_of(researcher).total_places) == ((3, 3), 16)
    researcher.act("ended")
    again = researcher.client.post(address, {"places": 16}, follow=True)
    run_jobs()
    assert ("out of date" in again.text, offer(researcher)) == (True, (3, 0))


def test_a_study_that_is_paused_between_stages_gets_no_places(staged):
    crowd = begin_all(staged)
    Study.objects.update(state="paused")
    finish_all(crowd)
    assert offer(staged) == (3, 0)
    Study.objects.update(state="open")
    staged.act("open")
    assert offer(staged) == (6, 3)


def test_two_listings_share_each_stage_and_together_offer_no_more_than_it_needs(staged):
    staged.publish("second", places=7)
    assert not listing_of(staged, "second").remote_id
    finish_all(begin_all(staged))
    for size in (3, 3, 3, 4):
        free = [offer(staged, name)[1] for name in (None, "second")]
        assert (sum(free), min(free) > 0) == (size, True)
        finish_all(begin_all(staged) + begin_all(staged, "second"))
    assert places.wanted_count(staged.study) == 0
    assert [offer(staged), offer(staged, "second")] == [(9, 0), (7, 0)]


@pytest.mark.sqlite_only
def test_a_large_hit_begins_with_ten_and_is_paused_while_a_stage_is_full(turk, nod):
    turk.study = staged_study(nod)
    turk.add("mturk", "large")
    assert "it must begin with 10" in words(turk.quote("large", places=16))
    turk.publish_in_admin("large", places=16)
    for size in (3, 3, 3, 3, 4):
        assert offer(turk, "large")[1] >= size
        crowd = accept_all(turk, "large")
        for person in crowd[:size]:
            person.visitor.enrol()
        for person in crowd[size:]:
            turk.fake.give_up(person.submission)
        run_jobs()
        assert offer(turk, "large")[1] == 0
        finish_all(crowd[:size])
    assert (places.wanted_count(turk.study), offer(turk, "large")) == (0, (16, 0))


def test_the_quote_is_for_all_the_places_and_a_draft_grows_once_it_is_published(staged_prolific):
    researcher = staged_prolific
    researcher.add("prolific", **researcher.fake.settings)
    quoted = researcher.quote(places=18)
    for part in ("At most 108.00 USD", "opens with 3 places.", "The last 2 are spare"):
        assert part in words(quoted)
    researcher.post("recruitments/prolific/publish", offer=quoted.context["signed"], draft="yes")
    for _ in range(2):
        run_jobs()
    assert offer(researcher) == (3, 0)
    assert budget.balance(researcher.study).reserved_cents == 18 * 600
    [draft] = researcher.fake.studies.values()
    draft["reward"] = 450
    researcher.act("open")
    assert offer(researcher) == (3, 0)
    assert "now covers 13 places, and not 18" in page(researcher)
    researcher.act("open")
    finish_all(begin_all(researcher))
    assert offer(researcher) == (6, 3)
    assert budget.balance(researcher.study).committed_cents <= 18 * 600


def test_a_yoked_place_is_released_when_its_donor_has_finished(researcher, trees):
    researcher.study = paid(teaching_study(trees, "tracking", "tracking+yoked", places=2))
    researcher.publish(places=4)
    donors = begin_all(researcher)
    assert offer(researcher) == (2, 0)
    for total, donor in enumerate(donors, start=3):
        researcher.fake.hand_in(donor.submission, donor.visitor.complete()["code"])
        run_jobs()
        assert offer(researcher) == (total, 1)
        [yoked] = begin_all(researcher)
        assert yoked.visitor.participation.donor == donor.visitor.participation


def test_a_balanced_study_s_listing_offers_all_its_places_at_once(researcher):
    researcher.publish(places=4)
    assert (offer(researcher), listing_of(researcher).grows) == ((4, 4), False)
    assert "released" not in page(researcher)
