"""Each participant is paid exactly once, however the recruiter misbehaves."""

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from experiments.models import Claim, Participation, Payment, Recruitment
from experiments.payments import sending
from experiments.recruiters.pay import Terms
from jobs import running
from tests.support.api import Visitor
from tests.support.paying import complete, run_jobs, visitor_at, words
from tests.support.races import at_once

REASON = (
    "You pressed one key on every trial, including all those that asked you to press another. " * 2
)


def one_owed(researcher):
    researcher.publish()
    submission = researcher.take_part()
    run_jobs()
    return submission


def bonus():
    return Payment.objects.get(purpose="bonus")


@given(st.integers(0, 10**5), st.integers(0, 100), st.integers(0, 100), st.integers(1, 200))
def test_a_bonus_never_falls_with_accuracy_and_ends_at_the_whole(cents, a, b, trials):
    terms = Terms(0, cents, min(a, b), max(a, b))
    bonuses = [terms.bonus_cents(right, trials) for right in range(trials + 1)]
    assert bonuses == sorted(bonuses)
    assert (bonuses[0], bonuses[-1]) == (0 if max(a, b) else cents, cents)


def test_nobody_is_paid_until_the_researcher_confirms_and_then_each_gets_their_due(
    researcher, tmp_path
):
    researcher.publish()
    submissions = [researcher.take_part(wrong) for wrong in (0, 1, 3)]
    Participation.objects.update(exclusion_reason="=1+1")
    assert researcher.sections() == {"waiting": ["P0001", "P0002", "P0003"]}
    run_jobs(minutes_later=600)
    assert [researcher.fake.received(each) for each in submissions] == [(False, [])] * 3
    assert "Bonus for 3 right answers out of 4" in words(researcher.get("payments"))

    total = {"prolific": "15.00", "mturk": "13.50"}[researcher.name]
    review = researcher.review()
    assert f"Pay {total} USD" in words(review)
    researcher.post("payments", seen=review.context["seen"])
    assert "has changed" in researcher.post("payments", seen=review.context["seen"]).text
    run_jobs()
    received = [researcher.fake.received(each) for each in submissions]
    assert received == [(True, [150]), (True, [75]), (True, [])]
    assert (researcher.sections(), researcher.spent()) == ({}, total)
    entries = [row for row in researcher.ledger() if row["payment"] == str(bonus_of("P0002").pk)]
    assert [(row["event"], row["by"]) for row in entries] == [
        ("due", ""),
        ("confirmed", "admin"),
        ("sent", ""),
        ("done", ""),
    ]
    call_command("export_ledger", "shapes", output=tmp_path / "ledger.csv")
    assert (tmp_path / "ledger.csv").read_bytes() == researcher.get("payments/ledger").content


def bonus_of(name):
    return Payment.objects.get(purpose="bonus", claim__participation__number=int(name[1:]))


def test_field_failure_15_two_finishes_and_two_workers_at_once_make_one_payment(researcher):
    researcher.publish()
    submission, url = researcher.fake.accept()
    visitor = visitor_at(researcher.study, url).enrol()
    finish, visitor.finish = visitor.finish, lambda: None
    complete(visitor)
    assert {each["status"] for each in at_once(finish, 4)} == {"finished"}
    researcher.fake.hand_in(submission)
    run_jobs()
    researcher.pay()
    # These stand for workers that were presumed dead, and still hold old copies of the payment.
    recruitment = Recruitment.objects.get(name=researcher.name)
    stale = [bonus() for _ in range(4)]
    at_once(lambda: sending.advance(stale.pop(), recruitment.client()), 4)
    at_once(lambda: running.run(recruitment.job_id), 4)
    run_jobs()
    assert researcher.fake.received(submission) == (True, [150])
    assert (
        researcher.fake.count(researcher.fake.BONUS),
        researcher.fake.count(researcher.fake.APPROVE),
    ) == (1, 1)


def test_field_failure_16_a_refused_approval_is_listed_as_unpaid_and_can_be_sent_again(researcher):
    submission = one_owed(researcher)
    researcher.fake.fail(researcher.fake.APPROVE, "refuse")
    researcher.pay()
    run_jobs()
    run_jobs(minutes_later=60)
    assert researcher.sections() == {"refused": ["P0001"]}
    assert "Not enough in the" in words(researcher.get("payments"))
    researcher.pay_in_admin("refused")
    run_jobs()
    assert (researcher.sections(), researcher.fake.received(submission)) == ({}, (True, [150]))


