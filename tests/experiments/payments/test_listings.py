"""Listings are published within the budget, and stay in step with the recruiter's records."""

import logging
import time

import pytest
from django.contrib.auth.models import Permission

from experiments.models import Claim, Listing, Payment, Recruitment, Study
from experiments.payments import budget
from experiments.studies import places
from jobs.models import Job
from tests.support.api import Visitor, mturk
from tests.support.paying import complete, run_jobs, visitor_at, words
from tests.support.studies import TINY, create_study, export, let_time_pass


def listing():
    return Listing.objects.values_list("availability", "places").get()


@pytest.mark.parametrize(
    ("which", "count", "fees", "most"),
    [
        ("prolific", 4, "4.00", "24.00"),
        ("turk", 9, "5.40", "48.60"),
        ("turk", 10, "12.00", "60.00"),
    ],
)
@pytest.mark.sqlite_only
def test_the_cost_with_fees_is_shown_before_anything_is_published(
    request, which, count, fees, most
):
    researcher = request.getfixturevalue(which)
    researcher.add(researcher.name, **researcher.fake.settings)
    shown = words(researcher.quote(places=count))
    assert f"up to a cent {fees} USD" in shown
    assert f"At most {most} USD" in shown
    assert "18.00 USD an hour" in shown
    assert not Listing.objects.exists()
    researcher.publish_in_admin(places=count)
    assert budget.balance(researcher.study).reserved_cents == round(float(most) * 100)


def test_a_listing_is_published_paused_topped_up_and_ended(researcher):
    researcher.publish()
    assert listing() == ("open", 4)
    researcher.act("paused")
    assert listing() == ("paused", 4)
    with pytest.raises(AssertionError):
        researcher.fake.accept()
    total = researcher.get(f"recruitments/{researcher.name}/top-up", places=3).context["total"]
    for _ in range(2):
        researcher.post(f"recruitments/{researcher.name}/top-up", places=total)
        run_jobs()
    assert listing() == ("open", 7)
    visitor_at(researcher.study, researcher.fake.accept()[1]).enrol()
    researcher.act("ended")
    run_jobs()
    assert listing() == ("ended", 7)
    assert budget.balance(researcher.study).reserved_cents == Listing.objects.get().terms.most_cents


@pytest.mark.parametrize("fault", ["busy", "error", "drop", "done-drop", "done-error"])
@pytest.mark.sqlite_only
def test_whatever_becomes_of_a_call_one_listing_opens_with_the_places_asked_for(researcher, fault):
    researcher.add(researcher.name, **researcher.fake.settings)
    signed = researcher.quote().context["signed"]
    for call in ("POST /api/v1/studies/$|CreateHIT", "transition", "PATCH|CreateAdditional"):
        researcher.fake.fail(call, fault)
    for path, data in [("publish", {"offer": signed})] * 2 + [("top-up", {"places": 6})]:
        researcher.post(f"recruitments/{researcher.name}/{path}", **data)
        for _ in range(3):
            run_jobs()
    assert listing() == ("open", 6)
    if researcher.name == "mturk":
        assert [each["MaxAssignments"] for each in researcher.fake.hits.values()] == [6]
    else:
        active = [each for each in researcher.fake.studies.values() if each["status"] == "ACTIVE"]
        assert [each["total_available_places"] for each in active] == [6]


def test_a_refused_listing_says_why_and_reserves_nothing(researcher):
    researcher.fake.fail("studies/.*transition|CreateHIT", "refuse")
    researcher.publish()
    assert "Not enough in the" in words(researcher.get(f"recruitments/{researcher.name}"))
    assert budget.balance(researcher.study).committed_cents == 0
    researcher.act("discard")
    researcher.publish_in_admin(places=2)
    assert listing() == ("open", 2)


