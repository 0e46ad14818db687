"""Agreement is ρ and H between two sources, or between a source and random rankings."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from analysis.stats import bootstrap, permutations, rankings
from analysis.stats.catalogue import relabelled
from analysis.stats.effectiveness import MEASURES, Floats
from analysis.stats.formatting import listing
from analysis.stats.rankings import MIN_CURRICULA
from core.words import counted

from .draws import Draws
from .profiles import Profile
from .sources import Source

# Each statistic has its limits, and the sign that makes more agreement higher.
STATISTICS = {"spearman": ((-1.0, 1.0), 1), "discrepancy": ((0.0, 1.0), -1)}
# In a pair, the source that comes first here has its classes relabelled.
PRECEDENCE = ("people", "designer", "learner")
MIN_SHARED = 3


@dataclass
class Statistic:
    value: float
    interval: tuple[float, float] | None = None
    # This has the statistic under each relabelling, with the observed value first.
    relabelled: Floats | None = None
    p_value: float | None = None
    p_corrected: float | None = None
    # This is set if p is the least that the test can give.
    is_least: bool = False
    # Between kinds of source, ρ must pass this for its corrected test to reject.
    threshold: float | None = None

    @property
    def is_significant(self) -> bool:
        return permutations.is_significant(self.p_corrected)

    def chance(self, quantile: float = 0.5) -> float | None:
        return None if self.relabelled is None else float(np.nanquantile(self.relabelled, quantile))


@dataclass
class Agreement:
    a: Source
    b: Source
    measure: str
    shared: int
    # If there are no statistics, the note says why.
    statistics: dict[str, Statistic] = field(default_factory=dict)
    ceiling: float | None = None
    ceiling_interval: tuple[float, float] | None = None
    note: str = ""

    @property
    def is_meaningful(self) -> bool:
        return bool(self.statistics) and self.shared >= MIN_CURRICULA

    @property
    def is_secondary(self) -> bool:
        are_designers = self.a.kind == self.b.kind == "designer"
        return are_designers or self.a.is_secondary or self.b.is_secondary

    @property
    def rho(self) -> Statistic:
        return self.statistics["spearman"]


def source_pairs(sources: Sequence[Source]) -> Iterable[tuple[Source, Source]]:
    return itertools.combinations(sorted(sources, key=lambda s: PRECEDENCE.index(s.kind)), 2)


def compare(
    pairs: Iterable[tuple[Source, Source]],
    profiles: Mapping[Source, Profile],
    draws: Draws,
    on_progress: Callable[[], None],
) -> list[Agreement]:
    agreements = []
    for a, b in pairs:
        on_progress()
        agreements += [_agreement(a, b, measure, profiles, draws) for measure in MEASURES]
    families: dict[tuple[str, ...], list[Statistic]] = defaultdict(list)
    for each in agreements:
        # Whether people agree with any machine is one question, so those tests are one family.
        other: str = "machine" if each.a.kind == "people" != each.b.kind else each.b.kind
        for name, statistic in each.statistics.items():
            if statistic.p_value is not None:
                families[each.a.kind, other, each.measure, name].append(statistic)
    adjusted: Sequence[float | None]
    for (kind, with_kind, _, name), family in families.items():
        if kind == with_kind:
            # These pairs have no source in common that one relabelling could move.
            adjusted = permutations.hochberg([each.p_value or 0 for each in family])
        else:
            sign = STATISTICS[name][1]
            nulls = [sign * np.asarray(each.relabelled) for each in family]
            adjusted = permutations.corrected(nulls)
            for statistic, threshold in zip(family, permutations.thresholds(nulls), strict=True):
                statistic.threshold = sign * threshold
        for statistic, p in zip(family, adjusted, strict=True):
            statistic.p_corrected = p
    return agreements


def against_random(source: Source, measure: str, draws: Draws) -> dict[str, Floats] | None:
    """Return each statistic between the source and many random rankings of its curricula."""
    if len(source.covered(measure)) < MIN_CURRICULA or not source.ranks(measure):
        return None
    random = draws.stream("random rankings").random((draws.count, len(draws.catalogue)))
    return _statistics(source.scores[measure], random, draws)


def _agreement(
    a: Source, b: Source, measure: str, profiles: Mapping[Source, Profile], draws: Draws
) -> Agreement:
    x, y = a.scores[measure], b.scores[measure]
    is_shared = ~np.isnan(x + y)
    agreement = Agreement(a, b, measure, int(is_shared.sum()))
    if agreement.shared < MIN_SHARED:
        agreement.note = f"They share {counted(agreement.shared, 'curriculum', 'curricula')}."
        return agreement
    if tied := [each.name for each in (a, b) if rankings.all_tie(each.scores[measure][is_shared])]:
        agreement.note = f"The shared curricula all tie for {listing(tied)}."
        return agreement

    can_test = agreement.shared >= MIN_CURRICULA
    moved = relabelled(x, draws.relabellings if can_test else draws.relabellings[:1])
    # A much smaller overlap would give a noisier statistic than the one observed.
    is_usable = (~np.isnan(moved + y)).sum(axis=1) >= max(agreement.shared / 2, MIN_CURRICULA)
    nulls = _statistics(moved, y, draws)
    agreement.statistics = {name: Statistic(float(values[0])) for name, values in nulls.items()}
    if not agreement.is_meaningful:
        agreement.note = f"They share {agreement.shared} curricula, too few for this to mean much."
        return agreement

    resampled = [draws.replicates(each, measure) for each in (a, b)]
    unrepeated = [s.name for s, r in zip((a, b), resampled, strict=True) if r is None]
    spreads = None
    if resampled[0] is not None and resampled[1] is not None and (a in profiles or b in profiles):
        spreads = _statistics(resampled[0], resampled[1], draws)
    for name, statistic in agreement.statistics.items():
        (limits, sign), null = STATISTICS[name], np.where(is_usable, nulls[name], np.nan)
        statistic.p_value = permutations.p_value(sign * null)
        statistic.is_least = permutations.is_least(sign * null)
        statistic.relabelled = None if statistic.p_value is None else null
        if spreads:
            statistic.interval = bootstrap.interval(statistic.value, spreads[name], limits)
    notes = [f"No interval: {listing(unrepeated)} ran no curriculum twice."] * bool(unrepeated)
    if agreement.rho.p_value is None:
        notes.append("No test: too few relabellings of the classes give curricula that both have.")
    agreement.note = " ".join(notes)

    parts = [profiles[each].reliability[measure] for each in (a, b) if each in profiles]
    if parts and all(parts):
        reliabilities = [(each.value, *each.interval) for each in parts if each]
        agreement.ceiling, low, high = np.sqrt(np.prod(reliabilities, axis=0)).tolist()
        agreement.ceiling_interval = low, high
    return agreement


def _statistics(x: Floats, y: Floats, draws: Draws) -> dict[str, Floats]:
    a, b = rankings.on_shared(x, y)
    return {
        "spearman": rankings.spearman(a, b),
        "discrepancy": rankings.discrepancy(a, b, draws.catalogue.positions),
    }
