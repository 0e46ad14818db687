"""Takes one confirmed payment a step further. The worker may die between any two lines.

The intent is committed before the call, and only the recruiter's records make a payment done.
"""

from datetime import timedelta

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from experiments.errors import ActionRefusedError
from experiments.models import Payment
from experiments.recruiters.services import (
    Action,
    PaymentClient,
    PaymentOrder,
    RecruiterBusyError,
    RecruiterError,
    RecruiterRefusedError,
    Submission,
    SubmissionStatus,
    UnknownOutcomeError,
)

from . import budget, claims, ledger

State = Payment.State
# The recruiter ignores or refuses a repeat of these, so a lost one is simply sent again.
REPEATABLE = (Action.APPROVE, Action.REJECT)
MAX_TRIES = 3
# No call takes this long, so a researcher is never asked about one that is still in progress.
CALL_LIMIT = timedelta(minutes=2)
# Prolific's records show a bonus some minutes after it has accepted it.
RECORDS_LIMIT = timedelta(minutes=30)


def advance(payment: Payment, client: PaymentClient) -> None:
    """Send or check a payment. A RecruiterError means that the caller should back off."""
    if payment.state == State.CONFIRMED and _has_other_in_doubt(payment):
        return
    try:
        found = _look_up(payment, client)
    except RecruiterError as error:
        if payment.state == State.SENT and _is_older_than(payment, RECORDS_LIMIT):
            _set_state(payment, State.HELD, f"The recruiter's records cannot be read. {error}")
        if not isinstance(error, RecruiterRefusedError):
            raise
        if payment.state == State.CONFIRMED:
            _set_state(payment, State.FAILED, str(error))
        return
    if found and _is_recorded(payment, found):
        _set_state(payment, State.DONE, unexplained_cents=0)
    elif payment.state == State.CONFIRMED:
        _send(payment, client, found)
    elif payment.state == State.SENT:
        is_repeatable = payment.route in REPEATABLE
        if _is_older_than(payment, RECORDS_LIMIT if found and not is_repeatable else CALL_LIMIT):
            if is_repeatable and payment.tries < MAX_TRIES:
                _send(payment, client, found)
            else:
                note = f"{payment.note} The recruiter has not confirmed it."
                _set_state(payment, State.HELD, note)


def _send(payment: Payment, client: PaymentClient, found: Submission | None) -> None:
    claim, is_bonus = payment.claim, payment.route == Action.BONUS
    if found and is_bonus and (cents := _unexplained_cents(payment, found)) > 0:
        note = f"Not sent: the recruiter already shows a bonus of {claim.study.money(cents)}."
        _set_state(payment, State.HELD, note, unexplained_cents=cents)
        return
    if found and (reason := _reason_not_to_send(payment, found)):
        _set_state(payment, State.FAILED, reason)
        return
    order = PaymentOrder(
        Action(payment.route),
        claim.listing.remote_id if claim.listing else "",
        found or Submission(_submission_id(payment), "", SubmissionStatus.OTHER),
        payment.key,
        payment.cents,
        payment.reason or claim.study.current_design().typed_texts().payment_message,
        payment.category,
    )
    try:
        call = client.prepare(order)
        fee_cents = payment.fee_cents if call.fee_cents is None else call.fee_cents
        revision = payment.revision
        with budget.enforce(claim.study):
            is_ours = _set_state(payment, State.SENT, tries=payment.tries + 1, fee_cents=fee_cents)
    except RecruiterRefusedError as error:
        _set_state(payment, State.FAILED, str(error))
        return
    except ActionRefusedError as error:
        payment.refresh_from_db()
        if payment.revision == revision:
            _set_state(payment, State.FAILED, f"The fee is higher than was quoted. {error}")
        return
    if not is_ours:
        return

    try:
        call.send()
    except RecruiterBusyError as error:
        _set_state(payment, State.CONFIRMED, str(error), tries=payment.tries - 1)
        raise
    except UnknownOutcomeError as error:
        _set_state(payment, State.SENT if found else State.HELD, str(error))
        raise
    except RecruiterRefusedError as error:
        # MTurk also refuses what it has already done.
        if found and _is_recorded(payment, _look_up(payment, client)):
            _set_state(payment, State.DONE)
        elif (
            found and found.status == SubmissionStatus.TIMED_OUT and payment.route == Action.APPROVE
        ):
            note = f"It could not be approved, so it is sent as a bonus. {error}"
            if _set_state(payment, State.CONFIRMED, note, route=Action.BONUS, tries=0):
                advance(payment, client)
        else:
            _set_state(payment, State.FAILED, str(error), tries=payment.tries - 1)
    else:
        if found is None or _is_recorded(payment, _look_up(payment, client)):
            _set_state(payment, State.DONE)


def _look_up(payment: Payment, client: PaymentClient) -> Submission | None:
    found, claim = client.look_up(_submission_id(payment)), payment.claim
    if found and claim.listing:
        with transaction.atomic():
            claim.study.lock()
            # An approval is recorded here, which leaves our copy of its payment out of date.
            claims.record_submission(claim.listing, found)
    return found


def _is_recorded(payment: Payment, found: Submission | None) -> bool:
    if found is None:
        return False
    if payment.route == Action.BONUS:
        return payment.tries > 0 and _unexplained_cents(payment, found) >= payment.cents
    if payment.route == Action.ASK_RETURN:
        return found.is_return_requested or found.status == SubmissionStatus.RETURNED
    if payment.route == Action.APPROVE:
        return found.status == SubmissionStatus.APPROVED
    return found.status == SubmissionStatus.REJECTED


def _reason_not_to_send(payment: Payment, found: Submission) -> str:
    status = found.status.replace("_", " ")
    if payment.route == Action.APPROVE:
        is_stale = found.status not in (SubmissionStatus.SUBMITTED, SubmissionStatus.TIMED_OUT)
    elif payment.route != Action.BONUS:
        is_stale = found.status != SubmissionStatus.SUBMITTED
    elif payment.purpose == Payment.Purpose.BASE:
        is_stale = found.status not in budget.RETURNED_OR_TIMED_OUT
    else:
        is_rejected = found.status == SubmissionStatus.REJECTED
        is_stale = payment.purpose == Payment.Purpose.BONUS and is_rejected
    return f"Not sent: the recruiter now has the submission as {status}." if is_stale else ""


def _unexplained_cents(payment: Payment, found: Submission) -> int:
    paid = payment.claim.payments.filter(route=Action.BONUS, state=State.DONE)
    ours_cents: int = paid.aggregate(cents=Sum("cents", default=0))["cents"]
    return found.bonus_cents - ours_cents - payment.claim.other_bonus_cents


def _has_other_in_doubt(payment: Payment) -> bool:
    """A claim has one call in doubt at a time, so that the recruiter's records are unambiguous."""
    others = payment.claim.payments.exclude(pk=payment.pk)
    return others.filter(state__in=[State.SENT, State.HELD]).exists()


def _submission_id(payment: Payment) -> str:
    claim = payment.claim
    identity = getattr(claim.participation, "identity", None)
    return claim.submission_id or (identity.submission_id if identity else "")


def _is_older_than(payment: Payment, age: timedelta) -> bool:
    return timezone.now() - payment.changed_at > age


def _set_state(payment: Payment, state: str, note: str = "", **changes: int | str) -> bool:
    # A recruiter's message may quote its ids, which stay out of the ledger.
    identity = getattr(payment.claim.participation, "identity", None)
    for known_id in filter(None, [_submission_id(payment), identity and identity.person_id]):
        note = note.replace(known_id, "…")
    return ledger.change_state(payment, state, note.strip(), "", **changes)
