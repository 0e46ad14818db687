"""Withdrawal, and the deletion of someone's answers. A tombstone and their payments stay."""

import secrets

from django.db import transaction
from django.utils import timezone

from jobs import lifecycle

from . import audit, unlinking
from .models import Participation

Status = Participation.Status


@transaction.atomic
def withdraw(person: Participation, *, erases: bool) -> None:
    """At their own request. A run that has ended can only be erased."""
    if erases:
        _erase(person, Status.WITHDRAWN, audit.PARTICIPANT)
    person.lock()
    if person.status == Status.IN_PROGRESS:
        person.status, person.finished_at = Status.WITHDRAWN, timezone.now()
        person.save(update_fields=["status", "finished_at"])


@transaction.atomic
def erase(person: Participation, username: str) -> bool:
    """Whether their recruiter's id went too. It stays while it is needed to pay them."""
    parts = _erase(person, Status.ERASED, username)
    claims = [part.claim for part in parts if hasattr(part, "claim")]
    if any(unlinking.unsettled(claim.study).filter(pk=claim.pk).exists() for claim in claims):
        return False
    for claim in claims:
        unlinking.forget(claim)
    return True


def _erase(person: Participation, status: str, username: str) -> list[Participation]:
    """Both parts of a study with a follow-up, since they are one person's answers."""
    first = person.first_part or person
    # A follow-up's lock too, under which they might be enrolling in it.
    for study in first.study.parts:
        study.lock()
    parts = [first, *Participation.objects.filter(first_part=first)]
    for part in parts:
        part.lock()
        if part.erased_at:
            continue
        for records in (part.trials, part.events, part.flags):
            records.all().delete()
        Participation.objects.filter(pk=part.pk).update(
            status=status,
            had_finished=part.has_finished,
            erased_at=timezone.now(),
            device={},
            timed_trials=0,
            mistimed_trials=0,
            test_accuracy=None,
        )
        audit.record(part.study, username, audit.Action.ERASED, f"The answers of {part}.")
    if first.mode == Participation.Mode.LIVE:
        lifecycle.enqueue(
            "renew_reports",
            {"study_id": first.study_id},
            key=f"renew-reports-{secrets.token_hex(8)}",
            title=f"Take erased answers out of the reports on {first.study}",
        )
    return parts
