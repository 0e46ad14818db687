"""Cautions tell the reader about gaps in the data, and about what was left out."""

from collections import Counter
from collections.abc import Iterator

from analysis.stats import permutations
from analysis.stats.effectiveness import MEASURES
from analysis.stats.formatting import listing, number, p_phrase
from analysis.stats.rankings import MIN_CURRICULA
from analysis.stats.reliability import MIN_RELIABILITY
from core.words import counted

from . import orders
from .findings import Findings
from .sources import Source
from .verdict_sentences import rho_range

LEFT_OUT = {
    "excluded": "excluded",
    "under_way": "still under way",
    "unfinished": "unfinished or returned",
    "unscored": "with no accuracy for the first or last task",
}
MAX_FIRST_TASK_SHARE = 0.5


def collect(findings: Findings) -> list[str]:
    sentences = [*findings.source_set.notes, *_of_searches(findings)]
    if not findings.people:
        sentences.append("There are no participants here, so nothing below is about people.")
    for source in findings.source_set.sources:
        sentences += _gaps(findings, source)
    if offline := [each.name for each in findings.source_set.sources if each.head == "centred"]:
        sentences.append(
            f"The centred head was used for {listing(offline)}. It subtracts a mean over classes "
            "that have not been taught yet, so it is not online. The running head is."
        )
    return [
        *sentences,
        *_of_scenarios(findings),
        *_weaknesses(findings),
        *_limits_of_tests(findings),
    ]


def _curricula(amount: int) -> str:
    return counted(amount, "curriculum", "curricula")


def _of_scenarios(findings: Findings) -> Iterator[str]:
    learners = findings.source_set.by_kind("learner")
    if findings.people and (others := [e.name for e in learners if e.scenario != "class"]):
        yield (
            f"People choose among all the classes learnt so far, but {listing(others)} only within "
            "a task. Their rankings are of different things, and chance differs between them."
        )


def _of_searches(findings: Findings) -> Iterator[str]:
    for source, result in findings.confirmations.items():
        name, search = source.name, result.search
        if result.status == "complete" and search.confirmation_size is None:
            yield (
                f"The table does not say how many people the confirmation of {name} was to have, "
                "so it is taken to be full. If it is not, wait: stopping on a good look misleads."
            )
        if search.is_inferred:
            yield (
                f"The stages of {name} are worked out from a table, which has no machine's ranking "
                "and no order that nobody was given. So the model's estimates may differ from "
                "those in a report on the study itself."
            )
        if result.comparison and permutations.is_significant(result.p_attrition):
            yield (
                f"In the confirmation of {name}, the winner's arm lost {result.winner.lost:,} of "
                f"{result.winner.began:,} people and the control's {result.control.lost:,} of "
                f"{result.control.began:,} ({p_phrase(result.p_attrition)}). Those who remain may "
                "not be comparable, which would bias the effect."
            )


def _gaps(findings: Findings, source: Source) -> Iterator[str]:
    name, total, covered = source.name, len(findings.source_set.catalogue), len(source.covered())
    one = "participant" if source.kind == "people" else "run"
    if source.roster is not None:
        outcomes = Counter(source.roster.outcome)
        if lost := [
            f"{outcomes[outcome]:,} {why}" for outcome, why in LEFT_OUT.items() if outcomes[outcome]
        ]:
            began = counted(len(source.roster), one)
            yield f"Of {began} in {name}, these are left out: {listing(lost)}."
    lacks_seeds = source.runs and not source.runs.blocks_are_seeds
    if source.kind == "learner" and covered > 1 and lacks_seeds:
        yield (
            f"{name} is taken for a learner, though its curricula do not share seeds. If its runs "
            "are people, put the word human in its name."
        )
    if source.trials_left_out:
        trials = counted(source.trials_left_out, "test trial")
        yield f"The scores of {name} leave out {trials} flagged as interrupted or mistimed."
    if source.search:
        # A search leaves most orders with few people or none, by design.
        return
    if covered < total:
        lack = "no score" if source.runs is None else f"no usable {one}"
        yield (
            f"{name} has {lack} for {total - covered:,} of the {_curricula(total)}. Each "
            "comparison uses those that its sources share."
        )
    if source.runs is not None and (lone := int((source.runs.counts == 1).sum())):
        rests = "Its reliability rests on the others, so it flatters the whole ranking."
        unknown = "Its reliability is unknown."
        is_known = any(findings.profiles[source].reliability.values())
        yield f"{name} has only one {one} on {_curricula(lone)}. {rests if is_known else unknown}"
    if undefined := covered - len(source.covered("f")):
        yield f"{name} has no F for {_curricula(undefined)}, where α = 1 and β = −1."
    if covered > 1 and (tied := [label for m, label in MEASURES.items() if not source.ranks(m)]):
        by = "" if source.kind == "designer" else f" by {' or '.join(tied)}"
        yield f"All curricula tie for {name}, so it has no ranking{by}, and no ρ, H or Recall."


