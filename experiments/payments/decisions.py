"""Records a researcher's decisions about pay. The recruitment's job then calls the recruiter."""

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
STALE_PAGE = "Nothing was done, because something has changed since that page was loaded."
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
                f"The currency cannot change, because pay was promised in {study.currency}."
            )
        for name in PAY_FIELDS:
            setattr(study, name, values[name])
        study.save(update_fields=PAY_FIELDS)
        amounts = (study.base_pay_cents, study.max_bonus_cents, study.budget_cents)
        note = "Base pay {}, bonus up to {}, budget {}.".format(*map(study.money, amounts))
        ledger.record_event(study, "pay_set", note, username)


def route_for(payment: Payment) -> str:
    """Say how a payment would be made now, or return "" if it cannot be made yet."""
    claim = payment.claim
    if not _is_pay(payment):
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
        # Approval may work after a time-out, so is tried first. After a return it never does.
        if claim.submission_status == SubmissionStatus.TIMED_OUT and not payment.tries:
            return Action.APPROVE
        return Action.BONUS if claim.submission_status in RETURNED_OR_TIMED_OUT else ""
    has_ended = claim.submission_status in (*claims.WAS_SUBMITTED, *RETURNED_OR_TIMED_OUT)
    return Action.BONUS if has_ended else ""


def is_approved_unless_stopped(payment: Payment) -> bool:
    """A recruiter approves a submission in the end, unless it is returned or rejected."""
    is_submitted = payment.claim.submission_status == SubmissionStatus.SUBMITTED
    return payment.purpose == Purpose.BASE and is_submitted


def confirm(study: Study, seen: Iterable[tuple[int, int, str]], username: str) -> None:
    """Confirm payments. `seen` has the id, revision and route of each, as the page showed them."""
    with budget.enforce(study):
        recruitments, claim_ids, cents = set(), set(), 0
        for pk, revision, route in seen:
            payment = _current(study, pk, revision, Payment.OWED)
            if not route or route not in (route_for(payment), Payment.BY_HAND):
                raise ActionRefusedError(STALE_PAGE)
            _check_payable(payment, route)
            fields: dict[str, Any] = {"route": route, "fee_cents": fee_for(payment, route)}
            claim_ids.add(payment.claim_id)
            cents += payment.cents
            if route == Payment.BY_HAND:
                note = "The researcher dealt with it outside psychlab."
                ledger.change_state(payment, State.DONE, note, username, **fields)
            else:
                ledger.change_state(payment, State.CONFIRMED, "", username, **fields)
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
                "This cannot be waived: the recruiter will pay unless it is returned or rejected."
            )
        ledger.change_state(payment, State.WAIVED, "", username)


def can_undo(payment: Payment) -> bool:
    was_by_hand = payment.state == State.DONE and payment.route == Payment.BY_HAND
    is_waived = payment.state == State.WAIVED
    return (_is_pay(payment) and (was_by_hand or is_waived)) or payment.state == State.CONFIRMED


def undo(study: Study, pk: int, revision: int, username: str) -> None:
    with budget.enforce(study):
        payment = _current(study, pk, revision, State.values)
        if not can_undo(payment):
            raise ActionRefusedError(STALE_PAGE)
        state = State.DUE if _is_pay(payment) else State.WAIVED
        ledger.change_state(payment, state, "Undone.", username, route="")


def resolve_held(study: Study, pk: int, revision: int, was_done: bool, username: str) -> None:
    """Record what a researcher found on the recruiter's site about a held payment."""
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
    """Owe the base pay or the course credit to someone who did not finish."""
    with budget.enforce(claim.study):
        if claim.recruitment and claim.recruitment.kind.credit_client:
            if not claim.payments.filter(purpose=Purpose.CREDIT).exists():
                ledger.add(claim, Purpose.CREDIT, username)
        else:
            claims.owe_base(claim, username)


def owe_extra(study: Study, chosen: Iterable[Claim], cents: int, reason: str, username: str) -> int:
    """Add an extra payment to each claim that lacks it, and return how many were added.

    A repeat is recognised by its amount and reason. A key in the form would not do, since the
    Back button fetches the form again with a new key.
    """
    wording = "".join(filter(str.isalnum, reason.casefold()))
    occasion = salted_hmac("extra", f"{cents} {wording}", algorithm="sha256").hexdigest()[:32]
    count = 0
    with budget.enforce(study):
        extras = Payment.objects.filter(claim__study=study, purpose=Purpose.EXTRA, cents=cents)
        # Erasure removes the reason, and a new secret key changes the hash, so either may match.
        same = extras.filter(Q(occasion=occasion) | Q(reason=reason))
        have_it = set(same.values_list("claim", flat=True))
        for claim in (each for each in chosen if each.pk not in have_it):
            amounts = {"cents": cents, "fee_cents": claim.terms.bonus_fee_cents(cents)}
            ledger.add(claim, Purpose.EXTRA, username, occasion=occasion, reason=reason, **amounts)
            count += 1
    return count


def reject_or_ask_return(
    claim: Claim, purpose: str, message: str, category: str, username: str
) -> None:
    """Reject a submission or ask for its return. psychlab never does either by itself."""
    route = Action.REJECT if purpose == Purpose.REJECTION else Action.ASK_RETURN
    with budget.enforce(claim.study):
        claim.refresh_from_db(fields=["submission_status"])
        underway = claim.payments.filter(state__in=[*Payment.IN_FLIGHT, State.DONE])
        if claim.submission_status != SubmissionStatus.SUBMITTED or (
            underway.filter(Q(route=Action.APPROVE) | Q(purpose=purpose)).exists()
        ):
            raise ActionRefusedError(STALE_PAGE)
        fields = {"route": route, "reason": message, "category": category}
        if earlier := claim.payments.filter(purpose=purpose).first():
            ledger.change_state(earlier, State.CONFIRMED, message, username, **fields)
        else:
            ledger.add(claim, purpose, username, state=State.CONFIRMED, **fields)
        assert claim.recruitment
        scheduling.schedule(claim.recruitment)


def _is_pay(payment: Payment) -> bool:
    return payment.purpose not in (Purpose.REJECTION, Purpose.RETURN)


def _current(study: Study, pk: int, revision: int, states: Iterable[str]) -> Payment:
    payments = Payment.objects.filter(claim__study=study, state__in=states)
    payments = payments.select_related("claim__listing", "claim__recruitment")
    if payment := payments.filter(pk=pk, revision=revision).first():
        payment.claim.study = study
        return payment
    raise ActionRefusedError(STALE_PAGE)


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
