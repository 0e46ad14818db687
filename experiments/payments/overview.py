"""Groups a study's claims for the Payments page, and works out hourly pay."""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from django.db.models import (
    Aggregate,
    Count,
    Exists,
    F,
    IntegerField,
    OuterRef,
    Prefetch,
    Q,
    QuerySet,
    Sum,
    TextField,
)
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from experiments.models import Claim, Participation, Payment, Study
from experiments.recruiters.services import SubmissionStatus

from . import decisions
from .budget import RETURNED_OR_TIMED_OUT

Purpose, State, Status = Payment.Purpose, Payment.State, Participation.Status
# A payment's section depends on these alone. They are the arguments of `_section_given`.
DECIDING_FACTS: tuple[Any, ...] = (
    *("purpose", "state", "tries", "claim__listing", "claim__submission_status"),
    *("claim__is_return_requested", ~Q(claim__unlinked_hash="")),
    *("claim__participation__status", "claim__participation__had_finished"),
)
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


class JoinedIds(Aggregate):
    """Thousands of ids arrive far sooner as one text than as rows."""

    template = "%(function)s(CAST(%(expressions)s AS TEXT), ' ')"
    function, output_field = "STRING_AGG", TextField()

    def as_sqlite(self, *arguments: Any, **options: Any) -> Any:
        return self.as_sql(*arguments, **options, function="GROUP_CONCAT")


@dataclass(frozen=True)
class Section:
    claim_ids: list[int]
    cents: int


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


def by_section(study: Study) -> dict[str, Section]:
    """Group the claims that have something unsettled. A claim can be in several sections."""
    claim_ids: dict[str, set[int]] = defaultdict(set)
    cents: Counter[str] = Counter()
    alike = _unsettled(study).values_list(*DECIDING_FACTS)
    for *facts, ids, its_cents in alike.annotate(ids=JoinedIds("claim"), total=Sum("cents")):
        name = _section_given(*facts)
        claim_ids[name].update(map(int, ids.split()))
        cents[name] += its_cents

    # People whose answers were lost are not at fault, and were told to claim their pay.
    lost_answers = study.claims.filter(
        Q(most_cents__gt=0) | Q(recruitment__in=_credited(study)),
        ~Exists(Payment.objects.filter(claim=OuterRef("pk"))),
        participation__status=Status.INCOMPLETE,
    )
    submitted = study.claims.filter(submission_status=SubmissionStatus.SUBMITTED)
    others = {pk for each in (lost_answers, submitted) for pk in each.values_list("pk", flat=True)}
    if undecided := others.difference(*claim_ids.values()):
        claim_ids["doubtful"] |= undecided
    return {name: Section(sorted(ids), cents[name]) for name, ids in claim_ids.items()}


def rows(study: Study, claim_ids: Mapping[str, Sequence[int]]) -> dict[str, list[Row]]:
    """Read the details of some claims of each section."""
    claims = detailed_claims(study).in_bulk([pk for ids in claim_ids.values() for pk in ids])

    def row(claim: Claim, name: str) -> Row:
        payments = [each for each in claim.payments.all() if _section(each) == name]
        return Row(claim, explain(claim), payments)

    return {name: [row(claims[pk], name) for pk in ids] for name, ids in claim_ids.items()}


def cents_by_payment(study: Study, section: str, claim_ids: Sequence[int]) -> dict[int, int]:
    """Read only the amounts of the payments that some claims have in a section."""
    found = (
        _unsettled(study).filter(claim__in=claim_ids).values_list("pk", "cents", *DECIDING_FACTS)
    )
    return {pk: cents for pk, cents, *facts in found if _section_given(*facts) == section}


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
    extras, bonuses = dict[int, int](), dict[int, int]()
    further = {Purpose.EXTRA.value: extras, Purpose.BONUS.value: bonuses}
    counted = Payment.objects.filter(claim__study=study, purpose__in=further)
    alike = counted.exclude(state__in=Payment.DROPPED).values_list("purpose", "cents")
    for purpose, cents, ids in alike.annotate(ids=JoinedIds("claim")):
        for pk in map(int, ids.split()):
            further[purpose][pk] = further[purpose].get(pk, 0) + cents
    groups = defaultdict(list)
    base = Cast(KT("stored_terms__base_cents"), IntegerField())
    elapsed = F("participation__finished_at") - F("participation__started_at")
    for pk, recruitment_id, base_cents, duration_s, own_duration in paid.values_list(
        "pk", "recruitment", base, "duration_s", elapsed
    ):
        sure_cents = base_cents + extras.get(pk, 0)
        taken_s = duration_s or own_duration.total_seconds()
        groups[recruitment_id].append((taken_s, sure_cents, sure_cents + bonuses.get(pk, 0)))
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


def _unsettled(study: Study) -> QuerySet[Payment]:
    return Payment.objects.filter(claim__study=study, state__in=[*Payment.OWED, *Payment.IN_FLIGHT])


def _credited(study: Study) -> list[int]:
    return [each.pk for each in study.recruitments.all() if each.kind.credit_client]


@functools.lru_cache(1000)
def _section_given(
    purpose: str,
    state: str,
    tries: int,
    listing_id: int | None,
    submission_status: str,
    is_return_requested: bool,
    is_unlinked: bool,
    run_status: str | None,
    had_finished: bool | None,
) -> str:
    """Thousands of payments have the same few facts, so the rule is applied to a stand-in."""
    claim = Claim(
        listing_id=listing_id,
        submission_status=submission_status,
        is_return_requested=is_return_requested,
        unlinked_hash="unlinked" if is_unlinked else "",
    )
    if run_status:
        claim.participation = Participation(status=run_status, had_finished=bool(had_finished))
    return _section(Payment(claim=claim, purpose=purpose, state=state, tries=tries))


def _section(payment: Payment) -> str:
    claim = payment.claim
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
