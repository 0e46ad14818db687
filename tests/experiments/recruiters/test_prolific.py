import json

import pytest

from experiments.models import Listing, Participation, Payment
from experiments.payments import budget
from experiments.recruiters.prolific import prescreeners
from tests.support.api import refusal
from tests.support.paying import complete, run_jobs, soup, visitor_at, words

pytestmark = pytest.mark.sqlite_only

AGE = {"filter_id": "age", "selected_range": {"lower": 18, "upper": 40}}
HAND = {"filter_id": "handedness", "selected_values": ["1", "2"]}
PAGE = "recruitments/prolific"


def blocklist(*ids):
    return {"filter_id": "previous_studies_blocklist", "selected_values": [*ids]}


def home(researcher):
    return words(researcher.client.get("/admin/"))


def state(researcher):
    """Return the listing's availability, and the first word of each button on its page."""
    buttons = soup(researcher.get(PAGE)).select(".overview [name=action]")
    return Listing.objects.get().availability, [each.text.split()[0] for each in buttons]


def stop_at_a_draft(researcher):
    researcher.add("prolific", **researcher.fake.settings)
    researcher.post(f"{PAGE}/publish", offer=researcher.quote().context["signed"], draft="yes")
    run_jobs()
    [draft] = researcher.fake.studies.values()
    assert draft["status"] == "UNPUBLISHED"
    return draft


@pytest.mark.parametrize("is_published_here", [True, False])
def test_a_token_that_cannot_see_the_study_lets_people_in_and_says_so(prolific, is_published_here):
    prolific.publish()
    if not is_published_here:
        Listing.objects.all().delete()
    prolific.fake.shows_studies = False
    visitor_at(prolific.study, prolific.fake.accept()[1]).enrol()
    assert "let in unchecked. PROLIFIC_API_TOKEN cannot see the study" in home(prolific)

    prolific.fake.shows_studies = True
    submission, url = prolific.fake.accept()
    visitor_at(prolific.study, url).enrol()
    forged = url.replace(submission, "f" * 24).replace(prolific.fake.study["id"], "e" * 24)
    assert refusal(visitor_at(prolific.study, forged).arrive()) == (400, "missing_id")
    assert "unchecked" not in home(prolific)


def test_other_faults_of_ours_at_arrival_are_raised_too(prolific, monkeypatch, settings):
    prolific.publish(settings={"uses_signed_url": True})
    url = prolific.fake.accept()[1]
    settings.PUBLIC_URL = "https://moved.example.org"
    assert refusal(visitor_at(prolific.study, url).arrive()) == (400, "missing_id")
    assert "turned away. Prolific signed the link for another address" in home(prolific)

    prolific.add("prolific", "by-hand")
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "revoked")
    visitor_at(prolific.study, url.replace("/prolific/", "/by-hand/")).enrol()
    assert "let in unchecked. Prolific refused: Invalid credentials" in home(prolific)

    prolific.add("sona")
    visitor_at(prolific.study, "/s/shapes/sona/?survey_code=4321").arrive()
    assert "has no completion URL yet" in home(prolific)


@pytest.mark.parametrize(
    "typed",
    [
        "age = 18 to 40\nhandedness = 1, 2",
        "Age: 18-40\n\nhandedness=1;2",
        "age = 18–40\nhandedness = 1 ,2",
        json.dumps([AGE, HAND], indent=2),
    ],
)
def test_prescreeners_are_read_however_they_are_typed(typed):
    assert prescreeners.parse([*filter(None, typed.splitlines())]) == [AGE, HAND]


@pytest.mark.parametrize("typed", ["age", "age = 40 to 18", "age = over 18", "[1]", "[" * 9999])
def test_a_prescreener_that_cannot_be_read_is_refused(typed):
    with pytest.raises(ValueError, match=r"is not a prescreener|lower end|JSON"):
        prescreeners.parse([typed])


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"filters": "age = 18 to 40"}, {"filters": [AGE]}),
        ({"filter_set_id": "set1"}, {"filter_set_id": "set1"}),
        (
            {"filter_set_id": "set1", "filter_set_version": 1, "excluded_studies": "ours"},
            {"filters": [HAND, blocklist("ours", "theirs")]},
        ),
    ],
)
def test_prescreeners_reach_prolific_beside_our_own_exclusions(prolific, given, sent):
    prolific.fake.filter_sets["set1"] = [[HAND, blocklist("theirs")], [AGE]]
    prolific.publish(settings=given)
    assert {k: v for k, v in prolific.fake.study.items() if k.startswith("filter")} == sent


