"""The findings hold every statistic of a comparison, for the page, tables and figures to show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from analysis.stats.effectiveness import MEASURES, Floats

from . import agreement, confirmations, groups, orders, profiles, recall, verdicts
from .agreement import Agreement
from .confirmations import Confirmation
from .draws import Draws
from .gathering import SourceSet
from .groups import Contrast
from .orders import Orders
from .profiles import Profile
from .recall import Recalls
from .sources import Source
from .verdicts import Verdict


@dataclass(frozen=True, eq=False)
class Findings:
    source_set: SourceSet
    draws: Draws
    profiles: dict[Source, Profile]
    agreements: list[Agreement]
    # Each source and measure has its statistics against many random rankings.
    random: dict[tuple[Source, str], dict[str, Floats]]
    recalls: list[Recalls]
    contrasts: list[Contrast]
    # Each pair whose rankings by α can be compared has a verdict.
    verdicts: list[Verdict]
    # Each staged study has a confirmation, even if its search has not reached it.
    confirmations: dict[Source, Confirmation] = field(default_factory=dict)
    orders: dict[Source, Orders] = field(default_factory=dict)
    # The tests on people are repeated with the excluded, unless that would change nothing.
    with_excluded: "Findings | None" = None

    @property
    def people(self) -> list[Source]:
        """Real people come before simulated ones, and among each a staged study is first."""
        people = self.source_set.by_kind("people")
        return sorted(people, key=lambda each: (each.is_simulated, each.search is None))

    def name_of(self, people: Source) -> str:
        """Return what a sentence calls this group of people."""
        who = "simulated participants" if people.is_simulated else "people"
        has_usual_name = people.name.casefold() in ("human", "simulated")
        return who if len(self.people) == 1 and has_usual_name else f"{who} in “{people.name}”"

    @property
    def described(self) -> list[Source]:
        """This has the people and learners that have any scores, with all their stages."""
        return [each.whole for each in self.profiles if len(each.whole.covered())]

    @property
    def described_with_references(self) -> list[Source]:
        return [*self.described, *(e for e in self.source_set.references if len(e.covered()))]

    def verdicts_of(self, source: Source, *kinds: str) -> list[Verdict]:
        """The random designer is only a control, so it counts only if there is nothing else."""
        found = [e for e in self.verdicts if e.pair.a is source and e.pair.b.kind in kinds]
        return [each for each in found if not each.pair.b.is_random] or found

    def between(self, source: Source, measure: str, *kinds: str) -> list[Agreement]:
        """Return the source's meaningful agreements with those kinds, where it comes first."""
        return [
            each
            for each in self.agreements
            if (each.a, each.measure) == (source, measure)
            and each.b.kind in kinds
            and each.is_meaningful
        ]


def analyse(
    source_set: SourceSet,
    seed: int = 0,
    recall_learners: Sequence[str] = (),
    on_progress: Callable[[], None] = lambda: None,
) -> Findings:
    """Compute every statistic. `on_progress` is called now and then, and may raise to stop."""
    draws, designers = Draws(source_set.catalogue, seed), source_set.by_kind("designer")
    learners = recall.choose_learners(source_set.by_kind("learner"), recall_learners)
    pairs = list(agreement.source_pairs(source_set.sources))
    findings = compare(source_set, draws, pairs, {}, on_progress)
    for references in (learners, *([each] for each in source_set.by_kind("people"))):
        findings.recalls.extend(recall.measure_recall(designers, references, draws))
    for source in source_set.sources:
        on_progress()
        for measure in MEASURES:
            if statistics := agreement.against_random(source, measure, draws):
                findings.random[source, measure] = statistics
    for source in source_set.by_kind("people"):
        on_progress()
        is_over = False
        if source.search:
            result = findings.confirmations[source] = confirmations.confirm(source)
            is_over = result.comparison is not None
        if estimates := orders.estimate(source, draws, with_confirmation=is_over):
            findings.orders[source] = estimates

    if all(each.runs_with_excluded is None for each in source_set.by_kind("people")):
        return findings
    restored = replace(source_set, sources=list(map(_with_excluded, source_set.sources)))
    pairs = [pair for pair in agreement.source_pairs(restored.sources) if pair[0].kind == "people"]
    with_excluded = compare(restored, draws, pairs, findings.profiles, on_progress)
    for source, counted in zip(source_set.sources, restored.sources, strict=True):
        if source.search:
            status = findings.confirmations[source].status
            with_excluded.confirmations[counted] = confirmations.confirm(counted, status)
    return replace(findings, with_excluded=with_excluded)


def compare(
    source_set: SourceSet,
    draws: Draws,
    pairs: Sequence[tuple[Source, Source]],
    known: Mapping[Source, Profile] = {},
    on_progress: Callable[[], None] = lambda: None,
) -> Findings:
    """Profile the sources and compare the pairs. With `known` profiles, only people's are new."""
    people, machines = source_set.by_kind("people"), source_set.by_kind("learner", "designer")
    new = profiles.build_profiles(people if known else source_set.sources, draws)
    all_profiles = {**known, **new}
    agreements = agreement.compare(pairs, all_profiles, draws, on_progress)
    contrasts = [c for each in people for c in groups.compare(each, machines, source_set.catalogue)]
    judged = [
        verdicts.judge(each, all_profiles, len(source_set.catalogue.classes))
        for each in agreements
        if each.measure == "alpha" and each.is_meaningful
    ]
    return Findings(source_set, draws, all_profiles, agreements, {}, [], contrasts, judged)


def _with_excluded(source: Source) -> Source:
    if source.kind != "people" or (runs := source.runs_with_excluded) is None:
        return source
    return replace(source, runs=runs, scores=runs.scores, counts_excluded=True)
