"""Prices a listing and stores requests to change it, which the recruitment's job then applies."""

import dataclasses

from django.conf import settings
from django.db import transaction

from experiments.errors import ActionRefusedError
from experiments.models import Listing, Recruitment, Study
from experiments.recruiters.pay import Terms
from experiments.recruiters.services import Availability, Quote, RecruiterError
from experiments.studies import invitations, places

from . import budget, ledger, scheduling, supply

MAX_PLACES = 100_000
NOBODY_DUE = "Nobody from this recruiter is due for the follow-up now."


@dataclasses.dataclass(frozen=True)
class Cost:
    places: int
    base_cents: int
    base_fees_cents: int
    most_cents: int
    free_cents: int
    is_affordable: bool
    minutes: int
    hourly_cents: int
    warnings: list[str]
    grows: bool
    # A new listing that grows offers this many places at first.
    first_places: int
    # The study needs this many of the places only if people have to be replaced.
    spare_places: int

    @property
    def bonuses_cents(self) -> int:
        return self.most_cents - self.base_cents - self.base_fees_cents


def cost(listing: Listing, place_count: int, recruitment: Recruitment) -> Cost:
    study, terms, warnings = recruitment.study, listing.terms, []
    hourly_cents = terms.base_cents * 60 // listing.minutes
    least_cents = recruitment.kind.min_hourly_cents.get(study.currency, 0)
    if hourly_cents < least_cents:
        warnings.append(f"The recruiter's minimum is {study.money(least_cents)} an hour.")
    grows = listing.grows if listing.pk else will_grow(listing, study)
    wanted, first_places = places.wanted_count(study) - supply.places_left(study), 0
    if not grows and place_count > wanted:
        warnings.append(f"The study needs only {max(wanted, 0)} more, and turns any others away.")
    if grows and not listing.pk:
        planned = Listing(recruitment=recruitment, agreed_places=place_count)
        share, least = supply.share(planned), supply.least_to_open(planned)
        first_places = max(share, least) if share else 0
        if least > max(share, 1):
            warnings.append(
                f"To reach {least} places it must begin with {least}, and the study has room for "
                f"{share} now. psychlab pauses it when they have come, but some others may be "
                "turned away first."
            )
    if study.is_plain_link_on and study.follows_id is None:
        warnings.append(
            "The study's plain link is on. Anyone who shortens their link can take a place, and "
            "be owed pay. Turn it off under Design, in Places and links."
        )
    most_cents, free_cents = place_count * terms.most_cents, budget.balance(study).free_cents
    return Cost(
        places=place_count,
        base_cents=place_count * terms.base_cents,
        base_fees_cents=place_count * terms.base_fee_cents(),
        most_cents=most_cents,
        free_cents=free_cents,
        is_affordable=listing.is_sandbox or most_cents <= free_cents,
        minutes=listing.minutes,
        hourly_cents=hourly_cents,
        warnings=warnings,
        grows=grows,
        first_places=first_places,
        spare_places=min(max(place_count - wanted, 0), place_count),
    )


def will_grow(listing: Listing, study: Study) -> bool:
    """A sandbox's people are previews, who take no place in the study and never fill a stage."""
    return supply.opens_gradually(study) and not listing.is_sandbox


def quote(recruitment: Recruitment, place_count: int) -> tuple[Terms, Quote]:
    """Ask the recruiter for its fees, without storing anything."""
    study = recruitment.study
    _check_ready(recruitment)
    try:
        found = recruitment.client().quote(study.base_pay_cents, place_count)
    except RecruiterError as error:
        raise ActionRefusedError(str(error)) from error
    if found.currency != study.currency:
        raise ActionRefusedError(
            f"The study pays in {study.currency}, and this account in {found.currency}."
        )
    rates = {"base_fee_rate": found.base_fee_rate, "bonus_fee_rate": found.bonus_fee_rate}
    return dataclasses.replace(study.terms, **rates), found  # type: ignore[arg-type]


def publish(listing: Listing, currency: str, username: str) -> None:
    """Save and publish a new listing, which has its `wanted_places` and the quoted terms."""
    recruitment, study = listing.recruitment, listing.recruitment.study
    with budget.enforce(study):
        if Listing.objects.filter(recruitment=recruitment).exists():
            raise ActionRefusedError("This recruitment has been published already.")
        _check_ready(recruitment)
        quoted = dataclasses.replace(listing.terms, base_fee_rate=0, bonus_fee_rate=0)
        if (quoted, currency) != (study.terms, study.currency):
            raise ActionRefusedError("The study's pay has changed since this cost was worked out.")
        is_draft = listing.is_left_as_draft
        listing.wanted_availability = Availability.DRAFT if is_draft else Availability.OPEN
        if will_grow(listing, study):
            listing.agreed_places, listing.wanted_places = listing.wanted_places, 0
            listing.chosen_availability = Availability.OPEN
            if is_draft:
                listing.wanted_places = max(supply.share(listing), 1)
            else:
                listing.wanted_availability, listing.may_reopen = "", True
        listing.save()
        most = study.money(listing.total_places * listing.terms.most_cents)
        note = f"{listing.total_places} places, which cost at most {most}."
        ledger.record_event(study, "draft" if is_draft else "publish", note, username, recruitment)
        scheduling.schedule(recruitment)


