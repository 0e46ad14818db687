"""This job makes all of a recruitment's calls to its recruiter, and repeats while any is needed."""

import time
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from experiments.models import Payment, Recruitment
from experiments.recruiters.services import (
    Availability,
    PaymentClient,
    RecruiterError,
    SubmissionStatus,
    UnknownOutcomeError,
)
from experiments.studies import places, stages
from jobs.running import Attempt

from . import growth, sending, syncing

State = Payment.State
# After this long the job goes to the back of its queue, so that other studies get paid too.
ROUND_S = 20
BUSY_INTERVAL_S, QUIET_INTERVAL_S = 60, 900
FIRST_BACKOFF_S = 2
MAX_FAILURES_A_ROUND = 5
# Submissions still come in after a listing has ended.
LATE_SUBMISSION_PERIOD = timedelta(days=1)


def run(attempt: Attempt, recruitment_id: int) -> None:
    recruitment = Recruitment.objects.filter(pk=recruitment_id).first()
    if recruitment is None:
        return
    row = Recruitment.objects.filter(pk=recruitment_id)
    try:
        _run_round(attempt, recruitment)
    except RecruiterError as error:
        row.update(last_error=str(error), failed_rounds=recruitment.failed_rounds + 1)
        backoff_s = FIRST_BACKOFF_S * 2 ** min(recruitment.failed_rounds, 10)
        attempt.again_in_s = min(backoff_s, QUIET_INTERVAL_S)
    else:
        row.update(last_error="", failed_rounds=0)
        attempt.again_in_s = attempt.again_in_s or _interval_s(row.get())


def _run_round(attempt: Attempt, recruitment: Recruitment) -> None:
    if credit_client := recruitment.kind.credit_client:
        _pay(attempt, recruitment, credit_client(recruitment.typed_settings()))
    elif listing := recruitment.published:
        client = recruitment.client()
        if listing.grows:
            stages.advance(recruitment.study)
            growth.publish_if_there_is_room(listing)
        syncing.pause_if_needed(listing)
        found = syncing.apply_request(listing, client)
        if listing.remote_id:
            submissions = syncing.sync_submissions(listing, client)
            syncing.pause_if_needed(listing)
            try:
                if listing.grows and found:
                    growth.release(listing, client, found, submissions)
            finally:
                # A recruiter that fails to add places may still be able to pay.
                _pay(attempt, recruitment, client)


def _pay(attempt: Attempt, recruitment: Recruitment, client: PaymentClient) -> None:
    waiting = _in_flight(recruitment).select_related("claim__listing", "claim__participation")
    confirmed = waiting.filter(state=State.CONFIRMED)
    failures: list[RecruiterError] = []
    # Payments with an unknown outcome go first, since a claim's other payments wait for them.
    for group in (waiting.exclude(state=State.CONFIRMED), confirmed):
        deadline_s = time.monotonic() + ROUND_S
        for pk in list(group.order_by("pk").values_list("pk", flat=True)):
            if group is confirmed and time.monotonic() > deadline_s:
                attempt.again_in_s = 1
                break
            attempt.report(0)
            try:
                if payment := group.filter(pk=pk).first():
                    sending.advance(payment, client)
                    if group is confirmed and payment.state != State.CONFIRMED:
                        recruitment.failed_rounds = 0
            except UnknownOutcomeError as error:
                # One submission that the recruiter fails on must not hold up the others.
                failures.append(error)
                if len(failures) == MAX_FAILURES_A_ROUND:
                    raise
    if failures:
        raise failures[-1]


def _in_flight(recruitment: Recruitment) -> QuerySet[Payment]:
    return Payment.objects.filter(claim__recruitment=recruitment, state__in=Payment.IN_FLIGHT)


def _interval_s(recruitment: Recruitment) -> float | None:
    listing = recruitment.published
    states = set(_in_flight(recruitment).values_list("state", flat=True))
    availability = listing and listing.availability
    if listing and listing.wanted_availability and availability != Availability.UNKNOWN:
        return 0
    if State.SENT in states or availability in (Availability.OPEN, Availability.UNKNOWN):
        return BUSY_INTERVAL_S
    if listing and listing.is_waiting and listing.can_take_people:
        # Nothing tells us when a reservation lapses or a finisher is excluded.
        return BUSY_INTERVAL_S if places.wanted_count(recruitment.study) else QUIET_INTERVAL_S
    if listing is None or not listing.remote_id:
        return None
    since = timezone.now() - LATE_SUBMISSION_PERIOD
    is_recent = recruitment.study.ledger.filter(recruitment_name=recruitment.name, at__gt=since)
    # A draft or a full listing can start taking people at any moment, without a request from us.
    may_open = availability in (Availability.DRAFT, Availability.FULL) and listing.can_take_people
    if may_open and is_recent.exists():
        return BUSY_INTERVAL_S
    undecided = Q(submission_status__in=[SubmissionStatus.WORKING, SubmissionStatus.SUBMITTED])
    if states or listing.can_take_people or is_recent.exists() or listing.claims.filter(undecided):
        return QUIET_INTERVAL_S
    return None
