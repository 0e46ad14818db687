"""Withdrawal, and the deletion of someone's answers. A tombstone and their payments stay."""

import secrets

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from experiments.errors import ApiError
from experiments.models import LedgerEntry, Participation, Payment
from experiments.models.usable import EXCLUDED
from jobs import compaction, lifecycle

from . import audit, unlinking
from .browser_access import Access

Status = Participation.Status


@transaction.atomic
def withdraw(access: Access, *, erases: bool) -> None:
    """Withdraws someone at their own request. A run that has ended can only be erased."""
    person, scope = access.participation, access.erasure_scope
    if erases and scope == "none":
        raise ApiError("cannot_erase", "Only the browser that began the run can delete it.", 403)
    if erases:
        _erase(
            person, Status.WITHDRAWN, audit.PARTICIPANT, only_this_part=scope == "follow_up_only"
        )
    person.lock()
    access.take_over()
    if person.status == Status.IN_PROGRESS:
        person.status, person.finished_at = Status.WITHDRAWN, timezone.now()
        person.save(update_fields=["status", "finished_at"])


@transaction.atomic
def erase(person: Participation, username: str) -> bool:
    """Erases someone, and says whether their id went too. It stays while they are owed pay."""
    parts = _erase(person, Status.ERASED, username)
    if any(unlinking.unsettled(part.study).filter(participation=part).exists() for part in parts):
        return False
    unlinking.forget(parts)
    return True


def _erase(
    person: Participation, status: str, username: str, *, only_this_part: bool = False
) -> list[Participation]:
    """By default both parts of a study are erased, since they are one person's answers."""
    first = person.first_part or person
    # The follow-up is locked too, since the person might be enrolling in it just now.
    for study in first.study.parts:
        study.lock()
    parts = [person] if only_this_part else [first, *Participation.objects.filter(first_part=first)]
    is_first_time = False
    for part in parts:
        part.lock()
        # Reasons and notes can be typed after an erasure too, so every erasure deletes them.
        _forget_exclusion_reasons(part)
        _forget_payment_notes(part)
        if not part.erased_at:
            _delete_answers(part, status, username)
            is_first_time = True
    if is_first_time or username != audit.PARTICIPANT:
        lifecycle.enqueue(
            "renew_reports",
            {"study_id": first.study_id},
            key=f"renew-reports-{secrets.token_hex(8)}",
            title=f"Take erased answers out of the reports on {first.study}",
        )
        compaction.request()
    return parts


def _delete_answers(person: Participation, status: str, username: str) -> None:
    for records in (
        person.trials,
        person.events,
        person.flags,
        person.extensions,
        person.stage_inputs,
    ):
        records.all().delete()
    Participation.objects.filter(pk=person.pk).update(
        status=status,
        had_finished=person.has_finished,
        erased_at=timezone.now(),
        device={},
        timed_trials=0,
        mistimed_trials=0,
        test_accuracy=None,
        stage_score=None,
    )
    audit.record(person.study, username, audit.Action.ERASED, f"The answers of {person}.")


def _forget_exclusion_reasons(person: Participation) -> None:
    """Deletes every reason that was typed for excluding them. An exclusion itself stays."""
    Participation.objects.filter(EXCLUDED, pk=person.pk).update(exclusion_reason=audit.ERASED_TEXT)
    for entry in person.study.audit.filter(
        action=audit.Action.EXCLUDED, detail__startswith=f"{person},"
    ):
        entry.detail = f"{entry.detail.partition(': ')[0]}: {audit.ERASED_TEXT}"
        entry.save(update_fields=["detail"])


def _forget_payment_notes(person: Participation) -> None:
    """Deletes the words about someone's payments, which may be typed or quote their score."""
    payments = Payment.objects.filter(claim__participation=person)
    LedgerEntry.objects.filter(payment__in=payments).exclude(note="").update(note=audit.ERASED_TEXT)
    # A rejection or a request to return cannot be sent without its message.
    is_message = Q(purpose__in=[Payment.Purpose.REJECTION, Payment.Purpose.RETURN])
    payments.exclude(is_message & Q(state__in=Payment.IN_FLIGHT)).update(reason="")
    # Only the note says why a payment is held or was refused.
    payments.exclude(state__in=[Payment.State.HELD, Payment.State.FAILED]).update(note="")