def _weaknesses(findings: Findings) -> Iterator[str]:
    ranked = {
        source: profile
        for source, profile in findings.profiles.items()
        if len(source.covered()) >= MIN_CURRICULA and not source.search
    }
    noisy = {
        label: [
            f"{source.name} ({number(value)})"
            for source, profile in ranked.items()
            if (value := profile.reliability_of(measure)) is not None and value < MIN_RELIABILITY
        ]
        for measure, label in reversed(MEASURES.items())
    }
    if clauses := [f"by {label} for {listing(names)}" for label, names in noisy.items() if names]:
        yield (
            f"Reliability is low {', and '.join(clauses)}. Such a ranking by raw means, and its "
            "best curriculum, are mostly noise."
        )
    seeds = {source.name: p.between_seeds for source, p in ranked.items() if p.between_seeds}
    if unsteady := {name: ends for name, ends in seeds.items() if ends[0] < MIN_RELIABILITY}:
        rhos = rho_range([end for ends in unsteady.values() for end in ends])
        yield f"By F, two seeds of {listing(list(unsteady))} correlate at only {rhos}."
    dominated = [
        f"{source.name} ({shares[0]:.0%})"
        for source, profile in ranked.items()
        if (shares := profile.first_task["f"])
        and shares[0] - shares[1] >= MAX_FIRST_TASK_SHARE * (1 - shares[1])
    ]
    if dominated:
        why = "So F says little about the order of the rest."
        if (findings.source_set.catalogue.task_of == 0).sum(axis=1).max() > 1:
            why = "A hard first task leaves less to forget, which raises F whatever follows it."
        names = listing(dominated)
        yield f"The first task alone explains most of the variance in F for {names}. {why}"
    for source, profile in findings.profiles.items():
        if permutations.is_significant(profile.p_attrition):
            yield (
                f"Some curricula lost more of {source.name} than others "
                f"({p_phrase(profile.p_attrition)}), so those who remain may not be comparable."
            )
    if findings.with_excluded and _outcomes(findings) != _outcomes(findings.with_excluded):
        yield "Some of the tests on people come out differently when the excluded are counted."


def _outcomes(findings: Findings) -> set[tuple[str, ...]]:
    people = findings.source_set.by_kind("people")
    return {
        *((source.name, result.verdict) for source, result in findings.confirmations.items()),
        *((e.name,) for e in people if findings.profiles[e].order_matters),
        *((e.pair.a.name, e.pair.b.name, e.said) for e in findings.verdicts if e.pair.a in people),
        *(
            (each.people.name, each.name)
            for each in findings.contrasts
            if each.is_significant and each.measure == "alpha"
        ),
    }


def _limits_of_tests(findings: Findings) -> Iterator[str]:
    pairs = (each.pair for each in findings.verdicts)
    if stuck := [each for each in pairs if each.rho.is_least and not each.rho.is_significant]:
        names = listing([f"{each.a.name} with {each.b.name}" for each in stuck], 3)
        yield (
            f"No swap of the class names matched the agreement of {names}, but with so few classes "
            "that is not enough to pass a test that is corrected for so many pairs. Compare fewer "
            "sources, or use more classes."
        )
    for people in findings.source_set.by_kind("people"):
        if orders.is_too_large(people, findings.source_set.catalogue):
            yield (
                f"The model of orders was not fitted to {people.name}. Its limits are "
                f"{orders.MAX_TERMS} for classes × tasks, and "
                f"{orders.MAX_TERMS_TIMES_CURRICULA:,} for classes × tasks × curricula."
            )
    if findings.source_set.by_kind("designer") and not findings.recalls:
        yield "There is no Recall: no designer ranks curricula that the learners or people rank."
