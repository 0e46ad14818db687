"""The Payments page counts everyone, reads only the people that it shows, and pays each once."""

import random
from collections import defaultdict
from datetime import timedelta

import pytest

from experiments.admin import payments as page
from experiments.models import Claim, Listing, Participation, Payment, Study
from experiments.payments import budget, overview
from experiments.recruiters.services import SubmissionStatus
from tests.support.paying import STORED_PAY, Researcher, soup, words


def add_people(study, count):
    when = {"reserved_until": study.created_at, "finished_at": study.created_at}
    fields = {"study": study, "design": study.current_design(), "mode": "live", "seed": 0, **when}
    people = [Participation(number=n, token=n, status="finished", **fields) for n in range(count)]
    return Participation.objects.bulk_create(people)


def test_sections_and_amounts_are_those_of_the_rule_applied_to_each_payment(study):
    rng, recruitment = random.Random(0), study.recruitments.get()
    listing = Listing.objects.create(
        recruitment=recruitment, minutes=1, stored_terms={"base_cents": 1}, places=10_000
    )
    listing.availability = "open"
    listing.save()
    claims = []
    for person in add_people(study, 400):
        person.status = rng.choice(["finished", *Participation.Status.values])
        person.had_finished = rng.random() < 0.2
        person.save(update_fields=["status", "had_finished"])
        claim = Claim(study=study, participation=person if rng.random() < 0.9 else None)
        claim.listing = listing if rng.random() < 0.8 else None
        claim.submission_status = rng.choice(["", "submitted", *SubmissionStatus])
        claim.is_return_requested = rng.random() < 0.3
        claim.unlinked_hash = "hash" * (rng.random() < 0.1)
        claims.append(claim)
    Payment.objects.bulk_create(
        Payment(
            claim=claim,
            purpose=purpose,
            state=rng.choice(["due"] * 12 + Payment.State.values),
            route=rng.choice(["", "approve", "bonus"]),
            tries=rng.randrange(3),
            cents=rng.randrange(500),
        )
        for claim in Claim.objects.bulk_create(claims)
        for purpose in rng.sample(Payment.Purpose.values, rng.randrange(5))
    )

    expected, taken = defaultdict(lambda: defaultdict(dict)), 0
    for claim in overview.detailed_claims(study):
        named = [(overview._section(each), each) for each in claim.payments.all()]
        for name, payment in named:
            if name:
                expected[name][claim.pk][payment.pk] = payment.cents
            taken += (
                (claim.listing, payment.purpose) == (listing, "base")
                and payment.route != "bonus"
                and payment.state not in ("waived", "lapsed")
                and claim.submission_status not in ("returned", "timed_out")
            )
        if claim.submission_status == "submitted" and not any(name for name, _ in named):
            expected["doubtful"][claim.pk] = {}
    found = overview.by_section(study)
    assert found.keys() == expected.keys() == page.SECTIONS.keys()
    for name, section in found.items():
        amounts = {pk: cents for each in expected[name].values() for pk, cents in each.items()}
        assert section == overview.Section(sorted(expected[name]), sum(amounts.values()))
        assert overview.cents_by_payment(study, name, section.claim_ids) == amounts
    assert budget.balance(study).reserved_cents == 10_000 - taken


@pytest.mark.sqlite_only
def test_people_beyond_the_page_are_reached_and_paid_once(study, admin_client, monkeypatch):
    monkeypatch.setattr(page, "ROWS_PER_PAGE", 3)
    monkeypatch.setattr(page, "MAX_BATCH", 5)
    Study.objects.update(**STORED_PAY)
    for person in add_people(study, 8):
        claim = Claim.objects.create(study=study, participation=person)
        claim.payments.create(purpose="base", cents=300)
        claim.payments.create(purpose="bonus", cents=person.number)
    researcher = Researcher(admin_client, study)
    said = words(researcher.get("payments"))
    assert "by hand: 8 people, 24.28 USD before fees" in said
    assert "The next 2 people, whom the review will list 6.07 USD People 1 to 3 of 8 Next" in said
    last = researcher.get("payments", by_hand=6)
    assert [str(row.claim) for row in last.context["sections"][0]["rows"]] == ["P0006", "P0007"]
    assert soup(last).find("a", string="Previous")["href"] == "?by_hand=3#by_hand"
    for beyond in (8, -1, "x"):
        assert "People 1 to 3 of 8" in words(researcher.get("payments", by_hand=beyond))

    review = researcher.review("by_hand")
    assert "15.10 USD to 5 people" in words(review)
    researcher.post("payments", seen=review.context["seen"])
    again = researcher.post("payments", seen=review.context["seen"])
    assert "Nothing was done" in words(again)
    assert "by hand: 3 people, 9.18 USD" in words(again)
    assert researcher.spent() == "15.10"


@pytest.mark.sqlite_only
def test_a_large_study_has_its_hourly_pay_one_click_away(study, admin_client, monkeypatch):
    for person, minutes in zip(add_people(study, 3), (10, 20, 60), strict=True):
        person.started_at = person.finished_at - timedelta(minutes=minutes)
        person.save()
        terms = {"stored_terms": {"base_cents": 300}, "most_cents": 400}
        claim = Claim.objects.create(study=study, participation=person, **terms)
        claim.payments.create(purpose="bonus", cents=minutes)
    researcher, row = Researcher(admin_client, study), "Plain link 3 20.0 9.00 USD 9.60 USD"
    assert row in words(researcher.get("payments"))
    monkeypatch.setattr(page, "MAX_CLAIMS_WITH_RATES", 2)
    link = soup(researcher.get("payments")).find("a", string="Check the hourly pay")
    assert row in words(admin_client.get(study.admin_url("payments") + link["href"]))
