"""Local search is used when there are too many curricula for an exact method."""

import functools
import itertools
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from analysis.continual.orders import Grouping, Indices, Orders
from analysis.stats.effectiveness import Floats

MOVES_AT_ONCE = 400
RESTART_MOVES = 3


@functools.lru_cache(maxsize=1)
def moves(count: int) -> Indices:
    """Return the moves: swaps, and reversals that keep each position with its mirror."""
    rearrangements, half = [], count // 2
    for a, b in itertools.combinations(range(count), 2):
        rearrangements.append(swap := np.arange(count))
        swap[[a, b]] = b, a
        if b < half:
            rearrangements.append(reversal := np.arange(count))
            for side in (reversal, reversal[::-1]):
                side[a : b + 1] = side[a : b + 1][::-1].copy()
    return np.array(rearrangements)


def maximise(
    score: Callable[[Orders], Floats], grouping: Grouping, rounds: int, rng: Generator
) -> Indices:
    """Return the best order found. At each local maximum, restart near the best so far."""
    every = moves(len(grouping.units))
    batches = np.array_split(rng.permutation(every), -(-len(every) // MOVES_AT_ONCE))
    best = current = rng.permutation(len(grouping.units))
    best_score = current_score = -np.inf
    idle = 0
    for batch in itertools.islice(itertools.cycle(batches), rounds):
        scores = score(grouping.arrange(current[batch]))
        idle += 1
        if scores.max() > current_score + 1e-12:
            current, current_score, idle = current[batch[scores.argmax()]], scores.max(), 0
        if current_score > best_score:
            best, best_score = current, current_score
        if idle >= len(batches):
            current, current_score = best, -np.inf
            for move in rng.choice(every, RESTART_MOVES):
                current = current[move]
    return best