@pytest.mark.sqlite_only
def test_a_small_hit_cannot_reach_ten_and_can_be_extended(turk):
    turk.publish(places=9)
    turk.post("recruitments/mturk/top-up", places=12)
    run_jobs()
    assert "cannot reach 10" in words(turk.get("recruitments/mturk"))
    turk.fake.hit["Expiration"] = time.time() + 60
    turk.act("open")
    assert (listing(), turk.fake.hit["Expiration"] > time.time() + 71 * 3600) == (("open", 9), True)


def test_publishing_needs_https_an_open_study_and_the_account_s_currency(prolific, settings):
    prolific.add("prolific", **prolific.fake.settings)
    signed = prolific.quote().context["signed"]
    prolific.set_pay(base_pay_cents="1")
    assert "pay has changed" in prolific.post("recruitments/prolific/publish", offer=signed).text
    assert "minimum is 8.00 USD an hour" in words(prolific.quote())
    prolific.fake.currency = "GBP"
    assert "this account in GBP" in prolific.quote().text
    Study.objects.update(state="draft")
    assert "Open the study first" in prolific.quote().text
    settings.PUBLIC_URL = "http://lab.example.org"
    assert "PSYCHLAB_URL" in prolific.quote().text
    assert not Listing.objects.exists()


def test_earlier_participants_are_excluded(researcher, nod):
    researcher.publish()
    researcher.take_part(person="AFIRST")
    first = researcher.study
    researcher.study = create_study(nod, TINY, slug="second")
    researcher.study.sister_studies.add(first)
    researcher.set_pay()
    researcher.fake.fail("Associate", "busy")
    researcher.publish()
    run_jobs()
    if researcher.name == "mturk":
        researcher.fake.accept("ANEW")
        with pytest.raises(AssertionError):
            researcher.fake.accept("AFIRST")
    else:
        earlier = [first.recruitments.get(name="prolific").listing.remote_id]
        blocklist = {"filter_id": "previous_studies_blocklist", "selected_values": earlier}
        assert researcher.fake.study["filters"] == [blocklist]


@pytest.mark.parametrize("status", ["RETURNED", "TIMED-OUT"])
def test_a_submission_that_is_given_up_frees_its_place(prolific, status, tmp_path):
    Study.objects.update(places_per_condition=1)
    prolific.publish(places=1)
    submission, url = prolific.fake.accept()
    visitor_at(prolific.study, url).enrol()
    assert Visitor(prolific.study).arrive().status_code == 409
    prolific.fake.submissions[submission]["status"] = status
    run_jobs()
    prolific.take_part()
    run_jobs()
    people = export(prolific.study, tmp_path)["participants"]
    assert list(people.recruiter_status) == [status.lower().replace("-", "_"), "submitted"]
    assert list(people.excluded) == [0, 0]
    assert "all the finishers it needs" in words(prolific.get("recruitments/prolific"))


@pytest.mark.parametrize("count", [40, 41])
@pytest.mark.sqlite_only
def test_every_page_of_submissions_is_read(researcher, count):
    researcher.publish()
    for _ in range(count):
        researcher.fake.hand_in(researcher.fake.accept()[0])
    run_jobs()
    assert (Claim.objects.count(), Recruitment.objects.get(name=researcher.name).last_error) == (
        count,
        "",
    )


def test_nothing_passes_the_budget(prolific):
    prolific.set_pay(budget_cents="28.50")
    prolific.add("prolific", **prolific.fake.settings)
    assert "exceed the budget" in prolific.publish_in_admin(places=5).text
    prolific.publish_in_admin(places=4)
    assert "exceed the budget" in prolific.post("recruitments/prolific/top-up", places=5).text
    assert "exceed the budget" in prolific.set_pay(budget_cents="23.99").text

    Study.objects.update(places_per_condition=10)
    by_hand = Visitor(prolific.study).enrol()
    assert Visitor(prolific.study).try_to_enrol().json()["code"] == "no_budget"
    extra = {"extra-cents": "0.01", "extra-reason": "Thanks"}
    account = f"payments/{by_hand.participation.claim.pk}"
    assert "exceed the budget" in prolific.post(account, action="extra", **extra).text
    let_time_pass(prolific.study.participations, hours=3)
    complete(Visitor(prolific.study).enrol())

    for _ in range(4):
        prolific.take_part()
    run_jobs()
    prolific.pay()
    prolific.pay_in_admin("by_hand")
    run_jobs()
    assert (prolific.spent(), budget.balance(prolific.study).free_cents) == ("28.50", 0)


