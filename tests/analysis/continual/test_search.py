"""The search runs against made-up learners, whose best curricula are known."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from analysis.continual.designers import search, surrogate
from analysis.continual.orders import Grouping, Orders, one_class_per_task
from analysis.stats.effectiveness import alpha_and_beta, f_score


class World:
    """Each class's final accuracy depends on its task, and each seed has likings of its own."""

    def __init__(self, class_count, task_count, seed_sd=0.0):
        rng, shape = np.random.default_rng(0), (class_count, task_count)
        slopes = rng.normal(size=(class_count, 1)) * np.linspace(0, 1, task_count)
        usual = slopes + rng.normal(0, 0.3, shape) + rng.normal(0, 0.5, (class_count, 1))
        self.finals = expit(usual + rng.normal(0, seed_sd, (3, *shape)))
        self.nodes, self.runs = 0, Counter()

    def accuracies(self, orders, seed):
        tasks = surrogate.positions(orders)
        finals = self.finals[seed, np.arange(tasks.shape[1]), tasks]
        found = np.full((*orders.rows.shape, 2), np.nan)
        found[:, 0] = 0.95
        found[:, -1] = np.column_stack([finals.mean(axis=1), finals.mean(axis=1, where=tasks == 0)])
        return found

    def simulate(self, orders, seed):
        self.nodes += sum(orders.sorted().nodes_by_depth)
        self.runs.update((each, seed) for each in orders.to_list())
        return self.accuracies(orders, seed)

    def truth(self, orders, measure="f"):
        alpha, beta = alpha_and_beta(np.mean([self.accuracies(orders, s) for s in range(3)], 0))
        return f_score(alpha, beta) if measure == "f" else alpha

    def search(self, curricula, budget, measure="f"):
        rng = np.random.default_rng(0)
        return search.search(self.simulate, curricula, budget, rng, range(3), measure)


def grouping(*sizes):
    return Grouping(one_class_per_task(sum(sizes)).units, sizes)


def test_positions_name_each_class_s_task_whatever_the_sizes():
    orders = Orders.from_curricula([[(1, 3), (0,), (2,)], [(2,), (0, 1), (3,)]])
    assert surrogate.positions(orders).tolist() == [[1, 0, 2, 0], [1, 1, 0, 2]]


@pytest.mark.parametrize("measure", ["f", "alpha"])
def test_it_finds_the_best_mean_of_seeds_that_disagree(measure):
    world, every = World(7, 7, seed_sd=0.3), grouping(*[1] * 7).take(range(5040))
    found, truth = world.search(every, 550, measure), world.truth(every, measure)
    assert 500 < world.nodes <= 550
    first = world.truth(found.orders, measure)[0]
    assert (truth > first).sum() < 25
    assert found.scores[0] == pytest.approx(first, abs=truth.std() / 4)


def test_with_many_classes_it_is_far_better_than_random_tries():
    world, curricula = World(40, 5), grouping(*[8] * 5)
    found = world.search(curricula, 500)
    drawn = world.truth(curricula.sample(1000, np.random.default_rng(1)))
    assert world.truth(found.orders)[0] > drawn.max() + drawn.std()


@settings(max_examples=8, deadline=None)
@given(st.lists(st.integers(1, 2), min_size=2, max_size=3), st.integers(0, 40))
def test_it_keeps_to_any_budget_and_repeats_no_run(sizes, extra):
    world, budget = World(sum(sizes), len(sizes)), len(sizes) + extra
    found = world.search(grouping(*sizes), budget)
    assert world.nodes <= budget
    assert set(world.runs.values()) == {1}
    assert sorted(found.orders.to_list()) == sorted({each for each, _ in world.runs})
    assert (np.diff(found.scores) < 1e-9).all()


def test_curricula_that_all_score_alike_are_given_that_score():
    world = World(4, 4)
    world.finals[:] = 0.3
    assert world.search(grouping(1, 1, 1, 1), 40, "alpha").scores == pytest.approx(0.3)
