"""A schedule puts given examples in order, so that conditions can differ in order alone."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

SCHEDULES = ("interleaved", "blocked", "runs-N", "easy-first")
EASIEST_SHARE = 0.1


def is_schedule(name: str) -> bool:
    return _run_length(name) is not None or name == "blocked"


def draw_examples(members: Sequence[Sequence[int]], count: int, rng: Generator) -> list[list[int]]:
    """Share `count` trials evenly among the classes, and draw each class's examples.

    An example repeats only once all the members of its class have been drawn.
    """
    quotas = np.bincount(np.resize(rng.permutation(len(members)), count), minlength=len(members))
    return [shuffled_rounds(own, quota, rng) for own, quota in zip(members, quotas, strict=True)]


def shuffled_rounds(examples: Sequence[int], count: int, rng: Generator) -> list[int]:
    """Go through all the examples, in a new order each time, until there are `count`."""
    rounds = [rng.permutation(examples) for _ in range(count // len(examples) + 1)]
    return [int(each) for each in np.concatenate(rounds)[:count]]


def arrange(
    name: str,
    examples: Sequence[Sequence[int]],
    turn: int,
    rng: Generator,
    difficulties: NDArray[np.float64] | None = None,
) -> list[int]:
    """Order what `draw_examples` gave. `turn` counts the people who had this schedule before."""
    piles = [
        deque(_order_within_class(own, rng, difficulties if name == "easy-first" else None))
        for own in examples
    ]
    if (length := _run_length(name)) is None:
        return [each for label in class_order(len(piles), turn) for each in piles[label]]
    ordered: list[int] = []
    previous = None
    while left := [label for label, pile in enumerate(piles) if pile]:
        for label in _shuffled_round(left, previous, piles, length, rng):
            ordered += [piles[label].popleft() for _ in range(min(length, len(piles[label])))]
            previous = label
    return ordered


def class_order(count: int, turn: int) -> list[int]:
    """Give a row of a balanced Latin square (Williams 1949).

    Over `count` turns, or twice as many if that is odd, each class takes each position equally
    often, and follows each other class equally often.
    """
    steps = [(place + 1) // 2 * (1 if place % 2 else -1) for place in range(count)]
    row = [(step + turn) % count for step in steps]
    return row[::-1] if count % 2 and turn // count % 2 else row


def _run_length(name: str) -> int | None:
    if match := re.fullmatch(r"runs-([1-9][0-9]{0,3})", name):
        return int(match[1])
    return 1 if name in ("interleaved", "easy-first") else None


def _shuffled_round(
    labels: list[int], previous: int | None, piles: list[deque[int]], length: int, rng: Generator
) -> list[int]:
    """Shuffle a round so that, of three or more classes, none follows itself now or in the next."""
    staying = [label for label in labels if len(piles[label]) > length]
    while True:
        order: list[int] = rng.permutation(labels).tolist()
        if len(piles) < 3 or len(labels) < 2:
            return order
        if order[0] != previous and staying != [order[-1]]:
            return order


def _order_within_class(
    examples: Sequence[int], rng: Generator, difficulties: NDArray[np.float64] | None
) -> Iterator[int]:
    """Shuffle each pass through a class's distinct examples, so that repeats still come last."""
    distinct = max(len(set(examples)), 1)
    for start in range(0, len(examples), distinct):
        waiting: list[int] = rng.permutation(examples[start : start + distinct]).tolist()
        if difficulties is None or start:
            yield from waiting
            continue
        waiting.sort(key=difficulties.__getitem__)
        # The limit is a rank in the class, and rises from its easiest tenth to all of it.
        limits = np.ceil(np.linspace(EASIEST_SHARE, 1, distinct) * distinct - 1e-9).astype(int)
        for shown, limit in enumerate(limits):
            yield waiting.pop(rng.integers(max(limit - shown, 1)))
