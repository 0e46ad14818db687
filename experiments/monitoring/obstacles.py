"""Explains why an open study is turning people away, and what the researcher can do."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from experiments.models import Recruitment, Study
from experiments.payments import budget, claims
from experiments.payments.budget import RETURNED_OR_TIMED_OUT
from experiments.recruiters.services import Availability, SubmissionStatus
from experiments.studies import places


class Obstacle(NamedTuple):
    cause: str
    remedy: str
    url: str


def find(study: Study, recruitments: Sequence[Recruitment] | None = None) -> list[Obstacle]:
    """A list of many studies passes in their recruitments, and gets only what needs a remedy."""
    if study.state != Study.State.OPEN:
        return []
    found: list[Obstacle] = []
    if recruitments is None:
        found += _donors(study)
        recruitments = list(study.recruitments.select_related("listing").order_by("pk"))
    found += _budget(study, recruitments)
    if not (recruitments or study.is_plain_link_on or study.follows_id):
        cause = "Nobody can begin, because the plain link is off and there is no recruitment."
        found.append(Obstacle(cause, "Add a recruitment", study.admin_url("recruiting")))
    for each in recruitments:
        url = study.admin_url("recruitment", each.name)
        if each.arrival_fault:
            found.append(Obstacle(f"“{each}”: {each.arrival_fault}", "Open the recruitment", url))
        if _has_place_again(each):
            cause = f"“{each}” was full and is taking nobody, but a place may be free again."
            found.append(Obstacle(cause, "Resume it", url))
    return found


def _budget(study: Study, recruitments: Sequence[Recruitment]) -> Iterator[Obstacle]:
    if not study.terms.most_cents:
        return
    ways_in = [*recruitments, *([None] if study.is_plain_link_on or study.follows_id else [])]
    costs = {each: claims.cents_needed_to_enrol(study, each) for each in ways_in}
    if not (cents := max(costs.values(), default=0)):
        return
    balance = budget.balance(study)
    blocked = [
        f"“{each}”" if each else "the plain link"
        for each, cost in costs.items()
        if cost > max(balance.free_cents, 0)
    ]
    if not blocked:
        return
    wanted = places.wanted_count(study) - study.live.filter(places.reserved()).count()
    if wanted > 0:
        cause = (
            f"The budget is used up, so newcomers by {' or '.join(blocked)} are turned away. One "
            f"can cost {study.money(cents)}, and {study.money(max(balance.free_cents, 0))} of "
            f"{study.money(balance.budget_cents)} is free. Filling the study could take "
            f"{study.money(balance.committed_cents + wanted * cents)}."
        )
        yield Obstacle(cause, "Raise the budget", study.admin_url("pay"))


def _donors(study: Study) -> Iterator[Obstacle]:
    if study.follows_id:
        return
    if waiting := places.waiting_for_donors(study):
        cause = (
            f"The places that are left are in {', '.join(waiting)}. Each opens when someone "
            "finishes whose examples it can use, and until then newcomers find the study full."
        )
        yield Obstacle(cause, "See who is under way", study.admin_url("monitor"))


def _has_place_again(recruitment: Recruitment) -> bool:
    listing = recruitment.published
    if not listing or listing.availability != Availability.FULL or listing.wanted_availability:
        return False
    freed = listing.claims.filter(
        submission_status__in=[*RETURNED_OR_TIMED_OUT, SubmissionStatus.REJECTED]
    ).count()
    return freed > 0 and listing.claims.count() - freed < listing.places
