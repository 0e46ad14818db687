"""A report opens with these sentences. The first is the answer, and the rest are its evidence."""

from collections.abc import Iterator, Sequence

from analysis.stats.effectiveness import MEASURES
from analysis.stats.formatting import count, listing, number, p_phrase, share, span
from analysis.stats.rankings import MIN_CURRICULA

from . import best_order, profiles
from .agreement import Agreement
from .findings import Findings
from .groups import BEST_AND_WORST, Contrast
from .recall import TESTED_KS
from .sources import Source

# Below this, most of a ranking's variance is noise.
MIN_RELIABILITY = 0.5
CANNOT_SAY = "These data cannot say whether {} and machines agree on which order is best"


def paragraphs(findings: Findings) -> list[list[str]]:
    people = findings.source_set.by_kind("people")
    sentences: list[list[str]] = []
    # Real people come before simulated ones, and among each a staged study's headline is first.
    for each in sorted(people, key=lambda each: (each.is_simulated, each.search is None)):
        sentences += filter(None, _of_people(findings, each))
    if not people:
        sentences = [[f"{CANNOT_SAY.format('people')}, because there are no participants in them."]]
    if machines := list(_machine_sentences(findings)):
        sentences.append(machines)
    return sentences


def _of_people(findings: Findings, people: Source) -> Iterator[list[str]]:
    who, trust = _group_name(findings, people), best_order.of_rankings(findings, people)
    if people.search is None:
        yield [*_verdict(findings, people), *_evidence(findings, people)]
        yield [*best_order.of_model(findings, people, who), *trust]
        return
    yield best_order.of_search(findings, people, who)
    yield [*_evidence_of_search(findings, people), *trust]
    if findings.source_set.by_kind("learner", "designer"):
        yield [
            *_verdict(findings, people),
            f"That rests on stage 1 alone ({count(len(people.runs or ()), 'participant')}), "
            "because later stages hold only favoured orders.",
        ]


def _evidence_of_search(findings: Findings, people: Source) -> Iterator[str]:
    profile, (runs, orders) = findings.profiles[people], profiles.count_tested(people)
    if profile.p_corrected is not None:
        so_far = "" if people.search and people.search.winner else " so far"
        yield (
            f"In the search{so_far}, {'an' if profile.order_matters else 'no'} overall effect of "
            f"order on final accuracy was found ({count(runs, 'participant')} on {orders:,} "
            f"orders, {p_phrase(profile.p_corrected)})."
        )
        if not profile.order_matters:
            yield "That test has little power, since a search gives most orders few people."


def _group_name(findings: Findings, people: Source) -> str:
    who = "simulated participants" if people.is_simulated else "people"
    is_alone = len(findings.source_set.by_kind("people")) == 1
    has_usual_name = people.name.casefold() in ("human", "simulated")
    return who if is_alone and has_usual_name else f"{who} in “{people.name}”"


def _verdict(findings: Findings, people: Source) -> list[str]:
    who = _group_name(findings, people)
    cannot, subject = CANNOT_SAY.format(who), who[0].upper() + who[1:]
    if not len(people.covered()):
        return [f"{cannot}, because none of them has a usable run."]
    if not findings.source_set.by_kind("learner", "designer"):
        return [f"{cannot}, because there is no learner or designer in them."]
    pairs = {m: findings.between(people, m, "learner", "designer") for m in MEASURES}
    agreeing = {m: [each for each in pairs[m] if each.rho.is_significant] for m in MEASURES}
    if agreeing["alpha"]:
        by_f = _machines_in(agreeing["f"]) if agreeing["f"] else "no machine beyond chance"
        return [
            f"{subject} agree with {_machines_in(agreeing['alpha'])} on which order is best for "
            "final accuracy (α).",
            f"By F they agree with {by_f}.",
        ]
    if agreeing["f"]:
        return [
            f"{subject} agree with {_machines_in(agreeing['f'])} by F, but with no machine beyond "
            "chance on final accuracy (α).",
            "That is no evidence of agreement about order: F depends on which classes come first, "
            "even for an observer on whom order has no effect.",
        ]
    if tested := [each for each in pairs["alpha"] if each.rho.p_corrected is not None]:
        closest = max(tested, key=lambda each: each.rho.value)
        nearest = f"On final accuracy (α) the closest machine is {_machines_in([closest])}."
        reliability = findings.profiles[people].reliability_of("alpha")
        if reliability is None or reliability < MIN_RELIABILITY:
            fault = "of unknown reliability" if reliability is None else "too noisy"
            return [f"{cannot}: the participants' ranking is {fault}.", nearest]
        return [
            f"No agreement beyond chance was found between {who} and any machine on which order is "
            "best, which does not show that there is none.",
            nearest,
        ]
    return _without_rankings(findings, people, subject, cannot)


