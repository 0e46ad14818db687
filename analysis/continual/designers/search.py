"""The `search` designer simulates a few curricula, predicts which to try next, and repeats.

Its model is a Gaussian process, in which two curricula are similar if they teach each class at
about the same position.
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
# This is the variance of the noise, where the variance between curricula is 1.
NOISE = 0.01
# This many standard deviations are added to a prediction, so that uncertain curricula get tried.
EXPLORATION = 1.0

Curriculum = tuple[Task, ...]


def search(
    simulate: Callable[[Orders], Floats], curricula: Curricula, budget: int, rng: Generator
) -> Ranking:
    """Rank every curriculum tried. The calls of `simulate` train at most `budget` nodes."""
    tried: dict[Curriculum, float] = {}
    left = budget
    for rounds_left in range(ROUNDS + 1, 0, -1):
        candidates = [each for each in _candidates(curricula, tried, rng) if each not in tried]
        if tried and candidates:
            bounds = _upper_confidence_bound(tried, candidates)
            candidates = [candidates[index] for index in np.argsort(-bounds, kind="stable")]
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
    """Shuffle all the curricula or, if they are many, a sample and some near the best."""
    if isinstance(curricula, Orders) or curricula.count <= CANDIDATES:
        return curricula.take(rng.permutation(curricula.count)[:CANDIDATES]).to_list()
    candidates = curricula.sample(CANDIDATES // 4 if tried else CANDIDATES, rng).to_list()
    moves = local_search.moves(len(curricula.units))
    for best in heapq.nlargest(3, tried, key=tried.__getitem__):
        position_of = {member: position for position, task in enumerate(best) for member in task}
        order = np.argsort([position_of[unit[0]] for unit in curricula.units], kind="stable")
        # Each neighbour is one, two or three moves away from one of the best curricula.
        near = np.tile(order, (CANDIDATES // 4, 1))
        for start in range(3):
            moved = near[start * len(near) // 3 :]
            moved[:] = np.take_along_axis(moved, rng.choice(moves, len(moved)), axis=1)
        candidates += curricula.arrange(near).to_list()
    distinct = list(dict.fromkeys(candidates))
    return [distinct[index] for index in rng.permutation(len(distinct))]


def _within_budget(candidates: list[Curriculum], nodes: int) -> tuple[list[Curriculum], int]:
    """Return the first candidates that fit in `nodes` shared nodes, and their cost."""
    prefixes: set[Curriculum] = set()
    for count, each in enumerate(candidates):
        new = {each[:end] for end in range(1, len(each) + 1)} - prefixes
        if len(prefixes) + len(new) > nodes:
            return candidates[:count], len(prefixes)
        prefixes |= new
    return candidates, len(prefixes)


def _upper_confidence_bound(tried: dict[Curriculum, float], candidates: list[Curriculum]) -> Floats:
    """Return each candidate's predicted score plus a multiple of its uncertainty."""
    positions = _positions(Orders.from_curricula([*tried, *candidates]))
    similarity = _kernel(positions, positions[: len(tried)])
    known, others = similarity[: len(tried)], similarity[len(tried) :]
    scores = np.nan_to_num(list(tried.values()))
    factor = cho_factor(known + NOISE * np.eye(len(tried)))
    predicted = others @ cho_solve(factor, (scores - scores.mean()) / (scores.std() or 1))
    variance = 1 - (others * cho_solve(factor, others.T).T).sum(axis=1)
    return np.asarray(predicted + EXPLORATION * np.sqrt(variance.clip(0)))


def _positions(orders: Orders) -> Indices:
    """Return the task in which each class is taught, with the shape (curricula, classes)."""
    members = membership(orders.tasks, 1 + max(map(max, orders.tasks)))
    return np.asarray(sum(task * members[column] for task, column in enumerate(orders.rows.T)))


def _kernel(these: Indices, those: Indices) -> Floats:
    """Return similarities: 1 for the same curriculum, and about 0.4 for unrelated ones."""
    usual_shift = these.shape[1] * (these.max() + 1) / 3
    moved, shifted = cdist(these, those, "hamming"), cdist(these, those, "cityblock") / usual_shift
    return np.asarray(np.exp(-(moved + shifted) / 2))
