"""Every change to a payment is made here, and adds an entry to the study's ledger."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from experiments.models import Claim, Payment, Recruitment, Study
from experiments.recruiters.pay import cents_to_decimal

State = Payment.State
MAX_NOTE_LENGTH = 1000
COLUMNS = (
    "entry at study recruitment recruiter participant payment purpose event route currency "
    "amount fee spent sandbox by note"
)


def add(claim: Claim, purpose: str, username: str = "", **fields: Any) -> Payment:
    payment = claim.payments.create(purpose=purpose, **fields)
    _write_entry(payment, username, payment.reason, was_done=False)
    return payment


@transaction.atomic
def change_state(
    payment: Payment, state: str, note: str = "", username: str = "", **changes: Any
) -> bool:
    """Return False, and change nothing, if the payment has been changed since it was read."""
    payment.claim.study.lock()
    changes |= {"state": state, "note": note[:MAX_NOTE_LENGTH], "changed_at": timezone.now()}
    as_read = Payment.objects.filter(pk=payment.pk, revision=payment.revision)
    if not as_read.update(revision=F("revision") + 1, **changes):
        return False
    was_done = payment.state == State.DONE
    for name, value in {**changes, "revision": payment.revision + 1}.items():
        setattr(payment, name, value)
    _write_entry(payment, username, payment.note, was_done)
    return True


def record_event(
    study: Study, event: str, note: str, username: str = "", recruitment: Recruitment | None = None
) -> None:
    """Record something that commits money without paying it, such as publishing a listing."""
    listing = recruitment and recruitment.published
    study.ledger.create(
        **_source_fields(study, recruitment),
        event=event,
        note=note,
        username=username,
        is_sandbox=bool(listing and listing.is_sandbox),
    )


def rows(study: Study) -> Iterator[Iterable[object]]:
    """Yield the header, then each entry. The column `spent` adds up to the total paid."""
    yield COLUMNS.split()
    entries = study.ledger.select_related("payment__claim__participation").order_by("pk")
    for entry in entries.iterator(2000):
        payment, amounts = entry.payment, (entry.cents, entry.fee_cents, entry.spent_cents)
        about = [str(payment.claim), payment.pk, payment.purpose] if payment else [None] * 3
        yield [
            *(entry.pk, entry.at, study.slug, entry.recruitment_name, entry.recruiter),
            *(*about, entry.event, entry.route, entry.currency),
            *(None if cents is None else cents_to_decimal(cents) for cents in amounts),
            *(entry.is_sandbox, entry.username, entry.note),
        ]


def _write_entry(payment: Payment, username: str, note: str, was_done: bool) -> None:
    claim = payment.claim
    sign = 0 if claim.is_sandbox else (payment.state == State.DONE) - was_done
    claim.study.ledger.create(
        **_source_fields(claim.study, claim.recruitment),
        payment=payment,
        event=payment.state,
        route=payment.route,
        cents=payment.cents,
        fee_cents=payment.fee_cents,
        spent_cents=sign * payment.cost_cents,
        is_sandbox=claim.is_sandbox,
        username=username,
        note=note,
    )


def _source_fields(study: Study, recruitment: Recruitment | None) -> dict[str, str]:
    return {
        "currency": study.currency,
        "recruitment_name": recruitment.name if recruitment else "",
        "recruiter": recruitment.recruiter if recruitment else "link",
    }
