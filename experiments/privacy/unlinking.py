"""Deletes what ties answers to a person: recruiters' ids, tickets and codes.

A keyed hash of the id stays, so that nobody can take part, or be paid, twice.
"""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from experiments.errors import ActionRefusedError
from experiments.models import Claim, Participation, Payment, RecruiterIdentity, Study, Ticket
from experiments.models.recruitments import random_key, random_ticket
from experiments.recruiters.services import SubmissionStatus
from jobs import compaction

from . import audit


def unsettled(study: Study) -> QuerySet[Claim]:
    """Selects the claims of those who may yet need to be paid."""
    cutoff = timezone.now() - timedelta(minutes=study.longest_break_minutes)
    is_recent = Q(participation__active_at__gt=cutoff)
    open_states = [*Payment.OWED, *Payment.IN_FLIGHT]
    return study.claims.filter(
        Exists(Payment.objects.filter(claim=OuterRef("pk"), state__in=open_states))
        | Q(submission_status__in=[SubmissionStatus.WORKING, SubmissionStatus.SUBMITTED])
        | is_recent & Q(participation__status=Participation.Status.IN_PROGRESS)
        | is_recent & Q(listing__isnull=False, submission_status="")
    )


def linked(study: Study) -> QuerySet[Claim]:
    return study.claims.filter(unlinked_hash="")


def obstacle(study: Study) -> str:
    for part in study.parts:
        if part.state in (Study.State.OPEN, Study.State.PAUSED):
            return f"Close the study {part} first."
        if count := unsettled(part).count():
            return f"In {part}, {count} may still finish or have payments to settle."
    return ""


@transaction.atomic
def unlink(study: Study, username: str) -> int:
    """Unlinks and counts everyone in both parts, as an id in one names the person in both."""
    for part in study.parts:
        part.lock()
    if reason := obstacle(study):
        raise ActionRefusedError(reason)
    total = 0
    for part in study.parts:
        claims = list(linked(part).select_related("recruitment", "participation__identity"))
        _forget_submissions(claims)
        _forget_people(
            part.participations.filter(Q(claim__isnull=False) | Q(identity__isnull=False))
        )
        detail = f"Ids and codes. Participants: {len(claims)}."
        audit.record(part, username, audit.Action.UNLINKED, detail)
        total += len(claims)
    compaction.request()
    return total


def forget(parts: list[Participation]) -> None:
    """Unlinks one person's runs. The caller must hold their studies' locks."""
    _forget_submissions(list(Claim.objects.filter(participation__in=parts, unlinked_hash="")))
    _forget_people(Participation.objects.filter(pk__in=[part.pk for part in parts]))


def _forget_submissions(claims: list[Claim]) -> None:
    for claim in claims:
        identity = getattr(claim.participation, "identity", None)
        submission_id = claim.submission_id or (identity and identity.submission_id)
        claim.unlinked_hash, claim.submission_id = random_key(), ""
        if claim.recruitment and submission_id:
            claim.unlinked_hash = claim.recruitment.hash_submission(submission_id)
    Claim.objects.bulk_update(claims, ["unlinked_hash", "submission_id"], batch_size=200)


def _forget_people(people: QuerySet[Participation]) -> None:
    RecruiterIdentity.objects.filter(participation__in=people).update(
        person_id="", submission_id=""
    )
    # A recruiter's records, or the person's own message, pair these with their name.
    people.update(completion_code="", claim_code="")
    for ticket in Ticket.objects.filter(participation__in=people, is_cancelled=False):
        ticket.code, ticket.is_cancelled = random_ticket(), True
        ticket.save()