def request(listing: Listing, availability: str, username: str, place_count: int = 0) -> None:
    """Ask for a change. `place_count` is the new total, so asking twice adds places once."""
    study = listing.recruitment.study
    with budget.enforce(study):
        listing.refresh_from_db()
        if 0 < place_count <= listing.total_places:
            return
        if availability == Availability.DRAFT and not can_discard(listing):
            return
        if availability == Availability.OPEN:
            _check_can_open(listing, place_count)
        if listing.grows and availability != Availability.DRAFT:
            listing.agreed_places = max(listing.agreed_places, place_count)
            choose(listing, availability)
        else:
            listing.wanted_availability = availability
            listing.wanted_places = max(listing.wanted_places, place_count)
        listing.notice = ""
        listing.save()
        note = f"{listing.total_places} places in all."
        ledger.record_event(study, f"set_{availability}", note, username, listing.recruitment)
        scheduling.schedule(listing.recruitment)


def choose(listing: Listing, availability: str) -> None:
    """Set what is meant for a growing listing. Its job opens it only when the study has room."""
    is_draft = listing.availability == Availability.DRAFT
    # A listing that has been ended has given up its budget, which a pause must not take back.
    if (listing.chosen_availability, availability) != (Availability.ENDED, Availability.PAUSED):
        listing.chosen_availability = availability
    if availability == Availability.OPEN:
        # A draft that is being published may yet be held for the researcher to check.
        listing.may_reopen = not (is_draft and listing.wanted_availability == Availability.OPEN)
        return
    listing.may_reopen = False
    if not is_draft or listing.wanted_availability:
        listing.wanted_availability = listing.chosen_availability
    if not is_draft:
        if availability == Availability.ENDED:
            listing.agreed_places = min(listing.agreed_places, listing.released_places)
        listing.wanted_places = 0


def can_resume(listing: Listing) -> bool:
    if listing.grows and listing.chosen_availability != Availability.ENDED:
        is_stuck = not supply.is_releasing(listing) or bool(listing.recruitment.last_error)
        return is_stuck and listing.availability != Availability.UNKNOWN
    if listing.availability == Availability.ENDED:
        return listing.recruitment.kind.expires
    return listing.availability in (Availability.PAUSED, Availability.FULL)


def _check_can_open(listing: Listing, place_count: int) -> None:
    study, large = listing.recruitment.study, listing.recruitment.kind.large_listing_places
    if study.state != Study.State.OPEN:
        raise ActionRefusedError("Open the study first, or participants would be turned away.")
    has_ended = (listing.chosen_availability or listing.availability) == Availability.ENDED
    if has_ended and not (place_count or listing.recruitment.kind.expires):
        raise ActionRefusedError("The listing has ended. Add places to open it again.")
    # Any other listing gets this refusal from its recruiter at once, and not stages later.
    if listing.grows and listing.total_places < large <= place_count:
        raise ActionRefusedError(
            f"A listing begun with fewer than {large} places cannot reach {large}. Add another "
            "recruitment instead."
        )
    if not listing.is_sandbox and (free_cents := budget.balance(study).free_cents) < 0:
        raise ActionRefusedError(
            f"That would exceed the budget, which is {study.money(-free_cents)} short."
        )


def can_discard(listing: Listing) -> bool:
    return listing.availability == Availability.DRAFT and not listing.wanted_availability


@transaction.atomic
def discard(listing: Listing, username: str) -> None:
    """Delete a listing that was never published, so that the researcher can start again."""
    listing.recruitment.study.lock()
    listing.refresh_from_db()
    # Arrivals mean that it has been published on the recruiter's site since we last looked.
    if not can_discard(listing) or (listing.is_left_as_draft and listing.claims.exists()):
        raise ActionRefusedError("Only a listing that was never published can be discarded.")
    note = "It was never published."
    ledger.record_event(listing.recruitment.study, "discard", note, username, listing.recruitment)
    listing.claims.update(listing=None)
    listing.delete()


def _check_ready(recruitment: Recruitment) -> None:
    study = recruitment.study
    if not settings.PUBLIC_URL.startswith("https://"):
        raise ActionRefusedError(
            "Set PSYCHLAB_URL to the https address at which people reach this site."
        )
    if not (study.base_pay_cents and recruitment.is_paid):
        raise ActionRefusedError(
            "Set the study's pay first. A published recruitment is always paid."
        )
    if study.state != Study.State.OPEN or not study.current_design().is_ready:
        raise ActionRefusedError("Open the study first, or participants would be turned away.")
    if study.follows_id and not invited_ids(recruitment):
        raise ActionRefusedError(NOBODY_DUE)


def invited_ids(recruitment: Recruitment) -> list[str]:
    """List the recruiter's ids of the participants whose follow-up is due."""
    due = invitations.due(recruitment.study).filter(recruitment__recruiter=recruitment.recruiter)
    ids = due.filter(identity__person_id__gt="").values_list("identity__person_id", flat=True)
    return sorted(ids)
