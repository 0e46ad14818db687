"""Groups a study's claims for the Payments page, and works out hourly pay."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from django.db.models import Count, Exists, OuterRef, Prefetch, Q, QuerySet

from experiments.models import Claim, Participation, Payment, Study
from experiments.recruiters.services import SubmissionStatus

from . import decisions
from .budget import RETURNED_OR_TIMED_OUT

Purpose, State, Status = Payment.Purpose, Payment.State, Participation.Status
RUN_STATUSES = {
    Status.FINISHED: "Finished",
    Status.IN_PROGRESS: "Has not finished yet",
    Status.INCOMPLETE: "Reached the end, but some answers were lost",
    Status.SCREENED_OUT: "Did not pass the comprehension check",
    Status.TIMED_OUT: "Took too long a break",
    Status.WITHDRAWN: "Withdrew",
    Status.ERASED: "Was erased",
    "abandoned": "Left without finishing",
}
SUBMISSION_STATUSES = {
    "": "not yet submitted on the recruiter's site",
    SubmissionStatus.WORKING: "not yet submitted on the recruiter's site",
    SubmissionStatus.SUBMITTED: "submitted on the recruiter's site",
    SubmissionStatus.TIMED_OUT: "timed out on the recruiter's site",
    SubmissionStatus.OTHER: "in a state that only the recruiter's site can deal with",
}


@dataclass(frozen=True)
class Row:
    claim: Claim
    why: str
    payments: list[Payment]

    @property
    def cents(self) -> int:
        return sum(payment.cents for payment in self.payments)


@dataclass(frozen=True)
class HourlyRate:
    recruitment: str
    finishers: int
    median_minutes: float
    hourly_cents: int
    hourly_with_bonus_cents: int
    # Each finisher would need this much more to reach the recruiter's minimum hourly pay.
    shortfall_cents: int


def detailed_claims(study: Study) -> QuerySet[Claim]:
    people = study.claims.exclude(person_hash="").values("person_hash")
    repeaters = people.annotate(count=Count("pk")).filter(count__gt=1).values("person_hash")
    return (
        study.claims.select_related("participation__identity", "participation__ticket__station")
        .select_related("recruitment", "listing")
        .prefetch_related(Prefetch("payments", Payment.objects.order_by("pk")))
        .annotate(has_other_submission=Q(person_hash__in=repeaters))
    )


def by_section(study: Study) -> dict[str, list[Row]]:
    """Group the claims that have something unsettled. A claim can be in several sections."""
    payments = Payment.objects.filter(claim=OuterRef("pk"))
    unsettled = Exists(payments.filter(state__in=[*Payment.OWED, *Payment.IN_FLIGHT]))
    # People whose answers were lost are not at fault, and were told to claim their pay.
    lost_answers = Q(participation__status=Status.INCOMPLETE) & ~Exists(payments)
    is_rewarded = Q(most_cents__gt=0) | Q(recruitment__in=_credited(study))
    sections = defaultdict(list)
    wanted = (
        unsettled | lost_answers & is_rewarded | Q(submission_status=SubmissionStatus.SUBMITTED)
    )
    for claim in detailed_claims(study).filter(wanted).order_by("pk"):
        grouped = defaultdict(list)
        for payment in claim.payments.all():
            if section := _section(claim, payment):
                grouped[section].append(payment)
        for section, its_payments in (grouped or {"doubtful": []}).items():
            sections[section].append(Row(claim, explain(claim), its_payments))
    return sections


def explain(claim: Claim) -> str:
    person = claim.participation
    parts = [
        RUN_STATUSES[person.current_status] if person else "No participant matches this submission"
    ]
    if person and person.had_finished:
        parts.append("had finished")
    if claim.listing_id:
        parts.append(SUBMISSION_STATUSES.get(claim.submission_status, claim.submission_status))
    if claim.is_return_requested and claim.submission_status == SubmissionStatus.SUBMITTED:
        parts.append("asked to return it")
    if claim.submission_status == SubmissionStatus.SUBMITTED and any(
        each.purpose == Purpose.BASE and each.state == State.DONE for each in claim.payments.all()
    ):
        parts.append("paid another way, and the recruiter will pay again unless it is returned")
    if getattr(claim, "has_other_submission", False):
        parts.append("this person has another submission")
    if person and person.exclusion_reason:
        parts.append("excluded, which does not cancel pay")
    if claim.is_sandbox:
        parts.append("sandbox money")
    elif person and person.mode != Participation.Mode.LIVE:
        parts.append("a preview from the recruiter's sandbox, which need not be paid")
    return "; ".join(parts) + "."


def rates(study: Study) -> list[HourlyRate]:
    """Use the recruiter's duration where there is one, or else the time from consent to the end."""
    paid = study.claims.filter(participation__status=Status.FINISHED, most_cents__gt=0)
    further: dict[str, dict[int, int]] = {Purpose.BONUS: {}, Purpose.EXTRA: {}}
    counted = Payment.objects.filter(claim__study=study, purpose__in=further)
    for claim_id, purpose, cents in counted.exclude(state__in=Payment.DROPPED).values_list(
        "claim", "purpose", "cents"
    ):
        further[purpose][claim_id] = further[purpose].get(claim_id, 0) + cents
    groups = defaultdict(list)
    times = ("duration_s", "participation__started_at", "participation__finished_at")
    for pk, recruitment_id, terms, duration_s, start, end in paid.values_list(
        "pk", "recruitment", "stored_terms", *times
    ):
        sure_cents = terms["base_cents"] + further[Purpose.EXTRA].get(pk, 0)
        taken_s = duration_s or (end - start).total_seconds()
        groups[recruitment_id].append(
            (taken_s, sure_cents, sure_cents + further[Purpose.BONUS].get(pk, 0))
        )
    recruitments, found = study.recruitments.in_bulk(), []
    for recruitment_id, people in groups.items():
        taken_s, sure_cents, all_cents = map(median, zip(*people, strict=True))
        recruitment, hours = recruitments.get(recruitment_id), max(taken_s, 1) / 3600
        minima = recruitment.kind.min_hourly_cents if recruitment else {}
        least_cents = minima.get(study.currency, 0) * hours
        found.append(
            HourlyRate(
                recruitment.name if recruitment else "",
                len(people),
                60 * hours,
                int(sure_cents / hours),
                int(all_cents / hours),
                max(-int((sure_cents - least_cents) // 1), 0),
            )
        )
    return found


def _credited(study: Study) -> list[int]:
    return [each.pk for each in study.recruitments.all() if each.kind.credit_client]


def _section(claim: Claim, payment: Payment) -> str:
    if payment.state == State.HELD:
        return "held"
    if payment.state in Payment.IN_FLIGHT:
        return "sending"
    if payment.state not in Payment.OWED:
        return ""
    if payment.state == State.FAILED:
        return "refused"
    route = decisions.route_for(payment)
    if route == Payment.BY_HAND:
        return "by_hand"
    if not route:
        return "waiting"
    is_in_order = claim.has_finished and claim.submission_status not in RETURNED_OR_TIMED_OUT
    was_questioned = (
        claim.is_return_requested and claim.submission_status == SubmissionStatus.SUBMITTED
    )
    if payment.purpose in (Purpose.EXTRA, Purpose.CREDIT) or (is_in_order and not was_questioned):
        return "owed"
    return "doubtful"