def test_field_failure_16_an_approval_that_keeps_failing_is_held_and_never_reads_as_paid(
    researcher,
):
    submission = one_owed(researcher)
    researcher.fake.fail(researcher.fake.APPROVE, "error", times=10)
    researcher.pay()
    for _ in range(6):
        run_jobs(minutes_later=5)
    assert researcher.sections() == {"held": ["P0001"], "sending": ["P0001"]}
    assert (researcher.spent(), researcher.fake.count(researcher.fake.APPROVE)) == ("0.00", 3)
    assert researcher.fake.received(submission) == (False, [])


@pytest.mark.parametrize("fault", ["busy", "done-error", "done-drop", "done-refuse"])
@pytest.mark.sqlite_only
def test_a_call_that_did_go_through_is_settled_from_the_recruiter_s_records(researcher, fault):
    submission = one_owed(researcher)
    for call in (researcher.fake.APPROVE, researcher.fake.BONUS):
        researcher.fake.fail(call, fault)
    researcher.pay()
    for _ in range(4):
        run_jobs()
    assert (researcher.sections(), researcher.fake.received(submission)) == ({}, (True, [150]))


def test_a_bonus_that_was_lost_is_held_until_a_person_has_checked(researcher):
    submission = one_owed(researcher)
    researcher.fake.fail(researcher.fake.BONUS, "drop")
    researcher.pay()
    for _ in range(4):
        run_jobs(minutes_later=20)
    assert (researcher.sections(), researcher.fake.count(researcher.fake.BONUS)) == (
        {"held": ["P0001"]},
        1,
    )
    researcher.decide(bonus(), "did_not")
    researcher.pay_in_admin("refused")
    run_jobs()
    assert (researcher.sections(), researcher.fake.received(submission)) == ({}, (True, [150]))


@pytest.mark.parametrize("person_says", [None, "did_not"])
@pytest.mark.sqlite_only
def test_a_bonus_that_shows_late_is_not_sent_again(prolific, person_says):
    submission, prolific.fake.is_slow = one_owed(prolific), True
    prolific.pay()
    run_jobs()
    assert (prolific.sections(), prolific.spent()) == ({"sending": ["P0001"]}, "4.00")
    run_jobs(minutes_later=31)
    if person_says:
        prolific.decide(bonus(), person_says)
        prolific.pay_in_admin("refused")
    prolific.fake.settle()
    run_jobs()
    assert (prolific.sections(), prolific.fake.received(submission)) == ({}, (True, [150]))


@pytest.mark.parametrize(("answer", "bonuses"), [("went_through", [150]), ("did_not", [150, 150])])
def test_a_bonus_paid_on_the_recruiter_s_site_stops_ours(prolific, answer, bonuses):
    submission = one_owed(prolific)
    prolific.fake.submissions[submission] |= {"bonus_payments": [150], "status": "APPROVED"}
    run_jobs()
    prolific.pay()
    run_jobs()
    assert "already shows a bonus of 1.50 USD" in words(prolific.get("payments"))
    prolific.decide(bonus(), answer)
    if answer == "did_not":
        prolific.pay_in_admin("refused")
    run_jobs()
    assert (prolific.sections(), prolific.fake.received(submission)) == ({}, (True, bonuses))
    assert prolific.spent() == "6.00"


@pytest.mark.sqlite_only
def test_rate_limits_are_met_with_longer_and_longer_waits(researcher):
    submission, waits_s = one_owed(researcher), []
    researcher.fake.fail(researcher.fake.BONUS, "busy", times=4)
    researcher.pay()
    for _ in range(4):
        run_jobs()
        job = Recruitment.objects.get(name=researcher.name).job
        waits_s.append(round((job.due_at - job.heartbeat_at).total_seconds()))
    run_jobs()
    assert (waits_s, researcher.fake.received(submission)) == ([2, 4, 8, 16], (True, [150]))


def test_what_is_handed_in_without_a_finished_run_waits_for_a_person(researcher):
    researcher.publish()
    (unfinished, url), (stranger, _) = researcher.fake.accept(), researcher.fake.accept()
    visitor_at(researcher.study, url).enrol()
    for each in (unfinished, stranger):
        researcher.fake.hand_in(each, Recruitment.objects.last().shared_codes()["finished"])
    for _ in range(2):
        run_jobs(minutes_later=10**5)
    first, second = Claim.objects.order_by("pk")
    assert researcher.sections() == {"doubtful": ["P0001", str(second)]}
    assert researcher.fake.count("Reject|submissions/.*transition") == 0

    reject = {"action": "rejection", "rejection-category": "NO_DATA"}
    assert "errornote" in researcher.post(f"payments/{second.pk}", **reject).text
    researcher.post(f"payments/{second.pk}", **reject, **{"rejection-message": REASON})
    run_jobs()
    researcher.pay_in_admin("doubtful")
    run_jobs()
    assert [each.submission_status for each in Claim.objects.order_by("pk")] == [
        "approved",
        "rejected",
    ]
    assert (researcher.sections(), researcher.fake.received(unfinished)) == ({}, (True, []))
    assert first.payments.get().state == "done"


