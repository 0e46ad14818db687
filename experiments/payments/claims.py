"""Works out what each person is owed, from their run and the recruiter's records.

The caller of any function that writes must hold the study's lock.
"""

import dataclasses

from django.db.models import Count, Q

from experiments.models import Claim, Listing, Participation, Payment, Recruitment, Study
from experiments.paradigms.common import markup
from experiments.privacy.id_hashes import hash_person
from experiments.recruiters.pay import Terms
from experiments.recruiters.services import Action, Availability, Submission, SubmissionStatus
from experiments.studies import places

from . import ledger, scheduling
from .budget import RETURNED_OR_TIMED_OUT

Purpose, State = Payment.Purpose, Payment.State
WAS_SUBMITTED = (SubmissionStatus.SUBMITTED, SubmissionStatus.APPROVED, SubmissionStatus.REJECTED)


def terms_for(study: Study, recruitment: Recruitment | None) -> Terms:
    if recruitment is None:
        return study.terms
    if listing := recruitment.published:
        return listing.terms
    return study.terms if recruitment.is_paid and not recruitment.kind.credit_client else Terms()


def cents_needed_to_enrol(study: Study, recruitment: Recruitment | None) -> int:
    """Say what the budget must have free for one more person. A listing has reserved its own."""
    return 0 if recruitment and recruitment.published else terms_for(study, recruitment).most_cents


def create_for(participation: Participation) -> Claim:
    """Give a new participant a claim, which fixes their pay."""
    study, recruitment = participation.study, participation.recruitment
    identity = getattr(participation, "identity", None)
    if identity:
        # They may have submitted on the recruiter's site before they began here.
        same = {"person_hash": identity.person_hash, "submission_id": identity.submission_id}
        if claim := study.claims.filter(participation=None, **same).first():
            claim.participation = participation
            claim.save()
            return claim
    terms, listing = terms_for(study, recruitment), recruitment.published if recruitment else None
    if listing and listing.availability == Availability.DRAFT and listing.is_left_as_draft:
        scheduling.schedule(listing.recruitment)
    _wake_listings_if_full(study)
    return study.claims.create(
        participation=participation,
        recruitment=recruitment,
        listing=listing,
        person_hash=identity.person_hash if identity else "",
        stored_terms=dataclasses.asdict(terms),
        most_cents=terms.most_cents,
    )


def _wake_listings_if_full(study: Study) -> None:
    """A growing listing must stop at once when the last free place goes, whoever took it."""
    growing = study.recruitments.filter(listing__agreed_places__gt=0)
    taking_people = list(growing.filter(listing__availability=Availability.OPEN))
    if taking_people and not places.free_now(study):
        for recruitment in taking_people:
            scheduling.schedule(recruitment)


def record_finish(claim: Claim) -> None:
    assert claim.participation
    if claim.recruitment and claim.recruitment.kind.credit_client:
        if not claim.payments.filter(purpose=Purpose.CREDIT).exists():
            ledger.add(claim, Purpose.CREDIT, state=State.CONFIRMED, route=Action.CREDIT)
            scheduling.schedule(claim.recruitment)
        return
    owe_base(claim)
    # Flagged trials count too: bad timing is not the participant's fault.
    scored = claim.participation.trials.filter(kind__in=claim.study.paradigm.scored_kinds)
    count = scored.aggregate(trials=Count("pk"), right=Count("pk", filter=Q(correct=True)))
    if cents := claim.terms.bonus_cents(count["right"], count["trials"]):
        reason = markup.fill(claim.participation.design.typed_texts().bonus_message, count)
        fee_cents = claim.terms.bonus_fee_cents(cents)
        ledger.add(claim, Purpose.BONUS, cents=cents, fee_cents=fee_cents, reason=reason)
    _apply_submission_status(claim)


def owe_base(claim: Claim, username: str = "") -> None:
    terms = claim.terms
    if terms.base_cents and not claim.payments.filter(purpose=Purpose.BASE).exists():
        amounts = {"cents": terms.base_cents, "fee_cents": terms.base_fee_cents()}
        ledger.add(claim, Purpose.BASE, username, **amounts)


def record_submission(listing: Listing, submission: Submission) -> None:
    unlinked_hash = listing.recruitment.hash_submission(submission.id)
    if listing.claims.filter(unlinked_hash=unlinked_hash).exists():
        return
    claim = listing.claims.filter(submission_id=submission.id).first()
    claim = claim or _match(listing, submission)
    # Approval is final, so a different status can only come from an earlier reading.
    if claim is None or claim.submission_status == SubmissionStatus.APPROVED:
        return
    claim.submission_status, claim.duration_s = submission.status, submission.duration_s
    claim.is_return_requested = submission.is_return_requested
    claim.save()
    if claim.participation_id:
        has_left = claim.submission_status in (*RETURNED_OR_TIMED_OUT, SubmissionStatus.REJECTED)
        Participation.objects.filter(pk=claim.participation_id).update(left_recruiter=has_left)
    _apply_submission_status(claim)


