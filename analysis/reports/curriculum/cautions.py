"""Whatever a reader must know about gaps in the data, and about what was left out."""

from collections import Counter
from collections.abc import Iterator

from analysis.stats import permutations
from analysis.stats.effectiveness import MEASURES
from analysis.stats.rankings import LEAST_CURRICULA
from analysis.stats.wording import count, listing, number, p_is

from .answer import LEAST_RELIABILITY
from .findings import Findings
from .sources import Source

LEFT_OUT = {
    "excluded": "excluded",
    "under_way": "still under way",
    "unfinished": "unfinished or returned",
    "unscored": "with no accuracy for the first or last task",
}
MOST_FROM_FIRST_TASK = 0.5


def collect(found: Findings) -> list[str]:
    said = list(found.gathered.notes)
    for source in found.gathered.sources:
        said += _gaps(found, source)
    if offline := [each.name for each in found.gathered.sources if each.head == "centred"]:
        said.append(
            f"The centred head was used for {listing(offline)}. It subtracts a mean over classes "
            "that have not been taught yet, so it is not online. The running head is."
        )
    return [*said, *_weaknesses(found), *_limits_of_tests(found)]


def _curricula(amount: int) -> str:
    return count(amount, "curriculum", "curricula")


def _gaps(found: Findings, source: Source) -> Iterator[str]:
    name, total, covered = source.name, len(found.gathered.catalogue), len(source.covered())
    one = "participant" if source.kind == "people" else "run"
    if source.roster is not None:
        fates = Counter(source.roster.fate)
        if lost := [f"{fates[fate]:,} {why}" for fate, why in LEFT_OUT.items() if fates[fate]]:
            began = count(len(source.roster), one)
            yield f"Of {began} in {name}, these are left out: {listing(lost)}."
    if (
        source.kind == "learner"
        and covered > 1
        and source.runs
        and not source.runs.blocks_are_seeds
    ):
        yield (
            f"{name} is taken for a learner, though its curricula do not share seeds. If its runs "
            "are people, put the word human in its name."
        )
    if source.trials_left_out:
        trials = count(source.trials_left_out, "test trial")
        yield f"The scores of {name} leave out {trials} flagged as interrupted or mistimed."
    if covered < total:
        lack = "no score" if source.runs is None else f"no usable {one}"
        yield (
            f"{name} has {lack} for {total - covered:,} of the {_curricula(total)}. Each "
            "comparison uses those that its sources share."
        )
    if source.runs is not None and (lone := int((source.runs.counts == 1).sum())):
        rests = "Its reliability rests on the others, so it flatters the whole ranking."
        unknown = "Its reliability is unknown."
        is_known = any(found.profiles[source].reliability.values())
        yield f"{name} has only one {one} on {_curricula(lone)}. {rests if is_known else unknown}"
    if undefined := covered - len(source.covered("f")):
        yield f"{name} has no F for {_curricula(undefined)}, where α = 1 and β = −1."
    if covered > 1 and (tied := [label for m, label in MEASURES.items() if not source.ranks(m)]):
        by = "" if source.kind == "designer" else f" by {' or '.join(tied)}"
        yield f"All curricula tie for {name}, so it has no ranking{by}, and no ρ, H or Recall."


def _weaknesses(found: Findings) -> Iterator[str]:
    ranked = {s: p for s, p in found.profiles.items() if len(s.covered()) >= LEAST_CURRICULA}
    for measure, label in MEASURES.items():
        noisy = [
            f"{source.name} ({number(value)})"
            for source, profile in ranked.items()
            if (value := profile.reliability_of(measure)) is not None and value < LEAST_RELIABILITY
        ]
        if noisy:
            yield (
                f"By {label}, the reliability of {listing(noisy)} is low: such a ranking, and its "
                "best curriculum, are mostly noise."
            )
    ruled = [
        f"{source.name} ({shares[0]:.0%})"
        for source, profile in ranked.items()
        if (shares := profile.first_task["f"])
        and shares[0] - shares[1] >= MOST_FROM_FIRST_TASK * (1 - shares[1])
    ]
    if ruled:
        why = "So F says little about the order of the rest."
        if (found.gathered.catalogue.task_of == 0).sum(axis=1).max() > 1:
            why = "A hard first task leaves less to forget, which raises F whatever follows it."
        yield f"The first task alone explains most of the variance in F for {listing(ruled)}. {why}"
    for source, profile in found.profiles.items():
        if permutations.is_significant(profile.p_attrition):
            yield (
                f"Some curricula lost more of {source.name} than others "
                f"({p_is(profile.p_attrition)}), so those who remain may not be comparable."
            )
    if found.with_excluded and _significant(found) != _significant(found.with_excluded):
        yield "Some of the tests on people come out differently when the excluded are counted."


def _significant(found: Findings) -> set[tuple[str, ...]]:
    people = found.gathered.of_kind("people")
    return {
        *((e.name,) for e in people if permutations.is_significant(found.profiles[e].p_corrected)),
        *(
            (each.a.name, each.b.name, each.measure)
            for each in found.agreements
            if each.a.kind == "people" and each.is_meaningful and each.rho.is_significant
        ),
        *((e.people.name, e.name, e.measure) for e in found.contrasts if e.is_significant),
    }


def _limits_of_tests(found: Findings) -> Iterator[str]:
    relabellings = len(found.draws.relabellings)
    for kind, plural in (
        ("people", "groups of people"),
        ("learner", "learners"),
        ("designer", "designers"),
    ):
        tests = sum(
            each.rho.p_value is not None
            for each in found.agreements
            if each.is_meaningful and (each.a.kind, each.b.kind, each.measure) == (kind, kind, "f")
        )
        if not permutations.is_significant(tests / relabellings):
            yield (
                f"With {relabellings:,} relabellings of the classes, none of the {tests} pairs of "
                f"{plural} could pass a corrected test, however well they agree. Compare fewer, or "
                "read their uncorrected p."
            )
    if found.gathered.of_kind("designer") and not found.recalls:
        yield "There is no Recall: no designer ranks curricula that the learners or people rank."
