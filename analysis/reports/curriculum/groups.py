"""Groups of participants are contrasted where there are too few curricula to rank."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analysis.stats import contrasts, formatting, permutations
from analysis.stats.catalogue import Catalogue
from analysis.stats.contrasts import Estimate, Group
from analysis.stats.effectiveness import MEASURES, TIE_DECIMALS, Floats, Indices
from analysis.stats.rankings import MIN_CURRICULA
from analysis.stats.runs import Runs

from .sources import Source

BEST_AND_WORST = "best − worst for "
# These are the indices of the curricula on each side of a contrast.
Sides = tuple[Indices, Indices]


@dataclass(frozen=True)
class Contrast:
    people: Source
    # The family is "machine" (a machine's best against its worst), "group" or "pair".
    family: str
    name: str
    measure: str
    counts: tuple[int, int]
    # The interval and p are corrected within the family, by Bonferroni's method.
    estimate: Estimate
    hedges_g: float | None

    @property
    def is_significant(self) -> bool:
        return permutations.is_significant(self.estimate.p_corrected)


def compare(people: Source, machines: Sequence[Source], catalogue: Catalogue) -> list[Contrast]:
    results = []
    for measure in MEASURES:
        covered = people.covered(measure)
        singles = {catalogue.texts[index]: np.array([index]) for index in covered}
        groups = {name: np.intersect1d(indices, covered) for name, indices in people.groups.items()}
        families = {
            "machine": _best_and_worst(machines, measure, covered),
            "group": _each_pair(
                {name: indices for name, indices in groups.items() if len(indices)}
            ),
            "pair": _each_pair(singles) if len(covered) < MIN_CURRICULA else {},
        }
        for family, named in families.items():
            results += [
                _contrast(people, family, name, measure, sides, len(named))
                for name, sides in named.items()
            ]
    # A first stage often has one person to an order, and pairs of single people say nothing.
    return [each for each in results if not people.search or each.estimate.p_value is not None]


def _best_and_worst(machines: Sequence[Source], measure: str, covered: Indices) -> dict[str, Sides]:
    """Find each machine's best and worst of people's curricula. Equal picks share a test."""
    pickers = defaultdict(list)
    for machine in machines:
        shared = np.intersect1d(covered, machine.covered(measure))
        scores = machine.scores[measure][shared].round(TIE_DECIMALS)
        if 1 < len(shared) < MIN_CURRICULA and np.ptp(scores):
            ends = tuple(tuple(shared[scores == end]) for end in (scores.max(), scores.min()))
            pickers[ends].append(machine.name)
    return {
        BEST_AND_WORST + formatting.listing(names): (np.array(best), np.array(worst))
        for (best, worst), names in pickers.items()
    }


def _each_pair(indices: dict[str, Indices]) -> dict[str, Sides]:
    return {f"{a} − {b}": (indices[a], indices[b]) for a, b in itertools.combinations(indices, 2)}


def _contrast(
    people: Source, family: str, name: str, measure: str, sides: Sides, test_count: int
) -> Contrast:
    runs = people.runs
    assert runs is not None
    values = runs.values[:, 0] if measure == "alpha" else _linear_f(runs)
    a, b = (values[np.isin(runs.curricula, indices)] for indices in sides)
    weights = {Group(v.tolist(), [None] * len(v)): sign for v, sign in ((a, 1), (b, -1))}
    estimate = contrasts.estimate(weights, 1 - (1 - contrasts.LEVEL) / test_count)
    hedges_g = None
    if estimate.p_value is not None:
        estimate = replace(estimate, p_corrected=min(estimate.p_value * test_count, 1))
        dof = len(a) + len(b) - 2
        pooled_sd = ((len(a) * a.var() + len(b) * b.var()) / dof) ** 0.5
        hedges_g = float(estimate.value / pooled_sd * (1 - 3 / (4 * dof - 1)))
    return Contrast(people, family, name, measure, (len(a), len(b)), estimate, hedges_g)


def _linear_f(runs: Runs) -> Floats:
    """Give each run a value whose mean over a curriculum is its F, by the delta method."""
    means, f = runs.means[runs.curricula], runs.scores["f"][runs.curricula]
    (alpha, beta), (alpha_step, beta_step) = means.T, (runs.values - means).T
    slope = 2 / np.where(np.isnan(f), np.nan, alpha * beta + 1) ** 2
    return np.asarray(f + slope * (alpha_step - alpha**2 * beta_step))
