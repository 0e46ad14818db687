"""This module simulates studies of every curriculum, and of a few curricula for the same money.

A curriculum's true accuracy is a sum of terms for each class and the task that teaches it, so
curricula that share classes are alike, as real ones are.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy import stats

from analysis.stats.catalogue import Catalogue
from analysis.stats.effectiveness import Floats, Indices
from analysis.stats.permutations import MIN_RELABELLINGS, ROUNDING, SIGNIFICANCE
from analysis.stats.rankings import MIN_CURRICULA, Rankings
from experiments.paradigms.curriculum import curricula

from .assumptions import Assumptions
from .projections import Projection, group_sizes, replication_correlation

MAX_RELABELLINGS = 200


def make_catalogue(task_sizes: list[int]) -> Catalogue:
    classes = [f"{number:03}" for number in range(sum(task_sizes))]
    return Catalogue(map(curricula.write, curricula.every(classes, task_sizes)))


def class_effects(catalogue: Catalogue, count: int, rng: Generator) -> Floats:
    """Draw (count, curricula) effects, each row with mean 0 and standard deviation 1."""
    classes = np.arange(len(catalogue.classes))
    terms = rng.normal(size=(count, len(classes), catalogue.task_counts.max()))
    return np.asarray(stats.zscore(terms[:, classes, catalogue.task_of].sum(axis=2), axis=1))


def simulate(
    assumed: Assumptions, effects: Floats, count: int, rng: Generator
) -> Iterator[Projection]:
    catalogue, rho = make_catalogue(assumed.task_sizes), assumed.options.machine_agreement
    truth, unrelated = (class_effects(catalogue, count, rng) for _ in range(2))
    machine = rho * truth + (1 - rho**2) ** 0.5 * unrelated
    relabellings = catalogue.relabellings(MAX_RELABELLINGS, rng)
    total, few = len(catalogue), assumed.options.few_curricula
    best = few // 2
    ends = np.argsort(-machine, axis=1)[:, np.r_[:best, best - few : 0]] if few < total else None
    random = np.argsort(rng.random(truth.shape), axis=1)[:, :few]

    in_sds = effects / assumed.person_sd
    for people in assumed.participants:
        if people > total:
            study = _SimulatedStudy(truth, people, in_sds, rng)
            can_rank = total >= MIN_CURRICULA and len(relabellings) >= MIN_RELABELLINGS
            agrees = study.ranks_agree(machine, relabellings) if can_rank else None
            yield study.project(f"all {total} curricula", agrees)
        if ends is not None:
            study = _SimulatedStudy(np.take_along_axis(truth, ends, 1), people, in_sds, rng)
            design = f"a machine's {best} best and {few - best} worst"
            yield study.project(design, study.best_beat_worst(best))
            study = _SimulatedStudy(np.take_along_axis(truth, random, 1), people, in_sds, rng)
            yield study.project(f"{few} curricula at random", None)


def notes(assumed: Assumptions) -> Iterator[str]:
    yield "Power is the chance that the report finds any effect of order on final accuracy."
    yield (
        "Power for agreement is with one machine, whose scores correlate with the truth at "
        f"{assumed.options.machine_agreement:g}. With all curricula it is for the test of ρ. "
        "With a few it is for best against worst, which is a smaller claim: it speaks only of "
        "those curricula, and an unrelated machine can pass it by a lucky choice."
    )
    if few := [n for n in assumed.participants if n <= assumed.conditions]:
        yield f"With {few[-1]:,} people or fewer, a study of all curricula has no test."


class _SimulatedStudy:
    """Only means and sums of squares are drawn, in standard deviations between people."""

    def __init__(self, truth: Floats, people: int, effects: Floats, rng: Generator) -> None:
        self.people, self.counts = people, group_sizes(people, truth.shape[1])
        # The study's means and its replication's are both (effects, simulations, curricula).
        self.means, self.repeated = (
            effects[:, None, None] * truth + rng.normal(size=truth.shape) / np.sqrt(self.counts)
            for _ in range(2)
        )
        self.dof = people - len(self.counts)
        self.within = rng.chisquare(self.dof, len(truth))

    def project(self, design: str, agreement: Floats | None) -> Projection:
        """Use the F test, to which the report's permutation test is equal for normal noise."""
        dofs = len(self.counts) - 1, self.dof
        ratio = self._between(slice(None))[1] / dofs[0] / (self.within / dofs[1])
        power = (ratio > stats.f.isf(SIGNIFICANCE, *dofs)).mean(axis=1)
        reliability = replication_correlation(self.means, self.repeated)
        return Projection(design, self.people, len(self.counts), power, reliability, agreement)

    def ranks_agree(self, machine: Floats, relabellings: Indices) -> Floats:
        """Return how often ρ passes the report's test, which relabels the classes."""
        rows = self.means.reshape(-1, len(self.counts))
        ranks = Rankings(rows).unit_ranks.reshape(self.means.shape)
        rhos = Rankings(machine).unit_ranks[:, relabellings] @ ranks.transpose(1, 2, 0)
        p_values = (rhos >= rhos[:, :1] - ROUNDING).mean(axis=1)
        return np.asarray((p_values <= SIGNIFICANCE + ROUNDING).mean(axis=0))

    def best_beat_worst(self, count: int) -> Floats:
        """Return how often the first `count` curricula beat the rest in a two-sided t test."""
        sides = slice(count), slice(count, None)
        (first, spread), (rest, other_spread) = map(self._between, sides)
        variance = (self.within + spread + other_spread) / (self.people - 2)
        error = np.sqrt(variance * sum(1 / self.counts[side].sum() for side in sides))
        critical = stats.t.isf(SIGNIFICANCE / 2, self.people - 2)
        return np.asarray(((first - rest) / error > critical).mean(axis=1))

    def _between(self, indices: slice) -> tuple[Floats, Floats]:
        """Return the mean of these curricula's people, and the sum of squares between them."""
        means, counts = self.means[..., indices], self.counts[indices]
        mean = means @ counts / counts.sum()
        return mean, (means - mean[..., None]) ** 2 @ counts