def change_terms(listing: Listing, terms: Terms) -> None:
    """Reprice those who arrived before we learnt that the draft was edited and published."""
    listing.claims.update(stored_terms=dataclasses.asdict(terms), most_cents=terms.most_cents)
    for claim in listing.claims.all():
        _reprice(claim, "The listing's pay was changed on the recruiter's site.")


def _match(listing: Listing, submission: Submission) -> Claim | None:
    """Find or make a submission's claim. Both ids must match, since a link can forge either."""
    recruitment, study = listing.recruitment, listing.recruitment.study
    claim = study.claims.filter(
        participation__identity__submission_id=submission.id,
        participation__identity__person_id=submission.person_id,
        recruitment__recruiter=recruitment.recruiter,
    ).first()
    if claim is None or not _can_move_to(claim, listing):
        if submission.status not in WAS_SUBMITTED:
            return None
        claim = Claim(study=study)
        claim.person_hash = hash_person(recruitment.recruiter, submission.person_id)
    claim.submission_id = submission.id
    if claim.listing_id != listing.pk:
        claim.listing, claim.recruitment = listing, recruitment
        claim.stored_terms, claim.most_cents = listing.stored_terms, listing.terms.most_cents
        claim.save()
        _reprice(claim, f"Moved to the recruitment {recruitment}.")
    return claim


def _can_move_to(claim: Claim, listing: Listing) -> bool:
    if claim.listing_id == listing.pk and not claim.submission_id:
        return True
    has_moved_money = claim.payments.filter(state__in=[*Payment.IN_FLIGHT, State.DONE]).exists()
    return claim.submission_status not in WAS_SUBMITTED and not has_moved_money


def _reprice(claim: Claim, note: str) -> None:
    """An approval pays its own listing's reward, whichever link the person first came by."""
    terms = claim.terms
    for payment in claim.payments.exclude(state__in=[*Payment.IN_FLIGHT, State.DONE]):
        amounts = {"fee_cents": terms.bonus_fee_cents(payment.cents)}
        if payment.purpose == Purpose.BASE:
            amounts = {"cents": terms.base_cents, "fee_cents": terms.base_fee_cents()}
        ledger.change_state(payment, payment.state, note, "", **amounts)


def _apply_submission_status(claim: Claim) -> None:
    # The recruiter approves every submission in the end, unless someone rejects or returns it.
    is_payable = claim.submission_status in (SubmissionStatus.SUBMITTED, SubmissionStatus.APPROVED)
    if is_payable:
        owe_base(claim)
    has_lapsed = claim.submission_status == SubmissionStatus.REJECTED or (
        claim.submission_status in RETURNED_OR_TIMED_OUT and not claim.has_finished
    )
    for payment in claim.payments.filter(purpose__in=[Purpose.BASE, Purpose.BONUS]):
        is_base = payment.purpose == Purpose.BASE
        if is_base and claim.submission_status == SubmissionStatus.APPROVED:
            _record_approval(claim, payment)
        elif has_lapsed and payment.state in Payment.OWED:
            status = claim.submission_status.replace("_", " ")
            ledger.change_state(
                payment, State.LAPSED, f"The recruiter has the submission as {status}."
            )
        elif (payment.state == State.LAPSED and (is_payable or not has_lapsed)) or (
            payment.state == State.WAIVED and is_base and is_payable
        ):
            ledger.change_state(
                payment, State.DUE, "The recruiter's record of the submission changed."
            )


def _record_approval(claim: Claim, base: Payment) -> None:
    amounts = {"cents": base.cents, "fee_cents": claim.terms.base_fee_cents()}
    outcome = {"route": Action.APPROVE, **amounts}
    if base.route != Action.APPROVE and base.state in (State.SENT, State.HELD, State.DONE):
        if not claim.payments.filter(occasion="approved").exists():
            reason = "Approved on the recruiter's site, after the base pay was sent another way."
            fields = {"occasion": "approved", "state": State.DONE, "reason": reason}
            ledger.add(claim, Purpose.EXTRA, "", **fields, **outcome)
    elif base.state != State.DONE:
        note = "" if base.tries else "Approved on the recruiter's site, or by its deadline."
        ledger.change_state(base, State.DONE, note, "", **outcome)
