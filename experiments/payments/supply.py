"""Counts the places that a study's growing listings should offer now, and can offer in all."""

import math

from django.db.models import Q

from experiments.models import Listing, Participation, Study
from experiments.recruiters.services import Availability, SubmissionStatus
from experiments.studies import places

from . import budget

# A listing's recruiter has been failing for about a minute after this many rounds.
MAX_FAILED_ROUNDS = 5


def opens_gradually(study: Study) -> bool:
    """Say whether some of the study's places open only when other people have finished."""
    design = study.current_design()
    is_yoked = any(map(study.paradigm.donor_condition, design.conditions))
    return not study.follows_id and (bool(design.stage_sizes) or is_yoked)


def growing(study: Study) -> list[Listing]:
    listings = Listing.objects.filter(recruitment__study=study, agreed_places__gt=0)
    return list(listings.select_related("recruitment__job").order_by("pk"))


def is_releasing(listing: Listing) -> bool:
    """Say whether the listing is to be given its share of any places that come free."""
    is_open = listing.availability == listing.chosen_availability == Availability.OPEN
    return is_open or listing.is_waiting


def share(listing: Listing) -> int:
    """Count the newcomers that this listing should offer a place to now.

    Listings split the study's free places by how many each has left, so that every stage has the
    same mix of people. A listing that is out of reach holds none back from the others.
    """
    study = listing.recruitment.study
    others = [each for each in growing(study) if each.pk != listing.pk and _is_in_touch(each)]
    free = places.free_now(study) - sum(each.arriving_count for each in [listing, *others])
    left = _untaken(listing)
    all_left = left + sum(_untaken(each) for each in others if is_releasing(each))
    fair = math.ceil(free * left / (all_left or 1))
    return max(min(fair, left, free - sum(map(_on_offer, others))), 0)


def least_to_open(listing: Listing) -> int:
    """A listing that is to become large must begin so, if its recruiter has such a rule."""
    large = listing.recruitment.kind.large_listing_places
    return large if 0 < large <= listing.agreed_places else 1


def affordable_places(listing: Listing) -> int:
    """Count the further places that the budget could pay for. It is negative if overdrawn."""
    balance = budget.balance(listing.recruitment.study, is_released_only=True)
    return balance.free_cents // listing.terms.most_cents


def places_left(study: Study) -> int:
    """Count the agreed places that may yet bring a finisher, including those under way."""
    going_on = (each for each in growing(study) if is_counted_on(each))
    return sum(max(each.total_places - used_up(each), 0) for each in going_on)


def is_counted_on(listing: Listing) -> bool:
    """Say whether the listing grows and may yet bring people, even if it is paused now."""
    is_refused_draft = listing.availability == Availability.DRAFT and not listing.can_take_people
    has_ended = listing.chosen_availability == Availability.ENDED
    return listing.grows and not (is_refused_draft or has_ended)


def used_up(listing: Listing) -> int:
    """Count the places that will not come free, whether or not their people are usable."""
    unsettled = Q(submission_status__in=["", SubmissionStatus.WORKING])
    may_free = unsettled & ~Q(participation__status=Participation.Status.FINISHED)
    freed = Q(submission_status__in=listing.recruitment.kind.freeing_statuses)
    return listing.claims.exclude(may_free | freed).count()


def _is_in_touch(listing: Listing) -> bool:
    job = listing.recruitment.job
    return bool(job and job.is_unfinished) and listing.recruitment.failed_rounds < MAX_FAILED_ROUNDS


def _untaken(listing: Listing) -> int:
    return max(listing.total_places - listing.taken_places, 0)


def _on_offer(listing: Listing) -> int:
    if listing.availability == Availability.DRAFT:
        return listing.wanted_places if listing.wanted_availability == Availability.OPEN else 0
    if listing.availability in (Availability.OPEN, Availability.UNKNOWN) or listing.wanted_places:
        return max(listing.released_places - listing.taken_places, 0)
    return 0
