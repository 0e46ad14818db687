"""These sentences say whether sources agree on which order is best, and on what evidence."""

from collections.abc import Sequence

from analysis.stats import deciding
from analysis.stats.formatting import listing, number, p_phrase, span
from analysis.stats.rankings import MIN_CURRICULA
from analysis.stats.reliability import MIN_RELIABILITY
from core.words import counted

from . import verdicts
from .agreement import Statistic
from .findings import Findings
from .groups import BEST_AND_WORST, Contrast
from .sources import Source
from .verdicts import AGREE, CANNOT_TELL, DO_NOT, Verdict

QUESTION = "on which order is best"
LEAST = "the least that the test can give"
MAX_NAMED = 5


def of_people(findings: Findings, people: Source, who: str) -> list[str]:
    """Give the verdict, the closest machine, and what would decide if these data do not."""
    if not (found := findings.verdicts_of(people, "learner", "designer")):
        return _without_rankings(findings, people, who)
    first = verdicts.leading(found)
    sentences = [f"{_grouped(found, who)}.", _closest(first, found)]
    if first.said == CANNOT_TELL:
        sentences.append(_what_would_decide(findings, first))
    return sentences


def of_designer(findings: Findings, designer: Source) -> str:
    if not (found := findings.verdicts_of(designer, "learner")):
        return ""
    subject = f"the designer “{designer.name}”".removesuffix(" “designer”")
    rhos = rho_range([each.pair.rho.value for each in found])
    return f"{_grouped(found, subject, is_plural=False)} ({rhos})."


def _grouped(found: Sequence[Verdict], subject: str, *, is_plural: bool = True) -> str:
    """Give one source's verdicts on several others in one sentence, without its full stop."""

    def names(said: str) -> str:
        own = sorted((e.pair for e in found if e.said == said), key=lambda e: -e.rho.value)
        return listing([each.b.name for each in own], MAX_NAMED)

    agree, do, kind = ("agree", "do", "machine") if is_plural else ("agrees", "does", "learner")
    agreeing, apart, unknown = map(names, (AGREE, DO_NOT, CANNOT_TELL))
    opening = subject[0].upper() + subject[1:]
    if agreeing:
        rest = f", and not with {apart}" * bool(apart)
        return f"{opening} {agree} with {agreeing} {QUESTION}{rest}"
    if apart:
        rest = f", and the data cannot tell for {unknown}" * bool(unknown)
        return f"{opening} {do} not agree with {apart} {QUESTION}{rest}"
    others = found[0].pair.b.name if len(found) == 1 else f"any {kind}"
    return f"These data cannot tell whether {subject} {agree} with {others} {QUESTION}"


def _closest(verdict: Verdict, found: Sequence[Verdict]) -> str:
    pair, rho, share = verdict.pair, verdict.pair.rho, verdict.share_of_ceiling
    name = pair.b.name
    if len(found) > 1 and rho.value >= max(each.pair.rho.value for each in found):
        name += f", the closest of {len(found)}"
    sentence = (
        f"With {name}, their ranking by final accuracy correlates at ρ = {with_interval(rho)}"
    )
    ceiling = "" if pair.ceiling is None else f"ceiling of {number(pair.ceiling)} that noise sets"
    if verdict.said == DO_NOT:
        return f"{sentence}, which is clearly under half of the {ceiling}."
    if verdict.said == AGREE and share:
        sentence += f", which {f'is {share:.0%} of' if share < 1 else 'reaches'} the {ceiling}"
    elif ceiling:
        sentence += f", against a {ceiling}"
    if verdict.said == CANNOT_TELL and rho.p_corrected is not None and rho.value > 0:
        sentence += ", but chance can give as much"
    return f"{sentence} ({tested(rho)})."


