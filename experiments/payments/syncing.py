"""Applies a researcher's request to a listing, and reads back the recruiter's records."""

import dataclasses
from collections.abc import Iterator

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from experiments.models import Listing, RecruiterIdentity, Recruitment, Study
from experiments.recruiters.pay import Terms
from experiments.recruiters.services import (
    Availability,
    NewListing,
    RecruiterClient,
    RecruiterRefusedError,
    RemoteListing,
    Submission,
)
from experiments.studies import places

from . import budget, claims, ledger, listings

PHONE_WIDTH_PX = 400
LINK_CHANGED = (
    "Its link or its completion codes have been changed on the recruiter's site, so people may "
    "not get in or get back. Set them to those below."
)


def apply_request(listing: Listing, client: RecruiterClient) -> RemoteListing | None:
    """Apply any pending request, and store and return the state that the recruiter reports."""
    row, wanted = Listing.objects.filter(pk=listing.pk), listing.wanted_availability
    as_asked = row.filter(wanted_availability=wanted, wanted_places=listing.wanted_places)
    try:
        if not listing.remote_id:
            if not wanted:
                return None
            row.filter(remote_id="").update(remote_id=client.create(_new_listing(listing)))
            listing.refresh_from_db(fields=["remote_id"])
        if listing.availability == Availability.DRAFT and listing.recruitment.kind.has_drafts:
            found = client.adjust(listing.remote_id, 0, None)
            may_publish = _sync_draft(listing, found)
            if may_publish and wanted:
                # The researcher may have edited the draft's places, so we leave them alone.
                place_count = 0 if listing.is_left_as_draft else listing.wanted_places
                found = client.adjust(listing.remote_id, place_count, Availability(wanted))
        else:
            # Places without an availability are from a release that was cut short.
            place_count = listing.wanted_places if wanted else 0
            availability = Availability(wanted) if wanted else None
            found = client.adjust(listing.remote_id, place_count, availability)
    except RecruiterRefusedError as error:
        if not wanted:
            raise
        with transaction.atomic():
            listing.recruitment.study.lock()
            # The next round reads what was done. A listing that was never created keeps its size.
            place_count = 0 if listing.remote_id else listing.wanted_places
            as_asked.update(wanted_availability="", wanted_places=place_count, notice=str(error))
            _record_event(listing, "refused", str(error).replace(listing.remote_id or "…", "…"))
        listing.refresh_from_db()
        return None
    meant = wanted or listing.chosen_availability or listing.availability
    availability = _interpret(found.availability, meant)
    with transaction.atomic():
        store_report(listing, availability, found.places)
        # We know no transition from an unrecognised state, so the request waits.
        if availability != Availability.UNKNOWN:
            as_asked.update(wanted_availability="", wanted_places=0)
    listing.refresh_from_db()
    return found


@transaction.atomic
def store_report(listing: Listing, availability: Availability, place_count: int) -> None:
    listing.recruitment.study.lock()
    row = Listing.objects.filter(pk=listing.pk)
    row.update(availability=availability, places=place_count)
    # Leave to reopen lapses once it is used, or if the listing may since have been stopped.
    could_be_stopped = listing.availability in (Availability.OPEN, Availability.PAUSED)
    has_stopped = could_be_stopped and availability in (Availability.FULL, Availability.ENDED)
    if availability == Availability.OPEN or has_stopped:
        row.filter(wanted_availability="").update(may_reopen=False)
    if (availability, place_count) != (listing.availability, listing.places):
        note = f"The recruiter has it {availability}, with {place_count} places."
        _record_event(listing, "listed", note)


def _interpret(found: Availability, meant: str) -> Availability:
    """MTurk shows a listing that we have ended as paused, and Prolific shows it as full."""
    is_stopped = found in (Availability.PAUSED, Availability.FULL)
    return Availability.ENDED if is_stopped and meant == Availability.ENDED else found


@transaction.atomic
def _sync_draft(listing: Listing, found: RemoteListing) -> bool:
    """Adopt the draft's pay and cost. Return False if the researcher must first confirm them."""
    study = listing.recruitment.study
    study.lock()
    terms = _remote_terms(found, listing.terms)
    notices: list[str] = []
    if terms != listing.terms:
        claims.change_terms(listing, terms)
        pay, fee = study.money(terms.base_cents), study.money(terms.base_fee_cents())
        _record_event(
            listing, "repriced", f"The recruiter has the pay as {pay}, with a fee of {fee}."
        )
    seen_places = max(listing.places or listing.wanted_places, listing.agreed_places)
    agreed_cents = seen_places * listing.terms.most_cents
    if listing.grows:
        notices += _limit_growth(listing, found, terms)
    if (most_cents := found.places * terms.most_cents) > agreed_cents:
        notices.append(
            f"As it stands on the recruiter's site it can cost {study.money(most_cents)}, and not "
            f"the {study.money(agreed_cents)} that you last saw here."
        )
    if listing.is_left_as_draft and _is_link_changed(found, listing.recruitment):
        notices.append(LINK_CHANGED)
    is_held = bool(notices) and found.availability == Availability.DRAFT
    row = Listing.objects.filter(pk=listing.pk)
    if is_held:
        row.update(may_reopen=False)
    row.update(
        title=found.title[:128] or listing.title,
        minutes=found.minutes or listing.minutes,
        places=found.places,
        stored_terms=dataclasses.asdict(terms),
        is_left_as_draft=listing.is_left_as_draft or is_held,
        notice=" ".join(notices) or listing.notice.removesuffix(LINK_CHANGED),
    )
    return not is_held


