"""The `search` designer simulates a few curricula, predicts which to try next, and repeats.

The rounds take the seeds in turn, so a promising curriculum is tried with several of them, and one
lucky run does not win.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment

from analysis.continual.orders import Curricula, Grouping, Orders, Task, membership
from analysis.stats.effectiveness import Floats, f_score

from . import Ranking, local_search, surrogate

FIRST_SHARE = 0.2
BALANCED_CURRICULA = 100
ROUNDS = 12
# Up to this many curricula are all candidates in each round.
MAX_LISTED = 5040
# Of more curricula, the candidates are so many random ones, near the best, and built by the model.
RANDOM_CANDIDATES, NEAR_CANDIDATES, BUILT_CANDIDATES = 500, 300, 100
LEADERS = 3
# This many standard deviations are added to a prediction, so that uncertain curricula get tried.
EXPLORATION = 2.5
# The model's memory is quadratic in the runs, so it keeps only the best ones beyond this.
MAX_MODELLED_RUNS = 1000
PREDICTED_AT_ONCE = 1000

Curriculum = tuple[Task, ...]
# This trains the curricula with a seed, and returns what `Engine.sweep` does.
Simulate = Callable[[Orders, int], Floats]


@dataclass(frozen=True)
class _Run:
    curriculum: Curriculum
    seed: int
    # These are α, and the first task's accuracy after the first task and after the last.
    accuracies: tuple[float, float, float]


def search(
    simulate: Simulate,
    curricula: Curricula,
    budget: int,
    rng: Generator,
    seeds: Sequence[int] = (0,),
    measure: str = "f",
) -> Ranking:
    """Rank the curricula tried, by the estimate of their `f` or `alpha` over the seeds.

    The calls of `simulate` train at most `budget` nodes.
    """
    runs: list[_Run] = []
    left, round_count = budget, max(ROUNDS, len(seeds))
    for number in range(round_count):
        if left < curricula.task_count:
            break
        seed = seeds[number % len(seeds)]
        if runs:
            tried = {run.curriculum for run in runs if run.seed == seed}
            model, allowed = _Model(runs, len(seeds), measure), left // (round_count - number)
            best = _promising(curricula, model, len(tried) + max(allowed, 1), rng)
            candidates = [each for each in best if each not in tried]
        else:
            allowed = int(FIRST_SHARE * budget)
            candidates = _balanced(_random(curricula, max(allowed, RANDOM_CANDIDATES), rng))
        batch, cost = _within_budget(candidates, max(allowed, curricula.task_count))
        if batch:
            ends = simulate(Orders.from_curricula(batch), seed)[:, [-1, 0, -1], [0, 1, 1]].tolist()
            runs += [_Run(each, seed, tuple(row)) for each, row in zip(batch, ends, strict=True)]
            left -= cost
    return _Model(runs, len(seeds), measure).ranking()


class _Model:
    """It predicts F from its parts, since α depends most on the last tasks and β on the first."""

    def __init__(self, runs: list[_Run], seed_count: int, measure: str) -> None:
        self._measure, self._seed_count = measure, seed_count
        self._found = defaultdict(list)
        for run in runs:
            self._found[run.curriculum].append(run.accuracies)
        accuracies = np.array([run.accuracies for run in runs])
        kept = np.sort(np.argsort(-self._score(*accuracies.T), kind="stable")[:MAX_MODELLED_RUNS])
        orders = Orders.from_curricula(runs[index].curriculum for index in kept)
        self._tried, self._task_count = orders.distinct(), orders.task_count
        self._positions, seeds = surrogate.positions(orders), np.array([run.seed for run in runs])
        apart = self._differences(orders)
        self._surrogates = [
            surrogate.Surrogate(apart, seeds[kept], column, seed_count)
            for column in accuracies[kept].T[: 3 if measure == "f" else 1]
        ]

    def ranking(self) -> Ranking:
        """Rank the curricula tried. One that has had every seed needs no prediction."""
        scores = self.predict(self._tried)
        for index, curriculum in enumerate(self._tried.to_list()):
            if len(found := self._found[curriculum]) == self._seed_count:
                scores[index] = self._score(*np.mean(found, axis=0))
        finite = np.flatnonzero(np.isfinite(scores))
        return Ranking(self._tried.take(finite), scores[finite]).best()

    def predict(self, orders: Orders, deviations: float = 0) -> Floats:
        """With `deviations`, each accuracy is moved that far in the direction that scores best."""
        moves = list(zip(self._surrogates, (deviations, -deviations, deviations), strict=False))
        scores = []
        for part in np.array_split(np.arange(orders.count), -(-orders.count // PREDICTED_AT_ONCE)):
            apart = self._differences(orders.take(part))
            scores.append(self._score(*(each.predict(apart, move) for each, move in moves)))
        return np.concatenate(scores)

    def effects(self, curriculum: Curriculum) -> Floats:
        """Return the score's gain, up to a constant, from teaching each class in each task."""
        apart = self._differences(Orders.from_curricula([curriculum]))
        parts = (
            each.predict(apart) + each.effects(apart, self._positions, self._task_count)
            for each in self._surrogates
        )
        return np.nan_to_num(self._score(*parts))

    def _differences(self, orders: Orders) -> Floats:
        return surrogate.differences(surrogate.positions(orders), self._positions, self._task_count)

    def _score(self, alpha: Floats, *first_task: Floats) -> Floats:
        return f_score(alpha, first_task[0] - first_task[1]) if self._measure == "f" else alpha


