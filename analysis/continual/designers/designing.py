"""This module runs the designers of a checked plan, for a job and for a notebook alike."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from analysis.continual.data import Data, Vectors
from analysis.continual.distance_files import DistanceTable
from analysis.continual.orders import Grouping
from analysis.stats.effectiveness import TIE_DECIMALS

from . import Progress, Ranking, distances, top
from .options import METRICS
from .planning import Plan

MAX_IN_FULL, DEFAULT_TOP = 40_320, 100
MEAN_DISTANCES = (
    "There are no prototypes to average, so two tasks are as far apart as their classes on average."
)

# This returns the features that the named designer takes to represent each class.
SampleVectors = Callable[[str], Sequence[Vectors]]


def rank(
    plan: Plan,
    sample_vectors: SampleVectors,
    load_data: Callable[[], Data],
    on_progress: Progress = lambda done, total: None,
) -> dict[str, Ranking]:
    """Return each source's best curricula. Features are asked for only where they are needed."""
    curricula = plan.selection.curricula
    is_long = isinstance(curricula, Grouping) and curricula.count > MAX_IN_FULL
    count = plan.options.top or (DEFAULT_TOP if is_long else None)
    rankings: dict[str, Ranking] = {}
    for name in plan.options.designers:
        if name == "search":
            # The other designers need no torch.
            from . import learner_search

            rankings |= learner_search.run(plan, load_data(), on_progress)
        elif name == "random":
            rankings[name] = _rank_at_random(plan, count)
        else:
            rankings[name] = _rank_by_paper(plan, name, sample_vectors, count, on_progress)
    return {name: each.best(count) for name, each in rankings.items()}


def cautions(name: str, ranking: Ranking) -> Iterator[str]:
    """Yield what a reader of the scores must know."""
    if ranking.note:
        yield f"{name}: {ranking.note}"
    if (count := ranking.orders.count) > 1 and np.ptp(ranking.scores.round(TIE_DECIMALS)) == 0:
        yield f"All {count:,} curricula listed tie for {name}, so their order means nothing."


def _rank_by_paper(
    plan: Plan, name: str, sample_vectors: SampleVectors, count: int | None, on_progress: Progress
) -> Ranking:
    classes, curricula = plan.selection.classes, plan.selection.curricula
    if isinstance(plan.material, DistanceTable):
        apart = distances.Distances(plan.material.between(classes))
    else:
        metric = METRICS.get(name, "cosine")
        apart = distances.measure(classes, sample_vectors(name), metric, on_progress)
    ranking = top.rank(apart, curricula, count, plan.options.seed, on_progress)
    sizes = set(map(len, ranking.orders.tasks))
    if apart.prototypes is None and len(sizes) == 1 < max(sizes):
        return dataclasses.replace(ranking, note=f"{ranking.note} {MEAN_DISTANCES}".strip())
    return ranking


def _rank_at_random(plan: Plan, count: int | None) -> Ranking:
    # This stream is not the one that drew any sample, with which it would otherwise agree.
    curricula, rng = plan.selection.curricula, np.random.default_rng([plan.options.seed, 1])
    if count and isinstance(curricula, Grouping):
        orders = curricula.sample(count, rng)
    else:
        orders = curricula.take(range(curricula.count))
    return Ranking(orders, rng.random(orders.count))
