"""Our designer: it simulates a few curricula, learns from them which to try next, and repeats.

The model is a Gaussian process. Two curricula are alike if they teach each class at about the
same place.
"""

import heapq
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from analysis.continual.orders import Curricula, Indices, Orders, Task, membership
from analysis.stats.effectiveness import Floats

from . import Ranking, local_search

FIRST_SHARE = 0.25
ROUNDS = 4
CANDIDATES = 5040
# Beside a variance of 1 between curricula.
NOISE = 0.01
# How many standard deviations are added to a prediction, so that unknown ones get tried.
EXPLORATION = 1.0

Curriculum = tuple[Task, ...]


def search(
    simulate: Callable[[Orders], Floats], curricula: Curricula, budget: int, rng: Generator
) -> Ranking:
    """Every curriculum that it tried. All calls of `simulate` together train `budget` nodes."""
    tried: dict[Curriculum, float] = {}
    left = budget
    for rounds_left in range(ROUNDS + 1, 0, -1):
        candidates = [each for each in _candidates(curricula, tried, rng) if each not in tried]
        if tried and candidates:
            bounds = _upper_confidence_bound(tried, candidates)
            candidates = [candidates[place] for place in np.argsort(-bounds, kind="stable")]
        allowed = left // rounds_left if tried else int(FIRST_SHARE * budget)
        batch, cost = _within_budget(candidates, min(max(allowed, curricula.task_count), left))
        if batch:
            tried.update(zip(batch, simulate(Orders.from_curricula(batch)), strict=True))
            left -= cost
    scored = {each: score for each, score in tried.items() if np.isfinite(score)}
    return Ranking(Orders.from_curricula(scored), np.array(list(scored.values()))).best()


def _candidates(
    curricula: Curricula, tried: dict[Curriculum, float], rng: Generator
) -> list[Curriculum]:
    """In random order: all of them or, if they are many, a sample and some near the best."""
    if isinstance(curricula, Orders) or curricula.count <= CANDIDATES:
        return curricula.take(rng.permutation(curricula.count)[:CANDIDATES]).to_list()
    candidates = curricula.sample(CANDIDATES // 4 if tried else CANDIDATES, rng).to_list()
    moves = local_search.moves(len(curricula.units))
    for best in heapq.nlargest(3, tried, key=tried.__getitem__):
        place_of = {member: place for place, task in enumerate(best) for member in task}
        order = np.argsort([place_of[unit[0]] for unit in curricula.units], kind="stable")
        # Each is one, two or three moves away.
        near = np.tile(order, (CANDIDATES // 4, 1))
        for start in range(3):
            moved = near[start * len(near) // 3 :]
            moved[:] = np.take_along_axis(moved, rng.choice(moves, len(moved)), axis=1)
        candidates += curricula.arrange(near).to_list()
    distinct = list(dict.fromkeys(candidates))
    return [distinct[place] for place in rng.permutation(len(distinct))]


def _within_budget(candidates: list[Curriculum], nodes: int) -> tuple[list[Curriculum], int]:
    """The first ones, and their cost. Those that start alike share nodes."""
    prefixes: set[Curriculum] = set()
    for count, each in enumerate(candidates):
        new = {each[:end] for end in range(1, len(each) + 1)} - prefixes
        if len(prefixes) + len(new) > nodes:
            return candidates[:count], len(prefixes)
        prefixes |= new
    return candidates, len(prefixes)


def _upper_confidence_bound(tried: dict[Curriculum, float], candidates: list[Curriculum]) -> Floats:
    """The predicted score, plus some of its uncertainty."""
    places = _places(Orders.from_curricula([*tried, *candidates]))
    similarity = _kernel(places, places[: len(tried)])
    known, others = similarity[: len(tried)], similarity[len(tried) :]
    scores = np.nan_to_num(list(tried.values()))
    factor = cho_factor(known + NOISE * np.eye(len(tried)))
    predicted = others @ cho_solve(factor, (scores - scores.mean()) / (scores.std() or 1))
    variance = 1 - (others * cho_solve(factor, others.T).T).sum(axis=1)
    return np.asarray(predicted + EXPLORATION * np.sqrt(variance.clip(0)))


def _places(orders: Orders) -> Indices:
    """(curricula, classes): the task in which each class is taught."""
    members = membership(orders.tasks, 1 + max(map(max, orders.tasks)))
    return np.asarray(sum(place * members[column] for place, column in enumerate(orders.rows.T)))


def _kernel(these: Indices, those: Indices) -> Floats:
    """1 for the same curriculum, and about 0.4 for two unrelated ones."""
    usual_shift = these.shape[1] * (these.max() + 1) / 3
    moved, shifted = cdist(these, those, "hamming"), cdist(these, those, "cityblock") / usual_shift
    return np.asarray(np.exp(-(moved + shifted) / 2))
