"""This module computes Spearman's ρ, the discrepancy H and Recall@K for many rankings at once.

A ranking is a row of scores, with NaN for a curriculum that it lacks. H and Recall are their exact
means over all the ways to break ties, so the order of curricula never matters.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .effectiveness import TIE_DECIMALS, Floats, Indices

# With fewer curricula than this, statistics of rankings mean little.
MIN_CURRICULA = 10
BINS = 5


class Rankings:
    def __init__(self, scores: Floats) -> None:
        scores = np.atleast_2d(scores).round(TIE_DECIMALS)
        self.is_scored = ~np.isnan(scores)
        self.counts = self.is_scored.sum(axis=1)
        scores[~self.is_scored] = -np.inf
        # `order`, `falling` and `ties` have the shape (rankings, ranks), with the best first.
        self.order = np.argsort(-scores, axis=1)
        self.falling = np.take_along_axis(scores, self.order, axis=1)
        is_new = np.ones(scores.shape, bool)
        is_new[:, 1:] = self.falling[:, 1:] != self.falling[:, :-1]
        self.ties = is_new.cumsum().reshape(scores.shape) - 1
        # Each group of tied curricula has a size, and a count of the curricula that are better.
        starts = np.flatnonzero(is_new)
        self.tie_sizes, self.better = np.diff(starts, append=is_new.size), starts % scores.shape[1]

    @cached_property
    def unit_ranks(self) -> Floats:
        """The ranks are centred and scaled to length 1, or are NaN if all the scores tie."""
        middles = (self.better + (self.tie_sizes - 1) / 2)[self.ties]
        ranks = self._by_curriculum((self.counts[:, None] - 1) / 2 - middles) * self.is_scored
        lengths = np.linalg.norm(ranks, axis=1, keepdims=True)
        return np.asarray(ranks / np.where(lengths > 0, lengths, np.nan))

    def in_top(self, k: int) -> Floats:
        """Return each curriculum's chance of being among the best k once ties are broken."""
        return self._by_curriculum(self._in_top(k, self.ties))

    def recall(self, k: int, wanted: Floats) -> Floats:
        """Return the share of the best k that is wanted, or NaN for a ranking shorter than k."""
        is_long, last = self.counts >= k, self.ties[:, k - 1]
        depth = (self.better + self.tie_sizes)[last[is_long]].max(initial=k)
        values = self._in_top(k, self.ties[:, :depth]) * wanted[self.order[:, :depth]]
        return np.where(is_long, values.sum(axis=1) / k, np.nan)

    def top_bin_sizes(self) -> Indices:
        finite = np.nan_to_num(self.falling, neginf=0)
        best, worst = finite[:, 0], finite[np.arange(len(finite)), self.counts - 1]
        edges = (best - (best - worst) / BINS).round(TIE_DECIMALS)
        return np.asarray((self.falling >= edges[:, None]).sum(axis=1).clip(min=1))

    def mixtures(self, depths: Indices, rows: Any) -> Any:
        """Average the tied curricula's rows at each of a ranking's first `depths` ranks."""
        is_needed = self.ties <= np.take_along_axis(self.ties, depths[:, None] - 1, axis=1)
        ties = self.ties[is_needed]
        shape = len(self.tie_sizes), self.order.shape[1]
        means = sparse.csr_array((1 / self.tie_sizes[ties], (ties, self.order[is_needed])), shape)
        return (means @ rows)[self.ties[np.arange(shape[1]) < depths[:, None]]]

    def _in_top(self, k: int, ties: Indices) -> Floats:
        return np.asarray(((k - self.better[ties]) / self.tie_sizes[ties]).clip(0, 1))

    def _by_curriculum(self, by_rank: Floats) -> Floats:
        values = np.empty(by_rank.shape)
        np.put_along_axis(values, self.order, by_rank, axis=1)
        return values


def on_shared(a: Floats, b: Floats) -> tuple[Rankings, Rankings]:
    """Rank both arrays, row by row, over the curricula that both have scored."""
    is_missing = np.isnan(a) | np.isnan(b)
    return Rankings(np.where(is_missing, np.nan, a)), Rankings(np.where(is_missing, np.nan, b))


def spearman(a: Rankings, b: Rankings) -> Floats:
    """Return ρ for each row, or NaN where all the scores of either ranking tie."""
    return np.asarray((a.unit_ranks * b.unit_ranks).sum(axis=1).clip(-1, 1))


def discrepancy(a: Rankings, b: Rankings, positions: Indices) -> Floats:
    """Return H from the class at each position of each curriculum, or NaN where ρ is NaN."""
    count, width = positions.shape
    cells = (np.arange(count).repeat(width), (positions + width * np.arange(width)).ravel())
    one_hot = sparse.csr_array((np.ones(positions.size), cells), (count, width**2))
    tops = a.top_bin_sizes(), b.top_bin_sizes()
    depths = np.maximum(*tops)
    alike = a.mixtures(depths, one_hot).multiply(b.mixtures(depths, one_hot)).sum(axis=1) / width
    rows, ranks = np.nonzero(np.arange(depths.max()) < depths[:, None])
    weights = sum((ranks < top[rows]) / top[rows] for top in tops) / 2
    values = (1 - np.bincount(rows, weights * alike)).clip(0, 1)
    return np.where(np.isnan(spearman(a, b)), np.nan, values)


def in_any_top(rankings: Sequence[Rankings], k: int) -> Floats:
    """Return each curriculum's chance of being in the best k of any of these single rankings."""
    return np.asarray(1 - np.prod([1 - each.in_top(k)[0] for each in rankings], axis=0))


def all_tie(scores: Floats) -> bool:
    return len(np.unique(scores[~np.isnan(scores)].round(TIE_DECIMALS))) < 2
