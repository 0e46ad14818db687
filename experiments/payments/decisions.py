"""What a researcher can decide. Nothing here calls a recruiter: the job does that."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import F, Q
from django.utils.crypto import salted_hmac

from experiments.errors import ActionRefusedError
from experiments.models import Claim, Payment, Study
from experiments.privacy import audit
from experiments.recruiters.services import Action, SubmissionStatus

from . import budget, claims, ledger, scheduling
from .budget import RETURNED_OR_TIMED_OUT

Purpose, State = Payment.Purpose, Payment.State
CHANGED = "Something has changed since that page was loaded. Nothing was done: please look again."
PAY_FIELDS = (
    "currency",
    "base_pay_cents",
    "max_bonus_cents",
    "bonus_from_percent",
    "bonus_full_percent",
    "budget_cents",
)


def set_pay(study: Study, values: Mapping[str, Any], username: str) -> None:
    with budget.enforce(study):
        if all(values[name] == getattr(study, name) for name in PAY_FIELDS):
            return
        is_priced = study.claims.filter(most_cents__gt=0).exists() or (
            study.ledger.exclude(event="pay_set").exclude(cents=0).exists()
        )
        if values["currency"] != study.currency and is_priced:
            raise ActionRefusedError(
                f"People have been promised pay in {study.currency}, so that stays."
            )
        for name in PAY_FIELDS:
            setattr(study, name, values[name])
        study.save(update_fields=PAY_FIELDS)
        amounts = (study.base_pay_cents, study.max_bonus_cents, study.budget_cents)
        note = "Base pay {}, bonus up to {}, budget {}.".format(*map(study.money, amounts))
        ledger.record_event(study, "pay_set", note, username)


def route_for(payment: Payment) -> str:
    """How it would be paid now. Empty if it cannot be yet."""
    claim = payment.claim
    if payment.purpose in (Purpose.REJECTION, Purpose.RETURN):
        return ""
    if claim.unlinked_hash:
        return Payment.BY_HAND
    if payment.purpose == Purpose.CREDIT:
        return Action.CREDIT
    if claim.listing_id is None:
        return Payment.BY_HAND
    if is_approved_unless_stopped(payment):
        return Action.APPROVE
    if payment.purpose == Purpose.BASE:
        # The recruiter may approve one that timed out, which is tried first, and never a return.
        if claim.submission_status == SubmissionStatus.TIMED_OUT and not payment.tries:
            return Action.APPROVE
        return Action.BONUS if claim.submission_status in RETURNED_OR_TIMED_OUT else ""
    return (
        Action.BONUS
        if claim.submission_status in (*claims.HANDED_IN, *RETURNED_OR_TIMED_OUT)
        else ""
    )


def is_approved_unless_stopped(payment: Payment) -> bool:
    """Whether the recruiter will pay it in the end, whatever psychlab does."""
    return (
        payment.purpose == Purpose.BASE
        and payment.claim.submission_status == SubmissionStatus.SUBMITTED
    )


def confirm(study: Study, seen: Iterable[tuple[int, int, str]], username: str) -> None:
    """`seen` has each payment's id, revision and route, as the researcher saw them."""
    with budget.enforce(study):
        recruitments, claim_ids, cents = set(), set(), 0
        for pk, revision, route in seen:
            payment = _current(study, pk, revision, Payment.OWED)
            if not route or route not in (route_for(payment), Payment.BY_HAND):
                raise ActionRefusedError(CHANGED)
            _check_payable(payment, route)
            fee_cents = fee_for(payment, route)
            claim_ids.add(payment.claim_id)
            cents += payment.cents
            if route == Payment.BY_HAND:
                note = "The researcher dealt with it outside psychlab."
                ledger.change_state(
                    payment, State.DONE, note, username, route=route, fee_cents=fee_cents
                )
            else:
                ledger.change_state(
                    payment, State.CONFIRMED, "", username, route=route, fee_cents=fee_cents
                )
                recruitments.add(payment.claim.recruitment)
        detail = f"Confirmed {study.money(cents)} before fees. People: {len(claim_ids)}."
        audit.record(study, username, audit.Action.PAID, detail)
        for recruitment in filter(None, recruitments):
            scheduling.schedule(recruitment)


def fee_for(payment: Payment, route: str) -> int:
    terms = payment.claim.terms
    if route == Action.APPROVE:
        return terms.base_fee_cents()
    return terms.bonus_fee_cents(payment.cents) if route == Action.BONUS else 0


def waive(study: Study, pk: int, revision: int, username: str) -> None:
    with budget.enforce(study):
        payment = _current(study, pk, revision, Payment.OWED)
        if is_approved_unless_stopped(payment):
            raise ActionRefusedError(
                "The recruiter will approve it, unless it is returned or rejected."
            )
        ledger.change_state(payment, State.WAIVED, "", username)


def can_undo(payment: Payment) -> bool:
    was_by_hand = payment.state == State.DONE and payment.route == Payment.BY_HAND
    is_waived = payment.state == State.WAIVED
    is_pay = payment.purpose not in (Purpose.REJECTION, Purpose.RETURN)
    return (is_pay and (was_by_hand or is_waived)) or payment.state == State.CONFIRMED


