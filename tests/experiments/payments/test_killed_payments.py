"""Field failure 15: the worker gets SIGKILL at each step of a payment, and again as it recovers."""

import itertools
import multiprocessing
import os
import random
import signal
from datetime import timedelta

import pytest
from django.db import connection, connections
from django.utils import timezone

from experiments.models import Payment, Recruitment, Study
from experiments.payments import sending, syncing
from jobs import lifecycle, running
from jobs.models import Job
from tests.support.fakes.mturk import MTurk
from tests.support.fakes.prolific import Prolific
from tests.support.paying import run_jobs

pytestmark = pytest.mark.slow

MOMENTS = ("before a write", "before a call", "after a call")


def work_until_killed(researcher, moment, number):
    """Kill the worker at the `number`th such moment. Return False if it finished first."""
    steps, job = itertools.count(), Recruitment.objects.get(name=researcher.name).job

    def watch_sql(execute, sql, *arguments):
        is_write = sql.startswith(("INSERT", "UPDATE"))
        if moment == "before a write" and is_write and next(steps) == number:
            os.kill(os.getpid(), signal.SIGKILL)
        return execute(sql, *arguments)

    def watch_calls(request):
        if moment != "before a write" and next(steps) == number:
            os.kill(worker.pid, signal.SIGKILL)
            return "drop" if moment == "before a call" else "done-drop"

    def run():
        with connection.execute_wrapper(watch_sql):
            running.run(job.pk)

    lifecycle.run_soon(job)
    connections.close_all()
    worker = multiprocessing.get_context("fork").Process(target=run)
    researcher.fake.on_request = watch_calls
    with researcher.fake.lock:
        worker.start()
    worker.join(60)
    researcher.fake.on_request = lambda request: None
    assert worker.exitcode in (0, -signal.SIGKILL)
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=5))
    lifecycle.requeue_stalled()
    return worker.exitcode != 0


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
