"""The designers are tested against the literal formula, and against listing every order."""

import itertools
import math
from statistics import fmean, pvariance

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from analysis.continual.designers import distances, exact, paper, top
from analysis.continual.orders import Grouping, one_class_per_task

seeds = st.integers(0, 1000)


def literal_score(matrix, order):
    c, n = [None, *order], len(order)
    total = 1 - pvariance([matrix[c[1], c[j]] for j in range(2, n + 1)])
    for t in range(2, n + 1):
        total += matrix[c[t], c[t - 1]] if t <= n // 2 else 1 - matrix[c[t], c[n - t + 1]]
    return total


def random_examples(count, seed):
    rng = np.random.default_rng(seed)
    return [rng.normal(rng.normal(0.5, 1, 6), 0.5, (8, 6)) for _ in range(count)]


def random_distances(count, seed, metric="cosine"):
    return distances.measure(list(map(str, range(count))), random_examples(count, seed), metric)


def grouping(*sizes):
    return Grouping(one_class_per_task(sum(sizes)).units, sizes)


def every(curricula):
    return curricula.take(range(curricula.count))


@given(st.integers(2, 6), seeds)
def test_scores_follow_the_formula_even_where_distances_are_not_symmetric(count, seed):
    matrix = np.random.default_rng(seed).random((count, count)) * (1 - np.eye(count))
    expected = [literal_score(matrix, order) for order in itertools.permutations(range(count))]
    found = paper.scores(distances.Distances(matrix), every(one_class_per_task(count)))
    assert found == pytest.approx(expected)
    listed = list(exact.descending(matrix))
    assert [score for score, _ in listed] == pytest.approx(sorted(expected, reverse=True))
    assert len({tuple(order) for _, order in listed}) == math.factorial(count)


@pytest.mark.parametrize("sizes", [(2, 1, 1, 1), (1, 3, 2), (3, 1)])
def test_uneven_tasks_average_over_the_orders_within_them(sizes):
    measured, orders = random_distances(sum(sizes), 0), every(grouping(*sizes))
    expected = [
        fmean(
            literal_score(measured.matrix, list(itertools.chain(*within)))
            for within in itertools.product(*map(itertools.permutations, curriculum))
        )
        for curriculum in orders.to_list()
    ]
    assert paper.scores(measured, orders) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_even_tasks_use_the_mean_of_their_prototypes(metric):
    measured, expected = random_distances(8, 0, metric), []
    orders = grouping(2, 2, 2, 2).take(range(0, 2520, 97))
    for curriculum in orders.to_list():
        means = [measured.prototypes[list(task)].mean(axis=0) for task in curriculum]
        matrix = cdist(means, means, metric)
        expected.append(
            literal_score(matrix / (matrix.max() if metric == "euclidean" else 1), range(4))
        )
    assert paper.scores(measured, orders) == pytest.approx(expected)


def test_transport_is_the_2_wasserstein_distance_scaled_to_1():
    examples, expected = random_examples(4, 0), np.zeros((4, 4))
    for a, b in itertools.permutations(range(4), 2):
        # Between samples of equal size, the best plan pairs them off.
        costs = cdist(examples[a], examples[b], "sqeuclidean")
        expected[a, b] = costs[linear_sum_assignment(costs)].mean() ** 0.5
    assert random_distances(4, 0, "transport").matrix == pytest.approx(expected / expected.max())


@pytest.mark.parametrize(
    ("curricula", "max_listed"),
    [(grouping(*[1] * 8), 0), (grouping(2, *[1] * 6), 0), (grouping(2, 2, 2, 2), 10**4)],
)
def test_the_top_is_exact_by_every_method(curricula, max_listed, monkeypatch):
    measured = random_distances(8, 3)
    expected = top.rank(measured, curricula).scores[:30]
    monkeypatch.setattr(top, "LISTED_AT_ONCE", 100)
    monkeypatch.setattr(top, "MAX_LISTED", max_listed)
    found = top.rank(measured, curricula, 30)
    assert (found.note, len(set(found.orders.to_list()))) == ("", 30)
    assert found.scores == pytest.approx(expected)


def test_local_search_comes_close_to_exact_and_says_what_it_is(monkeypatch):
    measured, curricula = random_distances(12, 1), one_class_per_task(12)
    best = top.rank(measured, curricula, 5)
    monkeypatch.setattr(exact, "MAX_CLASSES", 0)
    found = top.rank(measured, curricula, 5)
    assert best.scores[0] * 0.99 < found.scores[0] <= best.scores[0] + 1e-9
    assert (best.note, found.note) == ("", top.INEXACT)