def _limit_growth(listing: Listing, found: RemoteListing, terms: Terms) -> Iterator[str]:
    """A dearer place leaves the agreed cost as it was, and so buys fewer places."""
    agreed_cents = listing.agreed_places * listing.terms.most_cents
    if (count := max(agreed_cents // terms.most_cents, 1)) < listing.agreed_places:
        Listing.objects.filter(pk=listing.pk).update(agreed_places=count)
        yield (
            "A place costs more on the recruiter's site than you last saw here. The "
            f"{listing.recruitment.study.money(agreed_cents)} that you agreed to now covers "
            f"{count} places, and not {listing.agreed_places}."
        )
    if 0 < listing.places < found.places:
        yield (
            f"Its places were raised to {found.places} on the recruiter's site. They are all "
            "offered at once, and the study turns away anyone for whom it has no room yet."
        )


def _remote_terms(found: RemoteListing, agreed: Terms) -> Terms:
    terms = dataclasses.replace(agreed, base_cents=found.reward_cents or agreed.base_cents)
    if not found.cost_cents:
        return terms
    rate = max(found.cost_cents / (terms.base_cents * found.places) - 1, 0)
    own = dataclasses.replace(terms, base_fee_rate=rate, bonus_fee_rate=rate)
    # The recruiter's rounding of the total can move the fee on a place by a cent.
    return own if abs(own.base_fee_cents() - terms.base_fee_cents()) > 1 else terms


def _is_link_changed(found: RemoteListing, recruitment: Recruitment) -> bool:
    has_our_link = found.url.startswith(settings.PUBLIC_URL + recruitment.link)
    return not (has_our_link and {*recruitment.shared_codes().values()} <= {*found.codes})


def _record_event(listing: Listing, event: str, note: str) -> None:
    ledger.record_event(listing.recruitment.study, event, note, "", listing.recruitment)


def sync_submissions(listing: Listing, client: RecruiterClient) -> list[Submission]:
    columns = ("submission_id", "submission_status", "is_return_requested")
    known = set(listing.claims.values_list(*columns))
    unlinked = set(listing.claims.exclude(unlinked_hash="").values_list("unlinked_hash", flat=True))
    submissions = []
    for each in client.submissions(listing.remote_id):
        submissions.append(each)
        is_known = (each.id, each.status, each.is_return_requested) in known
        if not (is_known or listing.recruitment.hash_submission(each.id) in unlinked):
            with transaction.atomic():
                listing.recruitment.study.lock()
                claims.record_submission(listing, each)
    Listing.objects.filter(pk=listing.pk).update(synced_at=timezone.now())
    return submissions


@transaction.atomic
def pause_if_needed(listing: Listing) -> None:
    """Nobody should be sent to a study that would turn them away, or could not pay them."""
    study = listing.recruitment.study
    study.lock()
    listing.refresh_from_db()
    is_open = (listing.wanted_availability or listing.availability) == Availability.OPEN
    is_between_stages = listing.is_waiting and listing.availability != Availability.DRAFT
    if study.state != Study.State.OPEN and (is_open or is_between_stages):
        reason = f"the study is {study.state}"
    elif not is_open:
        return
    elif listing.grows:
        # Such a listing is paused for lack of room or money only until there is some again.
        if listing.chosen_availability == Availability.OPEN:
            return
        reason = f"it opened again although it was {listing.chosen_availability} here"
    elif places.wanted_count(study) == 0:
        reason = "the study has all the finishers it needs"
    elif not listing.is_sandbox and budget.balance(study).free_cents < 0:
        reason = "its open places could exceed the budget"
    else:
        return
    if listing.grows:
        listings.choose(listing, Availability.PAUSED)
    listing.wanted_availability = Availability.PAUSED
    listing.notice = f"psychlab paused this listing because {reason}."
    listing.save()
    _record_event(listing, "set_paused", listing.notice)


def _new_listing(listing: Listing) -> NewListing:
    recruitment, study = listing.recruitment, listing.recruitment.study
    related = Q(study=study) | Q(study__in=study.sister_studies.all())
    others = Recruitment.objects.filter(related, recruiter=recruitment.recruiter)
    published = Listing.objects.filter(recruitment__in=others).exclude(availability="draft")
    people = RecruiterIdentity.objects.filter(
        participation__recruitment__in=others, is_sandbox=listing.is_sandbox
    )
    invited, design_settings = [], study.current_design().typed_settings()
    # A listing with no invitations would be open to everyone.
    if study.follows_id and not (invited := listings.invited_ids(recruitment)):
        raise RecruiterRefusedError(listings.NOBODY_DUE)
    return NewListing(
        key=f"psychlab-{listing.key}",
        title=listing.title,
        description=listing.description,
        url=settings.PUBLIC_URL + recruitment.link_for_recruiter,
        minutes=listing.minutes,
        reward_cents=listing.terms.base_cents,
        places=listing.wanted_places,
        allows_mobile=design_settings.allow_mobile,
        allows_phones=design_settings.min_window_width_px <= PHONE_WIDTH_PX,
        invited_people=invited,
        codes=recruitment.shared_codes(),
        earlier_listings=list(published.values_list("remote_id", flat=True)),
        earlier_people=list(people.exclude(person_id="").values_list("person_id", flat=True)),
    )
