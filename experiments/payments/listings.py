"""Prices a listing and stores requests to change it, which the recruitment's job then applies."""

import dataclasses

from django.conf import settings
from django.db import transaction

from experiments.errors import ActionRefusedError
from experiments.models import Listing, Recruitment, Study
from experiments.recruiters.pay import Terms
from experiments.recruiters.services import Availability, Quote, RecruiterError
from experiments.studies import invitations, places

from . import budget, ledger, scheduling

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

    @property
    def bonuses_cents(self) -> int:
        return self.most_cents - self.base_cents - self.base_fees_cents


def cost(listing: Listing, place_count: int, recruitment: Recruitment) -> Cost:
    study, terms, warnings = recruitment.study, listing.terms, []
    hourly_cents = terms.base_cents * 60 // listing.minutes
    least_cents = recruitment.kind.min_hourly_cents.get(study.currency, 0)
    if hourly_cents < least_cents:
        warnings.append(f"The recruiter's minimum is {study.money(least_cents)} an hour.")
    if place_count > (wanted := places.wanted_count(study)):
        warnings.append(f"The study needs only {wanted} more, and turns any others away.")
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
    )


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
        listing.save()
        most = study.money(listing.wanted_places * listing.terms.most_cents)
        note = f"{listing.wanted_places} places, which cost at most {most}."
        ledger.record_event(study, "draft" if is_draft else "publish", note, username, recruitment)
        scheduling.schedule(recruitment)


def request(listing: Listing, availability: str, username: str, place_count: int = 0) -> None:
    """Ask for a change. `place_count` is the new total, so asking twice adds places once."""
    study = listing.recruitment.study
    with budget.enforce(study):
        listing.refresh_from_db()
        if 0 < place_count <= total_places(listing):
            return
        if availability == Availability.DRAFT and not can_discard(listing):
            return
        if availability == Availability.OPEN:
            _check_can_open(listing, adds_places=place_count > 0)
        listing.wanted_availability, listing.notice = availability, ""
        listing.wanted_places = max(listing.wanted_places, place_count)
        listing.save()
        note = f"{total_places(listing)} places in all."
        ledger.record_event(study, f"set_{availability}", note, username, listing.recruitment)
        scheduling.schedule(listing.recruitment)


def total_places(listing: Listing) -> int:
    """Count the listing's places, including those requested but not yet added."""
    return max(listing.places, listing.wanted_places)


def can_resume(listing: Listing) -> bool:
    if listing.availability == Availability.ENDED:
        return listing.recruitment.kind.expires
    return listing.availability in (Availability.PAUSED, Availability.FULL)


def _check_can_open(listing: Listing, *, adds_places: bool) -> None:
    study = listing.recruitment.study
    if study.state != Study.State.OPEN:
        raise ActionRefusedError("Open the study first, or participants would be turned away.")
    if listing.availability == Availability.ENDED and not (adds_places or can_resume(listing)):
        raise ActionRefusedError("The listing has ended. Add places to open it again.")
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