def test_places_added_on_the_recruiter_s_site_pause_a_listing_that_could_overspend(prolific):
    prolific.publish()
    prolific.fake.study["total_available_places"] = 50
    run_jobs()
    assert (listing(), prolific.fake.study["status"]) == (("paused", 50), "PAUSED")
    assert "could exceed the budget" in words(prolific.get("recruitments/prolific"))


def test_sandbox_money_is_neither_budgeted_nor_counted_as_spent(turk):
    turk.add("mturk", "rehearsal", is_sandbox=True)
    turk.publish_in_admin("rehearsal", places=500)
    submission = turk.take_part()
    run_jobs()
    turk.pay()
    run_jobs()
    assert turk.fake.received(submission) == (True, [150])
    assert (turk.spent(), budget.balance(turk.study).committed_cents) == ("0.00", 0)


def test_people_keep_the_pay_they_began_with(sona):
    sona.study.recruitments.update(is_paid=False)
    early, volunteer = Visitor(sona.study).enrol(), Visitor(sona.study, **mturk()).enrol()
    assert "currency cannot change" in sona.set_pay(currency="EUR").text
    sona.set_pay(base_pay_cents="2,5", max_bonus_cents="")
    for visitor in (early, volunteer, Visitor(sona.study).enrol()):
        complete(visitor, wrong=1)
    assert list(Payment.objects.values_list("cents", flat=True)) == [300, 75, 250]
    assert places.wanted_count(sona.study) == 1


@pytest.mark.parametrize("typed", ["1,500", "1.505", "-1", "1e3", "NaN", "9" * 400])
@pytest.mark.sqlite_only
def test_an_amount_that_is_ambiguous_or_no_amount_is_refused(sona, typed):
    assert "Type an amount" in sona.set_pay(budget_cents=typed).text
    assert sona.study.budget_cents == 10_000


@pytest.mark.sqlite_only
def test_a_wrong_credential_is_reported_and_reaches_no_page_or_log(researcher, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    researcher.publish()
    researcher.take_part()
    run_jobs()
    researcher.pay()
    for name in ("PROLIFIC_API_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "WRONGSECRET")
    run_jobs()
    pages = [
        researcher.get(p).text
        for p in ("payments", f"recruitments/{researcher.name}", "payments/ledger")
    ]
    assert "refused" in pages[0]
    assert "WRONGSECRET" not in str([pages, caplog.text, list(Job.objects.values())])


def test_only_a_study_s_owner_sees_its_money_and_only_a_spender_moves_it(
    prolific, client, colleague
):
    prolific.publish()
    prolific.take_part()
    run_jobs()
    seen, one = prolific.review().context["seen"], "recruitments/prolific"
    spending = ["pay", "payments", f"payments/{Claim.objects.get().pk}"]
    spending += [f"{one}/{each}" for each in ("publish", "top-up", "extra")]
    prolific.client = client
    for path in [*spending, one, f"{one}/tickets", "recruitments", "payments/ledger"]:
        assert (prolific.get(path).status_code, prolific.post(path).status_code) == (404, 404)
    Study.objects.update(owner=colleague)
    colleague.user_permissions.remove(Permission.objects.get(codename="spend"))
    assert [prolific.post(path, seen=seen).status_code for path in spending] == [403] * 6
    assert prolific.post(one, action="open").status_code == 403
    assert prolific.sections() == {"owed": ["P0001"]}
