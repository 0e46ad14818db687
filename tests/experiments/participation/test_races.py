"""Each race is forced, by a pause between reading and writing. Each has a control with no lock."""

import contextlib
import threading
from collections import Counter

import pytest
from django.db import connection
from django.db.models import QuerySet

from experiments.models import Participation, Payment, Study, Trial
from experiments.participation import enrolment, progress, saving, saving_at_once
from experiments.payments import ledger, sending
from experiments.studies import places
from jobs import lifecycle, running
from jobs.models import Job
from tests.support.api import Visitor, mturk, stamp, trials_in
from tests.support.paying import run_jobs
from tests.support.races import at_once
from tests.support.studies import THREE_CONDITIONS, create_study

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(params=[True, False], ids=["locked", "control"])
def is_locked(request, monkeypatch):
    if not request.param:
        if connection.vendor == "sqlite":
            # SQLite's lock is the transaction itself.
            monkeypatch.setitem(connection.settings_dict["OPTIONS"], "transaction_mode", "DEFERRED")
        monkeypatch.setattr(QuerySet, "select_for_update", lambda rows, **options: rows)
        monkeypatch.setattr(type(connection.features), "has_select_for_no_key_update", False)
        monkeypatch.setattr(saving_at_once, "is_possible", lambda: False)
    return request.param


@pytest.fixture
def race(monkeypatch):
    def run(contestants, owner, name):
        """Each contestant waits after `name` for the others, and goes on if a lock holds them."""
        barrier, read = threading.Barrier(len(contestants)), getattr(owner, name)

        def read_and_wait(*arguments, **options):
            result = read(*arguments, **options)
            with contextlib.suppress(threading.BrokenBarrierError):
                barrier.wait(1.5)
            return result

        with monkeypatch.context() as patch:
            patch.setattr(owner, name, read_and_wait)
            return at_once(lambda: contestants.pop()(), len(contestants))

    return run


def statuses(replies):
    return sorted(each.status_code for each in replies)


def test_the_last_place_goes_to_one_and_the_other_is_told(study, race, is_locked):
    Study.objects.update(places_per_condition=1)
    replies = race([Visitor(study).try_to_enrol for _ in range(2)], places, "least_filled")
    assert ((statuses(replies), Participation.objects.count()) == ([200, 409], 1)) == is_locked


def test_three_at_once_get_three_conditions(nod, race, is_locked):
    study = create_study(nod, THREE_CONDITIONS)
    race([Visitor(study).try_to_enrol for _ in range(3)], places, "turn")
    conditions = Counter(Participation.objects.values_list("condition", flat=True))
    assert (list(conditions.values()) == [1, 1, 1]) == is_locked


def test_one_person_in_two_windows_gets_one_place(study, race, is_locked):
    windows = [Visitor(study, **mturk(), browser_key="k" * 32) for _ in range(2)]
    replies = race([each.try_to_enrol for each in windows], enrolment, "_draw_seed")
    assert (statuses(replies) == [200, 200] and windows[0].token == windows[1].token) == is_locked


def test_of_two_answers_to_a_trial_one_stands_and_one_is_kept(study, race, is_locked):
    visitor = Visitor(study).enrol()
    trial = trials_in(visitor.script())[0]
    answers = [trial, trial | {"id": stamp({})["id"]}]
    replies = race([lambda a=a: visitor.send([a]) for a in answers], saving, "_new_rows")
    kept = visitor.participation.events.filter(kind="second_answer").count()
    assert ((statuses(replies), Trial.objects.count(), kept) == ([200, 200], 1, 1)) == is_locked


def test_two_finishes_are_both_answered_and_owed_once(study, race, is_locked):
    Study.objects.update(base_pay_cents=100, budget_cents=100)
    visitor = Visitor(study, **mturk()).enrol()
    visitor.send_all(visitor.script())
    Participation.objects.update(device={"is_automated": True})
    replies = race(
        [lambda: visitor.post("participation/finish", {})] * 2, progress, "read_progress"
    )
    assert ((statuses(replies), Payment.objects.count()) == ([200, 200], 1)) == is_locked


@pytest.mark.parametrize("is_guarded", [True, False], ids=["guarded", "control"])
def test_two_workers_send_one_bonus(prolific, race, monkeypatch, is_guarded):
    prolific.publish()
    submission = prolific.take_part()
    run_jobs()
    prolific.pay()
    if not is_guarded:
        monkeypatch.setattr(ledger, "change_state", lambda *payment, **changes: True)
    client = prolific.study.recruitments.get(name="prolific").client()
    copies = [Payment.objects.get(purpose="bonus") for _ in range(2)]
    race([lambda p=p: sending.advance(p, client) for p in copies], sending, "_look_up")
    assert (prolific.fake.received(submission)[1] == [150]) == is_guarded


@pytest.mark.parametrize("is_guarded", [True, False], ids=["guarded", "control"])
def test_two_workers_run_a_job_once(race, monkeypatch, tmp_path, is_guarded):
    job = lifecycle.enqueue("count", {"log": str(tmp_path / "log"), "to": 1}, key="a", title="A")
    if not is_guarded:
        monkeypatch.setattr(lifecycle, "claim", lambda pk: Job.objects.get(pk=pk, state="queued"))
    race([lambda: running.run(job.pk)] * 2, lifecycle, "claim")
    assert ((tmp_path / "log").read_text() == "A 0\n") == is_guarded
