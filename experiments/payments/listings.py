"""Publishing a recruitment, and keeping up with the recruiter's records of it."""

import dataclasses

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from experiments import invitations, places
from experiments.models import Listing, RecruiterIdentity, Recruitment, Study
from experiments.recruiters.pay import Terms
from experiments.recruiters.services import Availability, Market, Offer, Quote, Refused, Trouble
from experiments.refusals import Objection

from . import budget, claims, ledger, waking

MAX_PLACES = 100_000
PHONE_WIDTH_PX = 400
NOBODY_DUE = "Nobody from this recruiter is due for the follow-up now."


@dataclasses.dataclass(frozen=True)
class Cost:
    """Of some places, in cents."""

    places: int
    base: int
    base_fees: int
    most: int
    free: int
    is_affordable: bool
    minutes: int
    hourly: int
    warnings: list[str]

    @property
    def bonuses(self) -> int:
        return self.most - self.base - self.base_fees


def cost(listing: Listing, place_count: int, recruitment: Recruitment) -> Cost:
    study, terms, warnings = recruitment.study, listing.terms, []
    hourly_cents = terms.base_cents * 60 // listing.minutes
    least_cents = recruitment.kind.min_hourly_cents.get(study.currency, 0)
    if hourly_cents < least_cents:
        warnings.append(f"The recruiter's minimum is {study.money(least_cents)} an hour.")
    if place_count > (wanted := places.wanted_count(study)):
        warnings.append(f"The study needs only {wanted} more, and turns any others away.")
    if study.has_plain_link and study.follows_id is None:
        warnings.append(
            "The study's plain link is on. Anyone who shortens their link can take a place, and "
            "be owed pay. Turn it off under Places."
        )
    most_cents, free_cents = place_count * terms.most_cents, budget.position(study).free
    return Cost(
        places=place_count,
        base=place_count * terms.base_cents,
        base_fees=place_count * terms.base_fee_cents(),
        most=most_cents,
        free=free_cents,
        is_affordable=listing.is_sandbox or most_cents <= free_cents,
        minutes=listing.minutes,
        hourly=hourly_cents,
        warnings=warnings,
    )


def quote(recruitment: Recruitment, place_count: int) -> tuple[Terms, Quote]:
    """Asks the recruiter for its fees. Nothing is stored."""
    study = recruitment.study
    _check_ready(recruitment)
    try:
        found = recruitment.market().quote(study.base_pay_cents, place_count)
    except Trouble as error:
        raise Objection(str(error)) from error
    if found.currency != study.currency:
        raise Objection(
            f"The study pays in {study.currency}, and this account in {found.currency}."
        )
    rates = {"base_fee_rate": found.base_fee_rate, "bonus_fee_rate": found.bonus_fee_rate}
    return dataclasses.replace(study.terms, **rates), found  # type: ignore[arg-type]


def publish(listing: Listing, currency: str, username: str) -> None:
    """Takes an unsaved listing with its `wanted_places`, at the terms that were quoted."""
    recruitment, study = listing.recruitment, listing.recruitment.study
    with budget.guard(study):
        if Listing.objects.filter(recruitment=recruitment).exists():
            raise Objection("This recruitment has been published already.")
        _check_ready(recruitment)
        quoted = dataclasses.replace(listing.terms, base_fee_rate=0, bonus_fee_rate=0)
        if (quoted, currency) != (study.terms, study.currency):
            raise Objection("The study's pay has changed since this cost was worked out.")
        listing.wanted_availability = Availability.OPEN
        listing.save()
        most = study.money(listing.wanted_places * listing.terms.most_cents)
        note = f"{listing.wanted_places} places, which cost at most {most}."
        ledger.remark(study, "publish", note, username, recruitment)
        waking.wake(recruitment)


def request(listing: Listing, availability: str, username: str, place_count: int = 0) -> None:
    """`place_count` is the new total, so asking twice adds places once."""
    study = listing.recruitment.study
    with budget.guard(study):
        listing.refresh_from_db()
        if availability == Availability.OPEN and study.state != Study.State.OPEN:
            raise Objection("Open the study first, or people would be turned away.")
        listing.wanted_availability, listing.notice = availability, ""
        listing.wanted_places = max(listing.wanted_places, listing.places, place_count)
        listing.save()
        note = f"{listing.wanted_places} places in all."
        ledger.remark(study, f"set_{availability}", note, username, listing.recruitment)
        waking.wake(listing.recruitment)


def can_discard(listing: Listing) -> bool:
    return listing.availability == Availability.DRAFT and not listing.wanted_availability


@transaction.atomic
def discard(listing: Listing, username: str) -> None:
    """One that the recruiter refused to publish, so that it can be put right."""
    listing.recruitment.study.lock()
    listing.refresh_from_db()
    if not can_discard(listing):
        raise Objection("Only a listing that was never published can be discarded.")
    note = "It was never published."
    ledger.remark(listing.recruitment.study, "discard", note, username, listing.recruitment)
    listing.claims.update(listing=None)
    listing.delete()