def test_a_listing_that_could_not_be_made_says_why_and_can_be_tried_again(prolific):
    prolific.publish(settings={"filter_set_id": "set1", "filters": "age = 18 to 40"})
    assert "Prolific has no filter set set1" in words(prolific.get(PAGE))
    prolific.fake.filter_sets["set1"] = [[HAND]]
    prolific.act("open")
    assert prolific.fake.study["total_available_places"] == 4


def test_a_draft_that_is_edited_and_published_on_prolific_is_followed_and_paid(prolific):
    draft = stop_at_a_draft(prolific)
    assert budget.balance(prolific.study).reserved_cents == 4 * 600
    draft |= {"reward": 450, "total_available_places": 3, "status": "ACTIVE"}
    submission = prolific.take_part()
    run_jobs()
    assert state(prolific)[0] == "open"
    assert "3 places at 4.50 USD" in words(prolific.get(PAGE))
    prolific.pay()
    run_jobs()
    assert (prolific.fake.received(submission), prolific.spent()) == ((True, [150]), "8.00")


def test_a_draft_is_published_from_here_only_at_a_cost_that_the_researcher_has_seen(prolific):
    draft = stop_at_a_draft(prolific)
    draft["total_available_places"] = 20
    prolific.act("open")
    assert "can cost 120.00 USD, and not the 24.00 USD" in words(prolific.get(PAGE))
    assert "exceed the budget" in words(prolific.act("open"))

    url, draft["total_available_places"] = draft["external_study_url"], 2
    draft["external_study_url"] = "https://example.org/"
    run_jobs()
    prolific.act("open")
    assert "Its link or its completion codes have been changed" in words(prolific.get(PAGE))
    assert draft["status"] == "UNPUBLISHED"
    draft["external_study_url"] = url
    prolific.act("open")
    assert (draft["status"], draft["total_available_places"]) == ("ACTIVE", 2)


def test_a_study_that_costs_more_than_was_quoted_waits_for_the_researcher(prolific):
    prolific.fake.fee_rate = 0.6
    prolific.publish()
    assert "can cost 28.80 USD, and not the 24.00 USD" in words(prolific.get(PAGE))
    assert [each["status"] for each in prolific.fake.studies.values()] == ["UNPUBLISHED"]
    prolific.act("open")
    assert (state(prolific)[0], budget.balance(prolific.study).reserved_cents) == ("open", 2880)


def test_full_is_not_ended_and_only_what_prolific_allows_is_offered(prolific):
    prolific.publish(places=1)
    submission, url = prolific.fake.accept()
    visitor_at(prolific.study, url).enrol()
    prolific.fake.study["status"] = "AWAITING REVIEW"
    run_jobs()
    assert state(prolific) == ("full", ["Resume", "End,", "Sync"])
    prolific.fake.submissions[submission]["status"] = "RETURNED"
    run_jobs()
    assert budget.balance(prolific.study).reserved_cents == 600
    assert "a place may be free again. Resume it" in home(prolific)
    prolific.act("open")
    assert state(prolific)[0] == "open"

    prolific.act("ended")
    run_jobs()
    assert state(prolific) == ("ended", ["Sync"])
    assert "Add places to open it again" in words(prolific.act("open"))


def test_a_status_that_we_do_not_know_keeps_the_budget_and_the_request(prolific):
    prolific.publish()
    study = prolific.fake.study
    study["status"] = "PROCESSING"
    prolific.act("paused")
    assert (state(prolific)[0], budget.balance(prolific.study).reserved_cents) == ("unknown", 2400)
    study["status"] = "ACTIVE"
    run_jobs()
    assert study["status"] == "PAUSED"


@pytest.mark.parametrize(
    ("approves", "received"), [(True, (True, [150])), (False, (False, [300, 150]))]
)
def test_a_finisher_who_timed_out_is_approved_or_else_paid_by_bonus(prolific, approves, received):
    prolific.publish()
    prolific.fake.approves_timed_out = approves
    submission, url = prolific.fake.accept()
    complete(visitor_at(prolific.study, url).enrol())
    prolific.fake.submissions[submission]["status"] = "TIMED-OUT"
    run_jobs()
    prolific.pay_in_admin("doubtful")
    for _ in range(3):
        run_jobs(minutes_later=60)
    assert (prolific.fake.received(submission), prolific.spent()) == (received, "6.00")
    assert prolific.fake.count(prolific.fake.APPROVE) == 1
    assert {*Payment.objects.values_list("state", flat=True)} == {"done"}
    assert Participation.objects.get().left_recruiter != approves
