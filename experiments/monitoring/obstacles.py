"""Explains why an open study is turning people away, and what the researcher can do."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from django.template.defaultfilters import pluralize

from experiments.models import Listing, Recruitment, Study
from experiments.models.usable import USABLE
from experiments.payments import affordability, budget, claims, supply
from experiments.recruiters.services import Availability
from experiments.studies import places


class Obstacle(NamedTuple):
    cause: str
    remedy: str
    url: str


def find(
    study: Study,
    recruitments: Sequence[Recruitment] | None = None,
    balance: budget.Balance | None = None,
) -> list[Obstacle]:
    """A list of many studies passes in their recruitments, and gets only what needs a remedy.

    A page that has worked out the balance passes it in, since that reads every payment.
    """
    if study.state != Study.State.OPEN:
        return []
    found: list[Obstacle] = []
    if recruitments is None:
        found += _donors(study)
        recruitments = list(study.recruitments.select_related("listing").order_by("pk"))
    get_balance = cache(lambda: balance or budget.balance(study))
    found += _budget(study, recruitments, get_balance)
    found += _growth(study, recruitments, get_balance)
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


def _budget(
    study: Study, recruitments: Sequence[Recruitment], get_balance: Callable[[], budget.Balance]
) -> Iterator[Obstacle]:
    if not study.terms.most_cents:
        return
    ways_in = [*recruitments, *([None] if study.is_plain_link_on or study.follows_id else [])]
    costs = {each: claims.cents_needed_to_enrol(study, each) for each in ways_in}
    if not (cents := max(costs.values(), default=0)):
        return
    if affordability.is_far_from_limit(study, cents):
        return
    balance = get_balance()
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


def _growth(
    study: Study, recruitments: Sequence[Recruitment], get_balance: Callable[[], budget.Balance]
) -> Iterator[Obstacle]:
    listings = [each.published for each in recruitments if each.published]
    for listing in listings:
        yield from _held_up(study, listing)
    growing = list(filter(supply.is_counted_on, listings))
    if not (growing and (wanted := places.wanted_count(study))):
        return
    balance = get_balance()
    if balance.free_cents < 0:
        cause = (
            f"The budget is {study.money(-balance.free_cents)} short of what is owed and what the "
            "agreed places could still cost, so the last of them may be held back."
        )
        yield Obstacle(cause, "Raise the budget", study.admin_url("pay"))
    elsewhere = study.live.filter(places.reserved()).exclude(claim__listing__in=growing)
    left = supply.places_left(study)
    others = [each for each in recruitments if not (each.published or each.is_example)]
    # The listings need not fill a study that has other ways in.
    is_shared = study.is_plain_link_on or any(not each.kind.can_publish for each in others)
    if (short := wanted - elsewhere.count() - left) > 0 and not (is_shared and left):
        yield _too_few_places(study, growing, short, max(balance.free_cents, 0))


def _too_few_places(study: Study, growing: list[Listing], short: int, free_cents: int) -> Obstacle:
    listing = max(growing, key=lambda each: each.total_places)
    cents, large = short * listing.terms.most_cents, listing.recruitment.kind.large_listing_places
    cause = (
        f"The study needs {short} more place{pluralize(short)} than you have agreed to, and will "
        f"stop short without {pluralize(short, 'it,them')}."
    )
    finishers = study.live.filter(USABLE, claim__listing__in=growing).values_list("pk", flat=True)
    filling = set(finishers) - places.surplus_ids(study)
    if lost := sum(map(supply.used_up, growing)) - len(filling):
        cause += f" People who hold a place but fill none in the study: {lost}."
    cause += (
        f" Adding {pluralize(short, 'it,them')} can cost {study.money(cents)}, and the budget has "
        f"{study.money(free_cents)} free."
    )
    if cents > free_cents:
        return Obstacle(cause, "Raise the budget, and then add places", study.admin_url("pay"))
    if listing.total_places < large <= listing.total_places + short:
        return Obstacle(cause, "Add another recruitment", study.admin_url("recruiting"))
    url = study.admin_url("top_up", listing.recruitment.name)
    return Obstacle(cause, "Add places", f"{url}?places={short}")


def _held_up(study: Study, listing: Listing) -> Iterator[Obstacle]:
    name, is_ours = listing.recruitment.name, listing.chosen_availability == Availability.OPEN
    url = study.admin_url("recruitment", name)
    is_paused_there = listing.state == Availability.PAUSED and not listing.may_reopen
    if not listing.grows:
        is_open = listing.availability == Availability.OPEN and not listing.is_sandbox
        if study.current_design().stage_sizes and is_open:
            cause = (
                f"“{name}” was published before the study became staged, so it offers all its "
                "places at once, and people beyond the current stage are turned away."
            )
            yield Obstacle(cause, "End it, and publish another recruitment", url)
    elif is_ours and listing.recruitment.failed_rounds >= supply.MAX_FAILED_ROUNDS:
        cause = f"Calls to the recruiter of “{name}” keep failing, which holds up its next places."
        yield Obstacle(cause, "See why", url)
    elif is_ours and is_paused_there and places.wanted_count(study):
        cause = f"“{name}” expired or was paused on the recruiter's site, and gets no places."
        yield Obstacle(cause, "Resume it", url)


def _has_place_again(recruitment: Recruitment) -> bool:
    listing = recruitment.published
    if not listing or listing.grows:
        return False
    if listing.availability != Availability.FULL or listing.wanted_availability:
        return False
    freed = listing.claims.filter(submission_status__in=recruitment.kind.freeing_statuses).count()
    return freed > 0 and listing.claims.count() - freed < listing.places