def _without_rankings(findings: Findings, people: Source, subject: str, cannot: str) -> list[str]:
    picks = [
        each
        for each in findings.contrasts
        if (each.people, each.family, each.measure) == (people, "machine", "alpha")
        and each.estimate.p_corrected is not None
    ]
    if not picks:
        if not people.ranks("alpha") and len(people.covered()) > 1:
            return [f"{cannot}, because all their curricula tie."]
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
    closest = min(picks, key=lambda each: each.estimate.p_value or 0)
    unclear = (
        f"{cannot}: no machine's best order clearly differs from its worst. The clearest "
        f"difference in final accuracy is for {pickers([closest])}."
    )
    return [
        f"{subject} ended {', and '.join(outcomes)}." if outcomes else unclear,
        f"With under {MIN_CURRICULA} curricula in common, rankings cannot be compared.",
    ]


def _machines_in(agreements: Sequence[Agreement]) -> str:
    phrases = [
        f"{e.b.name} (ρ = {number(e.rho.value)}, corrected {p_phrase(e.rho.p_corrected)})"
        for e in sorted(agreements, key=lambda each: -each.rho.value)
    ]
    return listing(phrases, 4)


def _evidence(findings: Findings, people: Source) -> Iterator[str]:
    profile, covered = findings.profiles[people], len(people.covered())
    if not covered:
        return
    noun = "simulated participant" if people.is_simulated else "participant"
    sample = f"{count(len(people.runs or ()), noun)} on {count(covered, 'curriculum', 'curricula')}"
    if profile.components is None:
        yield f"With {sample}, whether order has any effect cannot be tested."
    elif profile.order_matters:
        yield (
            f"Order affected their final accuracy ({sample}, {p_phrase(profile.p_corrected)}): "
            f"curricula differ with a standard deviation of about "
            f"{number(100 * profile.components.between_sd, 1)} points."
        )
    else:
        most = 100 * profile.components.between_sd_interval[1]
        room = f", though a standard deviation of up to {number(most, 1)} points fits"
        yield (
            f"No effect of order on their final accuracy was found ({sample}, "
            f"{p_phrase(profile.p_corrected)}){room if most >= 0.05 else ''}."
        )
    alpha, f = profile.reliability_of("alpha"), profile.reliability_of("f")
    if alpha is not None and f is not None and covered >= MIN_CURRICULA:
        yield (
            f"Their ranking has a reliability of {number(alpha)} by α and {number(f)} by F, so "
            f"even a perfect model would be expected to reach only ρ = {number(alpha**0.5)} and "
            f"{number(f**0.5)}."
        )


def _machine_sentences(findings: Findings) -> Iterator[str]:
    learners = findings.source_set.by_kind("learner")
    tested = [each for each in learners if findings.profiles[each].p_corrected is not None]
    if tested:
        affected = [each.name for each in tested if findings.profiles[each].order_matters]
        rest = [each.name for each in tested if each.name not in affected]
        clauses = [f"was found for {listing(affected)}"] * bool(affected)
        clauses += [f"was not found for {listing(rest)}"] * bool(rest)
        yield f"An effect of order on α {', and '.join(clauses)}."
    if levels := _agreement_with_learners(findings, learners):
        yield f"The learners correlate with each other at {levels}."
    if ends := [end for each in learners for end in findings.profiles[each].between_seeds or ()]:
        yield f"Two seeds of one learner correlate at {_range(ends)} by F."
    designers = findings.source_set.by_kind("designer")
    main = [each for each in designers if not each.is_secondary]
    for designer in (main or designers)[:2]:
        if levels := _agreement_with_learners(findings, [designer]):
            yield f"“{designer.name}” correlates with the learners at {levels}."
        for recalls in findings.recalls:
            k, points = TESTED_KS[0], recalls.points.get(designer, {})
            is_shown = (recalls.reference_name, recalls.measure) == ("learners", "f")
            if is_shown and k in points and recalls.curricula >= MIN_CURRICULA:
                p = points[k].p_corrected
                yield (
                    f"Its Recall@{k} by F is {number(points[k].recall)}, where chance is "
                    f"{share(recalls.chance[k])} ({'corrected ' * (p is not None)}{p_phrase(p)})."
                )


def _agreement_with_learners(findings: Findings, sources: Sequence[Source]) -> str:
    levels = []
    for measure, label in MEASURES.items():
        if rhos := [
            pair.rho for each in sources for pair in findings.between(each, measure, "learner")
        ]:
            tests = [rho.is_significant for rho in rhos if rho.p_corrected is not None]
            outcome = f"{sum(tests)} of {len(tests)} beyond chance" if tests else "no test"
            levels.append(f"{_range([rho.value for rho in rhos])} by {label} ({outcome})")
    return " and ".join(levels)


def _range(rhos: Sequence[float]) -> str:
    low, high = min(rhos), max(rhos)
    return f"ρ = {number(low) if number(low) == number(high) else span(low, high)}"
