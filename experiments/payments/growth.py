"""Releases a listing's agreed places as the study gets room for them.

Each round works out the listing's total afresh from the recruiter's records, and asks for that
total. A lost reply or a killed worker therefore leaves nothing to resume, and adds nothing twice.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from experiments.models import Listing, RecruiterIdentity, Study
from experiments.recruiters.services import (
    Availability,
    RecruiterClient,
    RecruiterRefusedError,
    RemoteListing,
    Submission,
    SubmissionStatus,
)
from experiments.studies import places

from . import supply, syncing

STOPPED = (
    "The listing seems to have been stopped on the recruiter's site, where only a new place "
    "reopens it. Resume it to release one, or end it."
)


class Step(NamedTuple):
    availability: Availability
    total_places: int = 0
    # One more place is within what was agreed, and within the budget.
    may_add_one: bool = False


@transaction.atomic
def publish_if_there_is_room(listing: Listing) -> None:
    """Ask for a waiting listing to be published, with the places that the study can fill now."""
    study = listing.recruitment.study
    study.lock()
    listing.refresh_from_db()
    is_due = listing.availability == Availability.DRAFT and listing.is_waiting
    if not is_due or listing.wanted_availability or study.state != Study.State.OPEN:
        return
    most, least = listing.places + supply.affordable_places(listing), supply.least_to_open(listing)
    if most >= least and (count := min(supply.share(listing), most)):
        listing.wanted_availability, listing.wanted_places = Availability.OPEN, max(count, least)
        listing.may_reopen = False
        listing.save()


def release(
    listing: Listing,
    client: RecruiterClient,
    found: RemoteListing,
    submissions: Sequence[Submission],
) -> None:
    """Open, enlarge or pause the listing, so that it offers the places that the study has free."""
    step = _plan(listing, found, submissions)
    try:
        if step and step.availability == Availability.PAUSED:
            _adjust(listing, client, 0, Availability.PAUSED)
        elif step:
            _open(listing, client, step)
    finally:
        # The places are now either on offer, or free for the study's other listings again.
        settled = Listing.objects.filter(pk=listing.pk, wanted_availability="")
        settled.exclude(availability=Availability.DRAFT).update(wanted_places=0)


@transaction.atomic
def _plan(listing: Listing, found: RemoteListing, submissions: Sequence[Submission]) -> Step | None:
    study = listing.recruitment.study
    study.lock()
    listing.refresh_from_db()
    _count_people(listing, found, submissions)
    is_settled = not listing.wanted_availability and listing.availability != Availability.DRAFT
    is_due = is_settled and supply.is_releasing(listing) and study.state == Study.State.OPEN
    step = _next_step(listing) if is_due else None
    if step and step.availability == Availability.PAUSED:
        listing.may_reopen = True
    elif step:
        # This tells the study's other listings which places are spoken for.
        listing.wanted_places = step.total_places
    listing.save()
    return step


def _next_step(listing: Listing) -> Step | None:
    is_open = listing.availability == Availability.OPEN
    affordable = supply.affordable_places(listing)
    if affordable < 0 or places.free_now(listing.recruitment.study) <= listing.arriving_count:
        # A place that is given up would otherwise be filled before we knew that it was free.
        return Step(Availability.PAUSED) if is_open else None
    most = min(listing.total_places, listing.places + affordable)
    total = min(listing.taken_places + supply.share(listing), most)
    has_more = total > (listing.places if is_open else listing.taken_places)
    return Step(Availability.OPEN, total, most > listing.places) if has_more else None


def _count_people(
    listing: Listing, found: RemoteListing, submissions: Sequence[Submission]
) -> None:
    """Someone who has taken a place but not begun is awaited for as long as a reservation lasts."""
    study, now = listing.recruitment.study, timezone.now()
    freeing = listing.recruitment.kind.freeing_statuses
    listing.taken_places = found.unlisted_count + sum(s.status not in freeing for s in submissions)
    since = now - timedelta(minutes=study.reservation_minutes)
    recent = {
        each.id
        for each in submissions
        if each.status == SubmissionStatus.WORKING and (each.started_at or now) > since
    }
    begun = RecruiterIdentity.objects.filter(study=study).values_list("submission_id", flat=True)
    unlisted = listing.claims.filter(submission_status="", participation__reserved_until__gt=now)
    unlisted_arrivals = max(found.unlisted_count - unlisted.count(), 0)
    listing.arriving_count = len(recent - set(begun)) + unlisted_arrivals


def _open(listing: Listing, client: RecruiterClient, step: Step) -> None:
    total, closed = step.total_places, (Availability.FULL, Availability.ENDED)
    # New places would reopen a listing that was stopped on the recruiter's site. Such a listing
    # differs from one whose place was given up only in that it cannot be started.
    if listing.availability in closed and listing.taken_places < listing.places:
        may_add, problem = listing.may_reopen and step.may_add_one, STOPPED
        try:
            _adjust(listing, client, 0, Availability.OPEN)
        except RecruiterRefusedError as error:
            problem = f"{error} {STOPPED}"
        if listing.availability in closed:
            if not may_add:
                raise RecruiterRefusedError(problem)
            total = max(total, listing.places + 1)
    if listing.availability != Availability.OPEN:
        _adjust(listing, client, total, Availability.OPEN)
    elif total > listing.places:
        # Asking for it to be open renews a lifetime, but would undo a pause made this moment.
        renewal = Availability.OPEN if listing.recruitment.kind.expires else None
        _adjust(listing, client, total, renewal)


def _adjust(
    listing: Listing, client: RecruiterClient, total: int, availability: Availability | None
) -> None:
    found = client.adjust(listing.remote_id, total, availability)
    syncing.store_report(listing, found.availability, found.places)
    listing.refresh_from_db()