def carry_out(listing: Listing, market: Market) -> None:
    """Does what has been asked for, and otherwise takes the recruiter's word for how it stands."""
    row, wanted = Listing.objects.filter(pk=listing.pk), listing.wanted_availability
    as_asked = row.filter(wanted_availability=wanted, wanted_places=listing.wanted_places)
    try:
        if not listing.remote_id:
            if not wanted:
                return
            row.filter(remote_id="").update(remote_id=market.create(_offer(listing)))
            listing.refresh_from_db(fields=["remote_id"])
        availability = Availability(wanted) if wanted else None
        found = market.adjust(listing.remote_id, listing.wanted_places, availability)
    except Refused as error:
        if not wanted:
            raise
        with transaction.atomic():
            listing.recruitment.study.lock()
            # The next round reads how much of it was done.
            as_asked.update(wanted_availability="", wanted_places=0, notice=str(error))
            note = str(error).replace(listing.remote_id or "…", "…")
            ledger.remark(listing.recruitment.study, "refused", note, "", listing.recruitment)
    else:
        # A recruiter may have only one way to stop.
        stays_ended = (wanted or listing.availability) == Availability.ENDED
        is_paused = found.availability == Availability.PAUSED
        availability = Availability.ENDED if stays_ended and is_paused else found.availability
        with transaction.atomic():
            listing.recruitment.study.lock()
            row.update(availability=availability, places=found.places)
            as_asked.update(wanted_availability="", wanted_places=0)
            if (availability, found.places) != (listing.availability, listing.places):
                note = f"The recruiter has it {availability}, with {found.places} places."
                ledger.remark(listing.recruitment.study, "listed", note, "", listing.recruitment)
    listing.refresh_from_db()


def sync(listing: Listing, market: Market) -> None:
    columns = ("submission_id", "standing", "is_return_requested")
    known = set(listing.claims.values_list(*columns))
    unlinked = set(listing.claims.exclude(unlinked_hash="").values_list("unlinked_hash", flat=True))
    for each in market.submissions(listing.remote_id):
        is_known = (each.id, each.standing, each.is_return_requested) in known
        if not (is_known or listing.recruitment.hash_submission(each.id) in unlinked):
            with transaction.atomic():
                listing.recruitment.study.lock()
                claims.record_submission(listing, each)
    Listing.objects.filter(pk=listing.pk).update(synced_at=timezone.now())


@transaction.atomic
def pause_if_pointless(listing: Listing) -> None:
    """Nobody should be sent to a study that would turn them away, or could not pay them."""
    study = listing.recruitment.study
    study.lock()
    listing.refresh_from_db()
    if (listing.wanted_availability or listing.availability) != Availability.OPEN:
        return
    if study.state != Study.State.OPEN:
        reason = f"the study is {study.state}"
    elif places.wanted_count(study) == 0:
        reason = "the study has all the finishers it needs"
    elif not listing.is_sandbox and budget.position(study).free < 0:
        reason = "its open places could pass the budget"
    else:
        return
    listing.wanted_availability = Availability.PAUSED
    listing.notice = f"psychlab paused it, because {reason}."
    listing.save()
    ledger.remark(study, "set_paused", listing.notice, "", listing.recruitment)


def _check_ready(recruitment: Recruitment) -> None:
    study = recruitment.study
    if not settings.PUBLIC_URL.startswith("https://"):
        raise Objection("Set PSYCHLAB_URL to the https address at which people reach this site.")
    if not (study.base_pay_cents and recruitment.is_paid):
        raise Objection("Set the study's pay first. A published recruitment is always paid.")
    if study.state != Study.State.OPEN or not study.current_design().is_ready:
        raise Objection("Open the study first, or people would be turned away.")
    if study.follows_id and not _invited(recruitment):
        raise Objection(NOBODY_DUE)


def _invited(recruitment: Recruitment) -> list[str]:
    """This recruiter's ids for those whose time for the follow-up has come."""
    due = invitations.due(recruitment.study).filter(recruitment__recruiter=recruitment.recruiter)
    ids = due.filter(identity__person_id__gt="").values_list("identity__person_id", flat=True)
    return sorted(ids)


def _offer(listing: Listing) -> Offer:
    recruitment, study = listing.recruitment, listing.recruitment.study
    related = Q(study=study) | Q(study__in=study.sister_studies.all())
    others = Recruitment.objects.filter(related, recruiter=recruitment.recruiter)
    published = Listing.objects.filter(recruitment__in=others).exclude(availability="draft")
    people = RecruiterIdentity.objects.filter(
        participation__recruitment__in=others, is_sandbox=listing.is_sandbox
    )
    invited, settings_now = [], study.current_design().typed_settings()
    # An offer with no invitations would be open to everyone.
    if study.follows_id and not (invited := _invited(recruitment)):
        raise Refused(NOBODY_DUE)
    return Offer(
        key=f"psychlab-{listing.key}",
        title=listing.title,
        description=listing.description,
        url=settings.PUBLIC_URL + recruitment.link_for_recruiter,
        minutes=listing.minutes,
        reward_cents=listing.terms.base_cents,
        places=listing.wanted_places,
        allows_mobile=settings_now.allow_mobile,
        allows_phones=settings_now.min_window_width_px <= PHONE_WIDTH_PX,
        invited_people=invited,
        codes=recruitment.shared_codes(),
        earlier_listings=list(published.values_list("remote_id", flat=True)),
        earlier_people=list(people.exclude(person_id="").values_list("person_id", flat=True)),
    )