def _promising(curricula: Curricula, model: _Model, count: int, rng: Generator) -> list[Curriculum]:
    """Return so many candidates, in descending order of their optimistic predictions."""
    if isinstance(curricula, Orders) or curricula.count <= MAX_LISTED:
        candidates = _random(curricula, MAX_LISTED, rng)
    else:
        leaders = model.ranking().best(LEADERS).orders.to_list()
        listed = [*leaders, *curricula.sample(RANDOM_CANDIDATES, rng).to_list()]
        for leader in leaders:
            listed += _near(curricula, leader, rng).to_list()
            listed += _built(curricula, model.effects(leader), rng).to_list()
        candidates = Orders.from_curricula(listed).distinct()
    bounds = model.predict(candidates, EXPLORATION)
    return candidates.take(np.argsort(-bounds, kind="stable")[:count]).to_list()


def _random(curricula: Curricula, count: int, rng: Generator) -> Orders:
    listed = curricula.sample(count, rng) if isinstance(curricula, Grouping) else curricula
    return listed.take(rng.permutation(listed.count)[:count]).compact()


def _balanced(orders: Orders) -> list[Curriculum]:
    """Put first some curricula that between them try each class in each task about equally."""
    positions = surrogate.positions(orders)
    overlaps, chosen = np.zeros(orders.count), []
    for _ in range(min(orders.count, BALANCED_CURRICULA)):
        chosen.append(index := int(overlaps.argmin()))
        overlaps += (positions == positions[index]).sum(axis=1)
        overlaps[index] = np.inf
    return orders.take(np.r_[chosen, np.flatnonzero(np.isfinite(overlaps))]).to_list()


def _near(grouping: Grouping, curriculum: Curriculum, rng: Generator) -> Orders:
    """Return curricula that are one, two or three moves away from this one."""
    task_of = {member: number for number, task in enumerate(curriculum) for member in task}
    order = np.argsort([task_of[unit[0]] for unit in grouping.units], kind="stable")
    near, moves = np.tile(order, (NEAR_CANDIDATES, 1)), local_search.moves(len(order))
    for start in range(3):
        moved = near[start * len(near) // 3 :]
        moved[:] = np.take_along_axis(moved, rng.choice(moves, len(moved)), axis=1)
    return grouping.arrange(near)


def _built(grouping: Grouping, effects: Floats, rng: Generator) -> Orders:
    """Place all the classes at once where they do best, with more and more noise for variety.

    Single moves would take far too many rounds to rearrange a hundred classes.
    """
    by_unit = membership(grouping.units, len(effects)) @ (effects - effects.mean(axis=0))
    by_unit -= by_unit.mean(axis=1, keepdims=True)
    places, orders = np.repeat(np.arange(grouping.task_count), grouping.sizes), []
    for noise in np.linspace(0, by_unit.std(), BUILT_CANDIDATES):
        gains = rng.normal(by_unit, noise)[:, places]
        orders.append(linear_sum_assignment(gains.T, maximize=True)[1])
    return grouping.arrange(np.array(orders))


def _within_budget(candidates: list[Curriculum], nodes: int) -> tuple[list[Curriculum], int]:
    """Return the first candidates that fit in `nodes` shared nodes, and their cost."""
    prefixes: set[Curriculum] = set()
    for count, each in enumerate(candidates):
        new = {each[:end] for end in range(1, len(each) + 1)} - prefixes
        if len(prefixes) + len(new) > nodes:
            return candidates[:count], len(prefixes)
        prefixes |= new
    return candidates, len(prefixes)