def _what_would_decide(findings: Findings, verdict: Verdict) -> str:
    people, machine = verdict.pair.a, verdict.pair.b
    if verdict.evidence is None:
        if findings.profiles[people].reliability["alpha"] is None:
            return (
                "To tell noise from disagreement, a study needs at least two people on each order, "
                f"which is {2 * verdict.pair.shared:,} in all."
            )
        return f"To tell noise from disagreement, {machine.name} needs more than one seed."
    if not (need := verdict.need):
        why = "the test needs more classes"
        if verdict.evidence.machine_reliability < MIN_RELIABILITY:
            why = f"the ranking of {machine.name} changes from seed to seed"
        elif not findings.profiles[people].order_matters:
            why = "order has little effect on them, if any"
        growth = deciding.MAX_GROWTH
        return f"Even {growth} times as many people would probably not decide it, since {why}."
    chance = "an even chance" if need.chance == 0.5 else f"an {need.chance:.0%} chance"
    condition = "" if findings.profiles[people].order_matters else ", if order affects them at all"
    return (
        f"A study of about {need.people:,} people, where this one has {verdict.evidence.people:,}, "
        f"would have {chance} of deciding it{condition}."
    )


def between_learners(findings: Findings) -> str:
    learners = findings.source_set.by_kind("learner")
    if not (found := [each for one in learners for each in findings.verdicts_of(one, "learner")]):
        return ""
    rhos = [each.pair.rho for each in found]
    agreeing = [each.pair.rho for each in found if each.said == AGREE]
    sentence = f"The learners' rankings correlate at {rho_range([each.value for each in rhos])}"
    if not agreeing:
        return f"{sentence}, and no pair was shown to agree."
    sentence += (
        f", and {len(agreeing)} of {counted(len(found), 'pair')} agree{'s' * (len(agreeing) == 1)}"
    )
    if all(each.is_least for each in agreeing):
        sentence += f" (each p is {LEAST}, so it does not say how well)"
    return f"{sentence}."


def rho_range(rhos: Sequence[float]) -> str:
    low, high = min(rhos), max(rhos)
    return f"ρ = {number(low) if number(low) == number(high) else span(low, high)}"


def with_interval(statistic: Statistic) -> str:
    interval = f" ({span(*statistic.interval)})" if statistic.interval else ""
    return number(statistic.value) + interval


def tested(statistic: Statistic) -> str:
    if statistic.p_corrected is None:
        return p_phrase(None)
    is_least = statistic.is_least and statistic.p_corrected == statistic.p_value
    return f"corrected {p_phrase(statistic.p_corrected)}{f', {LEAST}' * is_least}"


def _without_rankings(findings: Findings, people: Source, who: str) -> list[str]:
    cannot = f"These data cannot tell whether {who} and machines agree {QUESTION}"
    picks = [
        each
        for each in findings.contrasts
        if (each.people, each.family, each.measure) == (people, "machine", "alpha")
        and each.estimate.p_corrected is not None
    ]
    if not picks:
        machines = findings.source_set.by_kind("learner", "designer")
        if not people.ranks("alpha") and len(people.covered()) > 1:
            return [f"{cannot}, because all their curricula tie."]
        if not any(each.ranks("alpha") for each in machines):
            return [f"{cannot}, because no machine prefers one order to another."]
        return [f"{cannot}: no machine shares enough curricula with them for a test."]

    def pickers(chosen: Sequence[Contrast]) -> str:
        return "; ".join(
            f"{each.name.removeprefix(BEST_AND_WORST)} "
            f"({number(abs(100 * each.estimate.value), 1)} points, corrected "
            f"{p_phrase(each.estimate.p_corrected)})"
            for each in chosen
        )

    outcomes = [
        f"{word} accurate on the best order than on the worst, as picked by {pickers(clear)}"
        for word, sign in (("more", 1), ("less", -1))
        if (clear := [e for e in picks if e.is_significant and sign * e.estimate.value > 0])
    ]
    clearest = min(picks, key=lambda each: each.estimate.p_value or 0)
    unclear = (
        f"{cannot}: no machine's best order clearly differs from its worst, and the clearest "
        f"difference is for {pickers([clearest])}."
    )
    return [
        f"{who[0].upper()}{who[1:]} ended {', and '.join(outcomes)}." if outcomes else unclear,
        f"With under {MIN_CURRICULA} curricula in common, rankings cannot be compared.",
    ]
