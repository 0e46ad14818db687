"""A budget covers what is spent, what is owed, and the most that open places could still cost."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from experiments.errors import ActionRefusedError
from experiments.models import Claim, Listing, Participation, Payment, Study
from experiments.recruiters.services import Action, SubmissionStatus

State = Payment.State
RETURNED_OR_TIMED_OUT = (SubmissionStatus.RETURNED, SubmissionStatus.TIMED_OUT)
TAKES_A_PLACE = (
    Q(purpose=Payment.Purpose.BASE, route__in=["", Action.APPROVE])
    & ~Q(state__in=Payment.DROPPED)
    & ~Q(claim__submission_status__in=RETURNED_OR_TIMED_OUT)
)


@dataclass(frozen=True)
class Balance:
    """All amounts include fees."""

    budget_cents: int
    spent_cents: int
    in_flight_cents: int
    owed_cents: int
    reserved_cents: int

    @property
    def confirmed_cents(self) -> int:
        return self.spent_cents + self.in_flight_cents

    @property
    def committed_cents(self) -> int:
        return self.confirmed_cents + self.owed_cents + self.reserved_cents

    @property
    def free_cents(self) -> int:
        return self.budget_cents - self.committed_cents


def balance(study: Study, *, is_released_only: bool = False) -> Balance:
    """A growing listing reserves all its agreed places, unless only released ones are asked for."""
    cents, places_taken = Counter[str](), Counter[int]()
    payments = Payment.objects.filter(claim__study=study).exclude(claim__listing__is_sandbox=True)
    alike = payments.values_list("claim__listing", "state")
    cost, taken = Sum(F("cents") + F("fee_cents")), Count("pk", filter=TAKES_A_PLACE)
    for listing_id, state, its_cents, count in alike.annotate(cost=cost, taken=taken):
        cents[state] += its_cents
        places_taken[listing_id] += count
    groups = {
        "spent_cents": [State.DONE],
        "in_flight_cents": Payment.IN_FLIGHT,
        "owed_cents": Payment.OWED,
    }
    sums = {name: sum(cents[state] for state in states) for name, states in groups.items()}
    working, reserved = Counter[int](), 0
    by_listing = _still_working(study).values_list("listing")
    for listing_id, count, most_cents in by_listing.annotate(Count("pk"), Sum("most_cents")):
        working[listing_id] = count
        reserved += most_cents if listing_id is None else 0
    for listing in Listing.objects.filter(recruitment__study=study, is_sandbox=False):
        places = listing.released_places if is_released_only else listing.total_places
        places -= places_taken[listing.pk]
        if not listing.can_take_people:
            places = min(places, working[listing.pk])
        reserved += max(places, 0) * listing.terms.most_cents
    return Balance(budget_cents=study.budget_cents, reserved_cents=reserved, **sums)


@contextlib.contextmanager
def enforce(study: Study) -> Iterator[None]:
    """Lock the study, and roll back the enclosed change if it would exceed the budget."""
    with transaction.atomic():
        study.lock()
        before = balance(study)
        yield
        after = balance(study)
        # If a change on the recruiter's site exceeded the budget, what is owed can still be paid.
        commits_too_much = after.free_cents < min(before.free_cents, 0)
        pays_too_much = after.confirmed_cents > max(after.budget_cents, before.confirmed_cents)
        if commits_too_much or pays_too_much:
            raise ActionRefusedError(
                f"That would exceed the budget of {study.money(after.budget_cents)}. With all "
                f"that is paid, owed and reserved, it needs {study.money(after.committed_cents)}."
            )


def _still_working(study: Study) -> QuerySet[Claim]:
    """Find the claims of people who can still finish, and who have no base payment yet.

    Filter on no indexed column of the claim. PostgreSQL has no statistics on a study that has just
    been launched, and would then compare every claim with every participant.
    """
    cutoff = timezone.now() - timedelta(minutes=study.longest_break_minutes)
    return Claim.objects.filter(
        ~Exists(Payment.objects.filter(claim=OuterRef("pk"), purpose=Payment.Purpose.BASE)),
        participation__study=study,
        participation__status=Participation.Status.IN_PROGRESS,
        participation__active_at__gt=cutoff,
    ).exclude(submission_status__in=RETURNED_OR_TIMED_OUT)
