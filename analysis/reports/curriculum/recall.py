"""Recall is the share of a designer's best curricula that are among the learners' or people's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.continual import REPLAY_LEARNERS
from analysis.stats import formatting, permutations, rankings
from analysis.stats.catalogue import relabelled
from analysis.stats.effectiveness import MEASURES
from analysis.stats.rankings import MIN_CURRICULA, Rankings

from .draws import Draws
from .sources import Source

MAX_K = 30
# These K are those of the paper's Figure 5. Only their tests are corrected and shown on the page.
TESTED_KS = (5, 10, 20)


@dataclass
class Point:
    recall: float
    p_value: float | None
    is_least: bool
    p_corrected: float | None = None


@dataclass(frozen=True)
class Recalls:
    # The references are the learners, or one group of people, whose best curricula are sought.
    references: Sequence[Source]
    measure: str
    # This counts the curricula that every reference has scored.
    curricula: int
    # The integer keys of these two are K.
    chance: dict[int, float]
    points: dict[Source, dict[int, Point]]

    @property
    def reference_name(self) -> str:
        return "learners" if self.references[0].kind == "learner" else self.references[0].name


def choose_learners(learners: Sequence[Source], names: Sequence[str]) -> list[Source]:
    """Return the named learners, or by default those that do not replay, as in the paper."""
    known = {each.name.casefold(): each for each in learners}
    for name in names:
        if name.casefold() not in known:
            there_are = formatting.listing([each.name for each in learners], 20) or "none"
            raise ValueError(f"There is no learner {name!r} for Recall. There are: {there_are}.")
    if names:
        return list(dict.fromkeys(known[name.casefold()] for name in names))
    return [each for each in learners if not each.is_one_of(REPLAY_LEARNERS)] or list(learners)


def measure_recall(
    designers: Sequence[Source], candidates: Sequence[Source], draws: Draws
) -> list[Recalls]:
    """Compute Recall for each measure on which some of the candidates have a ranking."""
    results = []
    for measure in MEASURES:
        references = [each for each in candidates if each.ranks(measure)]
        if references and (recalls := _recalls(designers, references, measure, draws)).points:
            results.append(recalls)
    return results


def _recalls(
    designers: Sequence[Source], references: Sequence[Source], measure: str, draws: Draws
) -> Recalls:
    is_covered = ~np.isnan(sum(each.scores[measure] for each in references))
    count = int(is_covered.sum())
    tops = [Rankings(np.where(is_covered, each.scores[measure], np.nan)) for each in references]
    wanted = {k: rankings.in_any_top(tops, k) for k in range(1, min(MAX_K, count) + 1)}
    points: dict[Source, dict[int, Point]] = {}
    family = []
    for designer in designers:
        if rankings.all_tie(designer.scores[measure][is_covered]):
            continue
        scores = relabelled(designer.scores[measure], draws.relabellings)
        moved = Rankings(np.where(is_covered, scores, np.nan))
        is_usable = (moved.counts >= moved.counts[0] / 2) & (count >= MIN_CURRICULA)
        points[designer] = {}
        for k in range(1, min(len(wanted), moved.counts[0]) + 1):
            values = moved.recall(k, wanted[k])
            null = np.where(is_usable, values, np.nan)
            point = Point(float(values[0]), permutations.p_value(null), permutations.is_least(null))
            points[designer][k] = point
            if k in TESTED_KS:
                family.append((point, null))
    adjusted = permutations.corrected([null for _, null in family])
    for (point, _), p in zip(family, adjusted, strict=True):
        point.p_corrected = p
    chance = {k: float(each.sum()) / count for k, each in wanted.items()}
    return Recalls(references, measure, count, chance, points)