def undo(study: Study, pk: int, revision: int, username: str) -> None:
    with budget.enforce(study):
        payment = _current(study, pk, revision, State.values)
        if not can_undo(payment):
            raise ActionRefusedError(CHANGED)
        is_pay = payment.purpose not in (Purpose.REJECTION, Purpose.RETURN)
        ledger.change_state(
            payment, State.DUE if is_pay else State.WAIVED, "Undone.", username, route=""
        )


def settle(study: Study, pk: int, revision: int, was_done: bool, username: str) -> None:
    """A person has looked at the recruiter's site, and says what became of a held payment."""
    with budget.enforce(study):
        payment = _current(study, pk, revision, [State.HELD])
        others_cents = max(payment.unexplained_cents - was_done * payment.cents, 0)
        Claim.objects.filter(pk=payment.claim_id).update(
            other_bonus_cents=F("other_bonus_cents") + others_cents
        )
        state = State.DONE if was_done else State.FAILED
        note = f"The researcher checked, and it had {'' if was_done else 'not '}gone through."
        ledger.change_state(payment, state, note, username, unexplained_cents=0)
        assert payment.claim.recruitment
        scheduling.schedule(payment.claim.recruitment)


def owe_in_full(claim: Claim, username: str) -> None:
    """For someone who did not finish, and deserves the base pay or the credit all the same."""
    with budget.enforce(claim.study):
        if claim.recruitment and claim.recruitment.kind.credit_client:
            if not claim.payments.filter(purpose=Purpose.CREDIT).exists():
                ledger.add(claim, Purpose.CREDIT, username)
        else:
            claims.owe_base(claim, username)


def owe_extra(study: Study, chosen: Iterable[Claim], cents: int, reason: str, username: str) -> int:
    """Nobody is owed one amount for one reason twice. Returns how many it was added for.

    A key in the form would not do, since the Back button fetches the form with a new one.
    """
    wording = "".join(filter(str.isalnum, reason.casefold()))
    occasion = salted_hmac("extra", f"{cents} {wording}", algorithm="sha256").hexdigest()[:32]
    count = 0
    with budget.enforce(study):
        extras = Payment.objects.filter(claim__study=study, purpose=Purpose.EXTRA, cents=cents)
        # The occasion outlives an erasure of the reason, and the reason a new secret key.
        same = extras.filter(Q(occasion=occasion) | Q(reason=reason))
        have_it = set(same.values_list("claim", flat=True))
        for claim in (each for each in chosen if each.pk not in have_it):
            amounts = {"cents": cents, "fee_cents": claim.terms.bonus_fee_cents(cents)}
            ledger.add(claim, Purpose.EXTRA, username, occasion=occasion, reason=reason, **amounts)
            count += 1
    return count


def turn_down(claim: Claim, purpose: str, message: str, category: str, username: str) -> None:
    """Reject one submission, or ask for its return. Only a person ever does either."""
    route = Action.REJECT if purpose == Purpose.REJECTION else Action.ASK_RETURN
    with budget.enforce(claim.study):
        claim.refresh_from_db(fields=["submission_status"])
        underway = claim.payments.filter(state__in=[*Payment.IN_FLIGHT, State.DONE])
        if claim.submission_status != SubmissionStatus.SUBMITTED or (
            underway.filter(Q(route=Action.APPROVE) | Q(purpose=purpose)).exists()
        ):
            raise ActionRefusedError(CHANGED)
        fields = {"route": route, "reason": message, "category": category}
        if earlier := claim.payments.filter(purpose=purpose).first():
            ledger.change_state(earlier, State.CONFIRMED, message, username, **fields)
        else:
            ledger.add(claim, purpose, username, state=State.CONFIRMED, **fields)
        assert claim.recruitment
        scheduling.schedule(claim.recruitment)


def _current(study: Study, pk: int, revision: int, states: Iterable[str]) -> Payment:
    payments = Payment.objects.filter(claim__study=study, state__in=states)
    payments = payments.select_related("claim__listing", "claim__recruitment")
    if payment := payments.filter(pk=pk, revision=revision).first():
        payment.claim.study = study
        return payment
    raise ActionRefusedError(CHANGED)


def _check_payable(payment: Payment, route: str) -> None:
    claim = payment.claim
    if route == Payment.BY_HAND and is_approved_unless_stopped(payment):
        raise ActionRefusedError(
            f"The recruiter would pay {claim} again. Approve the submission instead."
        )
    if claim.payments.filter(purpose=Purpose.REJECTION, state__in=Payment.IN_FLIGHT).exists():
        raise ActionRefusedError(f"{claim} is being rejected.")
    if payment.purpose == Purpose.BASE and claim.person_hash and not claim.is_sandbox:
        paid = Payment.objects.filter(
            claim__study=claim.study,
            claim__person_hash=claim.person_hash,
            purpose=Purpose.BASE,
            state__in=[*Payment.IN_FLIGHT, State.DONE],
        )
        if other := paid.exclude(claim__listing__is_sandbox=True).first():
            raise ActionRefusedError(
                f"{claim} is the same person as {other.claim}, who is paid already."
            )
