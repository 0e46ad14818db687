"""These sentences say whether order has any effect on a source's final accuracy."""

from analysis.stats.formatting import listing, number, p_phrase, span
from core.words import counted

from . import profiles
from .findings import Findings
from .sources import Source
from .verdicts import AGREE


def in_brief(findings: Findings, people: Source) -> str:
    """This follows a sentence that has named the people."""
    profile, estimates = findings.profiles[people], findings.orders.get(people)
    if profile.p_corrected is None:
        return "With so few of them, whether order has any effect cannot be tested."
    if not profile.order_matters:
        if any(each.said == AGREE for each in findings.verdicts_of(people, "learner", "designer")):
            return "Their data alone show no clear effect of order, so this is worth repeating."
        return "No effect of order on their final accuracy was found."
    if not estimates:
        return "Order affected their final accuracy."
    best = estimates.fit.curricula[estimates.best_first[0]]
    return f"Order affected their final accuracy, and the likeliest best order is {best}."


def of_people(findings: Findings, people: Source, who: str) -> str:
    profile, (runs, orders) = findings.profiles[people], profiles.count_tested(people)
    sample = f"{counted(runs, 'participant')} on {counted(orders, 'order')}"
    if people.search and profile.p_corrected is not None:
        so_far = "" if people.search.winner else " so far"
        power = " That test has little power, since a search gives most orders few people."
        return (
            f"In the search{so_far}, {'an' if profile.order_matters else 'no'} overall effect of "
            f"order on the final accuracy of {who} was found ({sample}, "
            f"{p_phrase(profile.p_corrected)}).{power * (not profile.order_matters)}"
        )
    if profile.components is None or people.search:
        return f"With {sample}, whether order has any effect on {who} cannot be tested."
    test = f"({sample}, {p_phrase(profile.p_corrected)})"
    if profile.order_matters:
        return (
            f"Order affected the final accuracy of {who} {test}: orders differ with a standard "
            f"deviation of about {number(100 * profile.components.between_sd, 1)} points."
        )
    most = 100 * profile.components.between_sd_interval[1]
    room = f", though a standard deviation of up to {number(most, 1)} points fits" * (most >= 0.05)
    return f"No effect of order on the final accuracy of {who} was found {test}{room}."


def of_learners(findings: Findings) -> list[str]:
    """Give the size of the effect, since many seeds can show one that is too small to matter."""
    learners = {
        each.name: findings.profiles[each] for each in findings.source_set.by_kind("learner")
    }
    tested = {name: each for name, each in learners.items() if each.p_corrected is not None}
    sds = {
        name: 100 * each.components.between_sd
        for name, each in tested.items()
        if each.order_matters and each.components
    }
    rest = listing([name for name in tested if name not in sds])
    if not sds:
        return [f"No effect of order on final accuracy was found for {rest}."] * bool(rest)
    low, high = min(sds.values()), max(sds.values())
    size = number(low, 1) if number(low, 1) == number(high, 1) else span(low, high, 1)
    others = f", and no effect was found for {rest}" * bool(rest)
    return [
        f"Order moves the final accuracy of {listing(list(sds))} by {size} points (a standard "
        f"deviation){others}."
    ]
