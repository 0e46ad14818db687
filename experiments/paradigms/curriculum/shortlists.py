"""Chooses the curricula of a staged search, where machines have ranked more than it can hold."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Scores = NDArray[np.float64]


def tabulate(rankings: Collection[Mapping[str, float]]) -> tuple[list[str], Scores]:
    """Returns every ranked curriculum, and a row of scores for each ranking. A gap is NaN."""
    names = sorted({name for ranking in rankings for name in ranking})
    return names, np.array([[ranking.get(name, np.nan) for name in names] for ranking in rankings])


def choose(scores: Scores, most: int, rng: Generator) -> NDArray[np.int64]:
    """Picks columns: half are the rankings' best, taken in turn, and half are random.

    The random half keeps good curricula within reach if the machines are wrong about people.
    """
    ranked = np.flatnonzero(np.isfinite(scores).any(axis=0))
    if len(ranked) <= most:
        return ranked
    shuffled = rng.permutation(ranked)
    # A stable sort of shuffled columns breaks ties at random, and puts NaN last.
    tops = [shuffled[np.argsort(-row[shuffled], kind="stable")[:most]] for row in scores]
    turns = (
        column
        for columns in zip(*tops, strict=True)
        for row, column in zip(scores, columns, strict=True)
        if np.isfinite(row[column])
    )
    best = list(dict.fromkeys(turns))[: most // 2]
    others = rng.choice(np.setdiff1d(ranked, best), most - len(best), replace=False)
    return np.sort(np.array([*best, *others], np.int64))


def describe(chosen_count: int, ranked_count: int, possible_count: int) -> str:
    """Says how the study's curricula fall short of all the possible ones, if they do."""
    if chosen_count >= possible_count:
        return ""
    which = f"The study has the {chosen_count:,} curricula that were ranked."
    if chosen_count < ranked_count:
        which = (
            f"The study can hold {chosen_count:,} of the {ranked_count:,} ranked curricula. Half "
            "are the machines' best, and half were drawn at random from the rest."
        )
    return (
        f"{which} A random control is drawn from these alone, and not from all "
        f"{possible_count:,} orders, so it may be harder to beat."
    )