def test_a_return_is_asked_for_once_and_a_returned_finisher_can_still_be_paid(prolific):
    submission = one_owed(prolific)
    prolific.fake.fail("request-return", "done-drop")
    asking = {"action": "return", "return-message": "Please return it."}
    for _ in range(2):
        prolific.post(f"payments/{Claim.objects.get().pk}", **asking)
        run_jobs(minutes_later=60)
    assert prolific.fake.count("request-return") == 1
    prolific.fake.submissions[submission]["status"] = "RETURNED"
    run_jobs()
    prolific.pay_in_admin("doubtful")
    run_jobs()
    assert prolific.fake.received(submission) == (False, [300, 150])
    prolific.fake.submissions[submission]["status"] = "APPROVED"
    run_jobs()
    run_jobs()
    assert prolific.spent() == "10.00"


def test_one_person_with_two_submissions_is_paid_for_one(turk):
    turk.publish()
    paid = turk.take_part(person="ATWICE")
    again, _ = turk.fake.accept("ATWICE")
    turk.fake.hand_in(again)
    turk.take_part(person="AONCE")
    run_jobs()
    assert turk.get("payments").text.count("this person has another submission") == 2
    turk.pay()
    assert "the same person as P0001" in turk.pay_in_admin("doubtful").text
    run_jobs()
    assert [turk.fake.received(each)[0] for each in (paid, again)] == [True, False]


def test_someone_who_borrows_another_s_submission_id_is_not_paid_through_it(turk):
    turk.publish()
    submission, url = turk.fake.accept("AHONEST")
    complete(visitor_at(turk.study, url.replace("AHONEST", "ATHIEF")).enrol())
    turk.fake.hand_in(submission)
    run_jobs()
    assert set(turk.sections()) == {"doubtful", "waiting"}


def test_the_hourly_rate_is_from_the_median_and_a_shortfall_is_made_up_once(prolific):
    prolific.publish()
    submissions = [prolific.take_part(4, minutes=minutes) for minutes in (20, 30, 300)]
    run_jobs()
    shown = words(prolific.get("payments"))
    assert "30.0 6.00 USD 6.00 USD 1.00 USD each short" in shown
    form = prolific.get("recruitments/prolific/extra").context["form"]
    data = {field.name: field.value() for field in form}
    for _ in range(2):
        prolific.post("recruitments/prolific/extra", **data)
    prolific.pay()
    run_jobs()
    assert [prolific.fake.received(each) for each in submissions] == [(True, [100])] * 3
    assert "each short" not in words(prolific.get("payments"))


def test_pay_by_hand_is_recorded_and_can_be_undone_or_waived(sona):
    complete(Visitor(sona.study).enrol())
    sona.pay_in_admin("by_hand")
    assert sona.spent() == "4.50"
    sona.decide(bonus(), "undo")
    assert (sona.spent(), sona.sections()) == ("3.00", {"by_hand": ["P0001"]})
    sona.decide(bonus(), "waive")
    assert sona.sections() == {}

    let_down = Visitor(sona.study).enrol()
    let_down.finish(accept_incomplete=True)
    assert sona.sections() == {"doubtful": ["P0002"]}
    account = f"payments/{let_down.participation.claim.pk}"
    sona.post(account, action="owe_in_full")
    extra = {"extra-cents": "1", "extra-reason": "=1+1", "extra-occasion": "0" * 32}
    sona.post(account, action="extra", **extra)
    sona.pay_in_admin("by_hand")
    assert sona.spent() == "7.00"
    assert "'=1+1" in [row["note"] for row in sona.ledger()]


@pytest.mark.sqlite_only
def test_the_screen_makes_as_many_queries_for_one_person_as_for_four(prolific):
    counts = []
    prolific.publish()
    for newcomers in (1, 3):
        for _ in range(newcomers):
            prolific.take_part()
        run_jobs()
        with CaptureQueriesContext(connection) as queries:
            prolific.review()
        counts.append(len(queries))
    assert counts[0] == counts[1]
