"""This module finds the paper's designer's best curricula, by a method that suits their number."""

import heapq
import itertools
from functools import partial

import numpy as np

from analysis.continual.orders import Curricula, Grouping, Orders, Task, membership

from . import Progress, Ranking, exact, local_search, paper
from .distances import Distances

MAX_LISTED = 8_000_000
LISTED_AT_ONCE = 50_000
MAX_ORDERS_TRIED = 100_000
LOCAL_SEARCH_ROUNDS = 2000
INEXACT = "There are too many curricula to be exact. These are the best that a local search found."


def rank(
    distances: Distances,
    curricula: Curricula,
    count: int | None = None,
    seed: int = 0,
    on_progress: Progress = lambda done, total: None,
) -> Ranking:
    """Rank the best `count` curricula, or all. The note says if that may not be exact."""
    if count is None or isinstance(curricula, Orders) or curricula.count <= LISTED_AT_ONCE:
        return _ranked(distances, curricula.take(range(curricula.count)), count)
    units, sizes = curricula.units, curricula.sizes
    if len(units) <= exact.MAX_CLASSES:
        if set(sizes) == {1} and len(set(map(len, units))) == 1:
            return _rank_whole_units(distances, curricula, count)
        is_uneven = len(set(sizes)) > 1 and len(units) == len(distances.matrix)
        if is_uneven and curricula.count > MAX_LISTED:
            return _rank_uneven_tasks(distances, curricula, count)
    if curricula.count <= MAX_LISTED:
        return _rank_by_listing(distances, curricula, count, on_progress)
    return _rank_by_local_search(distances, curricula, count, seed)


def _ranked(distances: Distances, orders: Orders, count: int | None, note: str = "") -> Ranking:
    return Ranking(orders, paper.scores(distances, orders), note).best(count)


def _rank_whole_units(distances: Distances, grouping: Grouping, count: int) -> Ranking:
    members = membership(grouping.units, len(distances.matrix))
    matrix = distances.between(members / len(grouping.units[0]))
    if distances.metric == "euclidean":
        matrix /= matrix.max() or 1
    candidates = [order for _, order in itertools.islice(exact.descending(matrix), count)]
    return _ranked(distances, grouping.arrange(np.array(candidates)), count)


def _rank_uneven_tasks(distances: Distances, grouping: Grouping, count: int) -> Ranking:
    """Go down the class orders, whose scores bound those of the curricula not yet seen."""
    candidates: dict[tuple[Task, ...], float] = {}
    classes = [unit[0] for unit in grouping.units]
    orders = exact.descending(distances.matrix[np.ix_(classes, classes)])
    note = f"These are the best that hold one of the {MAX_ORDERS_TRIED:,} best class orders."
    for _ in range(MAX_ORDERS_TRIED // 1000):
        bounds, batch = zip(*itertools.islice(orders, 1000), strict=True)
        arranged = grouping.arrange(np.array(batch))
        candidates.update(zip(arranged.to_list(), paper.scores(distances, arranged), strict=True))
        best = heapq.nlargest(count, candidates, key=candidates.__getitem__)
        if len(best) == count and candidates[best[-1]] >= bounds[-1] - 1e-12:
            note = ""
            break
    return _ranked(distances, Orders.from_curricula(best), count, note)


def _rank_by_listing(
    distances: Distances, grouping: Grouping, count: int, on_progress: Progress
) -> Ranking:
    scores = np.empty(grouping.count)
    for start in range(0, grouping.count, LISTED_AT_ONCE):
        on_progress(start, grouping.count)
        indices = range(start, min(start + LISTED_AT_ONCE, grouping.count))
        scores[start : indices.stop] = paper.scores(distances, grouping.take(indices))
    return _ranked(distances, grouping.take(np.argsort(-scores, kind="stable")[:count]), count)


def _rank_by_local_search(
    distances: Distances, grouping: Grouping, count: int, seed: int
) -> Ranking:
    # Tasks of several classes take longer to score.
    rounds = LOCAL_SEARCH_ROUNDS if set(grouping.sizes) == {1} else LOCAL_SEARCH_ROUNDS // 4
    score, rng = partial(paper.scores, distances), np.random.default_rng(seed)
    best = local_search.maximise(score, grouping, rounds, rng)
    near = grouping.arrange(np.vstack([best, best[local_search.moves(len(best))]]))
    return _ranked(distances, near.distinct(), count, INEXACT)
