"""Every statistic of a comparison."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from analysis.stats.effectiveness import MEASURES, Floats

from . import agreement, groups, profiles, recall
from .agreement import Agreement
from .draws import Draws
from .gathering import Gathered
from .groups import Contrast
from .profiles import Profile
from .recall import Recalls
from .sources import Source


@dataclass(frozen=True, eq=False)
class Findings:
    gathered: Gathered
    draws: Draws
    profiles: dict[Source, Profile]
    agreements: list[Agreement]
    # By source and measure: each statistic against many random rankings.
    random: dict[tuple[Source, str], dict[str, Floats]]
    recalls: list[Recalls]
    contrasts: list[Contrast]
    # All that concerns people, worked out again with the excluded. None if that changes nothing.
    with_excluded: "Findings | None" = None

    def between(self, source: Source, measure: str, *kinds: str) -> list[Agreement]:
        """Its meaningful agreements with sources of these kinds, where it is the first of two."""
        return [
            each
            for each in self.agreements
            if (each.a, each.measure) == (source, measure)
            and each.b.kind in kinds
            and each.is_meaningful
        ]


def analyse(
    gathered: Gathered,
    seed: int = 0,
    recall_learners: Sequence[str] = (),
    report: Callable[[], None] = lambda: None,
) -> Findings:
    """`report` is called now and then, and may raise to stop. Raises ValueError."""
    draws, designers = Draws(gathered.catalogue, seed), gathered.of_kind("designer")
    learners = recall.choose_learners(gathered.of_kind("learner"), recall_learners)
    found = _compare(gathered, draws, list(agreement.pairs_of(gathered.sources)), {}, report)
    for judges in (learners, *([each] for each in gathered.of_kind("people"))):
        found.recalls.extend(recall.measure_recall(designers, judges, draws))
    for source in gathered.sources:
        report()
        for measure in MEASURES:
            if statistics := agreement.against_random(source, measure, draws):
                found.random[source, measure] = statistics

    if not any(each.runs_with_excluded for each in gathered.of_kind("people")):
        return found
    restored = dataclasses.replace(gathered, sources=list(map(_with_excluded, gathered.sources)))
    pairs = [pair for pair in agreement.pairs_of(restored.sources) if pair[0].kind == "people"]
    return dataclasses.replace(
        found, with_excluded=_compare(restored, draws, pairs, found.profiles, report)
    )


def _compare(
    gathered: Gathered,
    draws: Draws,
    pairs: Sequence[tuple[Source, Source]],
    known: dict[Source, Profile],
    report: Callable[[], None],
) -> Findings:
    people, machines = gathered.of_kind("people"), gathered.of_kind("learner", "designer")
    described = known | profiles.build_profiles(people if known else gathered.sources, draws)
    agreements = agreement.compare(pairs, described, draws, report)
    contrasts = [c for each in people for c in groups.compare(each, machines, gathered.catalogue)]
    return Findings(gathered, draws, described, agreements, {}, [], contrasts)


def _with_excluded(source: Source) -> Source:
    if source.kind != "people" or not (runs := source.runs_with_excluded):
        return source
    return dataclasses.replace(source, runs=runs, scores=runs.scores)
