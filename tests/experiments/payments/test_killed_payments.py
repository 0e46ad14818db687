"""Field failure 15: the worker gets SIGKILL at each step of a payment, and again as it recovers."""

import itertools
import random

import pytest
from django.db import connection

from experiments.models import Payment, Study
from experiments.payments import sending, syncing
from tests.support.fakes.mturk import MTurk
from tests.support.fakes.prolific import Prolific
from tests.support.kills import MOMENTS, work_until_killed
from tests.support.paying import run_jobs

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _skip_the_check_for_pausing(monkeypatch):
    """That check writes nothing here, so it adds no moment at which to kill, only time."""
    monkeypatch.setattr(syncing, "pause_if_needed", lambda listing: None)


def sweep(researcher, moments=MOMENTS):
    """Yield, for each kill, what the recruiter paid and the states of our two payments."""
    Study.objects.update(places_per_condition=1000, budget_cents=10**6)
    researcher.publish(places=9)
    rng = random.Random(15)
    for moment in moments:
        for number in itertools.count():
            submission = researcher.take_part()
            run_jobs()
            researcher.pay()
            researcher.fake.is_slow = rng.random() < 0.5
            was_killed = work_until_killed(researcher, moment, number)
            work_until_killed(researcher, rng.choice(MOMENTS), rng.randrange(12))
            for minutes in (3, 3):
                run_jobs(minutes)
            researcher.fake.settle()
            run_jobs(40)
            payments = Payment.objects.filter(claim__submission_id=submission).order_by("pk")
            yield researcher.fake.received(submission), [each.state for each in payments]
            # A payment left held would add its look-up to the steps of every later round.
            for each in payments.filter(state="held"):
                researcher.decide(each, "did_not")
            if not was_killed:
                break


def test_each_person_is_paid_exactly_once_or_held(researcher_on):
    """This test is slow, so each database is tried with only one recruiter."""
    researcher = researcher_on(Prolific if connection.vendor == "postgresql" else MTurk)
    paid, held = ((True, [150]), ["done", "done"]), ((True, []), ["done", "held"])
    outcomes = list(sweep(researcher))
    print(f"{len(outcomes)} people: {outcomes.count(paid)} paid, {outcomes.count(held)} held")
    assert [each for each in outcomes if each not in (paid, held)] == []
    assert outcomes.count(paid) > 30
    assert held in outcomes
    done = Payment.objects.filter(state="done")
    assert round(float(researcher.spent()) * 100) == sum(each.cost_cents for each in done)


@pytest.mark.sqlite_only
def test_control_sending_a_doubtful_bonus_again_would_pay_twice(prolific, monkeypatch):
    monkeypatch.setattr(sending, "REPEATABLE", ("approve", "bonus"))
    monkeypatch.setattr(sending, "_is_recorded", lambda payment, found: False)
    assert any(len(bonuses) > 1 for (_, bonuses), _ in sweep(prolific, ["after a call"]))
