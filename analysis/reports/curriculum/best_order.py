"""These sentences say which order is best for a group of people, and how sure that is."""

from collections.abc import Iterator

from analysis.stats.formatting import number, p_phrase, span
from core.words import counted
from experiments.paradigms.curriculum.search.model import Trust

from . import orders
from .confirmations import Confirmation, count_usable
from .findings import Findings
from .inputs import SEARCH_SCORES
from .searches import CONFIRMATION
from .sources import Source

SIMULATED = "Simulated participants only, so this is no advice for people."


def of_search(findings: Findings, people: Source, who: str) -> list[str]:
    """The first of these is a staged study's headline."""
    result = findings.confirmations[people]
    if result.status == "searching":
        sentences = _searching(people, result)
    elif result.status == "complete":
        sentences = _complete(people, result)
    else:
        sentences = _part_filled(people, result)
    if people.is_simulated:
        sentences[0] = f"{SIMULATED} {sentences[0]}"
    if len(findings.source_set.by_kind("people")) > 1:
        sentences[0] = f"For {who}: {sentences[0]}"
    return sentences


def of_model(findings: Findings, people: Source, who: str) -> list[str]:
    """Name the likely best order of a study that has no confirmation."""
    if not (estimates := findings.orders.get(people)):
        return []
    fit, best = estimates.fit, int(estimates.best_first[0])
    chance = float(estimates.chances_of_best[best])
    return [
        f"The likely best order for {who} is {fit.curricula[best]}, at "
        f"{_gain(fit.effects[best], *estimates.interval(best))} the average order in "
        f"{SEARCH_SCORES[people.search_score]}.",
        f"Its chance of being the best of the {len(fit.curricula):,} is "
        f"{'only ' * (chance < 0.5)}{percent(chance)}, and to confirm it takes fresh people, "
        "randomised between it and a control.",
    ]


def of_rankings(findings: Findings, people: Source) -> Iterator[str]:
    """Say how far the people bore out each ranking that the study gave the model."""
    estimates = findings.orders.get(people)
    for machine, trust in estimates.fit.trust.items() if estimates else ():
        low, high = orders.interval(*trust)
        yield (
            f"The ranking “{machine}” was {borne_out(trust)}: one standard deviation of it was "
            f"worth {number(100 * trust.weight, 1)} points ({span(100 * low, 100 * high, 1)})."
        )


def borne_out(trust: Trust) -> str:
    low, high = orders.interval(*trust)
    if low <= 0 <= high:
        return "neither borne out nor contradicted"
    return "borne out" if low > 0 else "contradicted"


def control_name(result: Confirmation) -> str:
    return f"the control, {result.search.control}" if result.search.control else "a random order"


def percent(chance: float) -> str:
    return "under 1%" if chance < 0.005 else "over 99%" if chance > 0.995 else f"{chance:.0%}"


def _searching(people: Source, result: Confirmation) -> list[str]:
    search = result.search
    if search.is_inferred:
        return [
            "No order has been confirmed: the table has nobody from the winner's arm of the "
            "confirmation, so the search may still be under way."
        ]
    stage, at = search.stages[-1], len(search.stages)
    state = "was closed before its search ended" if search.is_closed else "is still under way"
    return [
        f"There is no winner{'' if search.is_closed else ' yet'}: the "
        f"{'study' if search.is_closed else 'search'} {state}.",
        f"Stage {at} of {CONFIRMATION - 1} has {count_usable(people, at):,} of its "
        f"{stage.places:,} usable participants, and {len(stage.still_in):,} orders are still in.",
    ]


def _part_filled(people: Source, result: Confirmation) -> list[str]:
    size, winner = result.search.confirmation_size, result.search.winner
    usable = f"{result.usable:,} {f'of its {size:,} ' if size else ''}usable participants"
    if result.status == "confirming":
        return [
            f"The search chose {winner}, and its confirmation is still under way.",
            f"It has {usable}.",
            "No effect is given until it is full, because stopping on a good look misleads.",
        ]
    sentences = [
        f"The search chose {winner}, but the study was closed before that was confirmed, when the "
        f"confirmation had {usable}."
    ]
    if result.verdict != "untested":
        sentences += [
            f"Among them the winner scored {_effect(result)}.",
            "That is not the planned test, and it misleads if the scores had any part in stopping.",
        ]
    return sentences


def _complete(people: Source, result: Confirmation) -> list[str]:
    winner = result.search.winner
    if result.verdict == "untested":
        return [
            f"The search chose {winner}, but the confirmation cannot test it.",
            f"Too few of its people have scores that differ: {_arms(result)}.",
        ]
    effect = _effect(result)
    if result.verdict == "better":
        return [
            f"Teach in this order: {winner}.",
            f"It scored {effect}.",
            "This shows that it beats the control, and not that no other order is as good.",
        ]
    if result.verdict == "worse":
        return [
            f"The search's winner did worse than the control: {winner} scored {effect}.",
            "These data give no reason to teach in that order.",
        ]
    return [
        f"No order proved better than {control_name(result)}.",
        f"The search's winner, {winner}, scored {_effect(result, 'it')}.",
        "That is no proof of no difference, since anything in that interval fits the data.",
    ]


def _effect(result: Confirmation, control: str = "") -> str:
    assert result.comparison
    difference, low, high, *_ = result.comparison
    assert low is not None
    assert high is not None
    return f"{_gain(difference, low, high)} {control or control_name(result)}"


def _gain(value: float, low: float, high: float) -> str:
    """Write whole points, unless rounding would hide on which side of 0 a number lies."""
    side = "below" if value < 0 else "above"
    ends = sorted(end * (-100 if value < 0 else 100) for end in (low, high))
    points = [abs(100 * value), *ends]
    decimals = next((n for n in (0, 1) if all(round(each, n) for each in points)), 2)
    amount = number(points[0], decimals)
    return f"{amount} point{'s' * (amount != '1')} ({span(ends[0], ends[1], decimals)}) {side}"


def basis(people: Source, result: Confirmation) -> str:
    assert result.comparison
    return (
        f"The points are of {SEARCH_SCORES[people.search_score]}, with the 95% interval of Welch's "
        f"test ({p_phrase(result.comparison.p_value)}) on the confirmation alone: {_arms(result)}."
    )


def _arms(result: Confirmation) -> str:
    control = "the control" if result.search.control else "a random order each"
    return (
        f"{counted(len(result.winner.scores), 'participant')} had the winner, and "
        f"{len(result.control.scores):,} had {control}"
    )
