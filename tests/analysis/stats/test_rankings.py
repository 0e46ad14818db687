"""The statistics are held to their definitions, written out the slow way."""

import itertools
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from analysis.stats import contrasts, effects, permutations, rankings, reliability
from analysis.stats.catalogue import ABSENT, Catalogue
from analysis.stats.runs import Runs
from benchmarks.observers import NOD
from experiments.paradigms.curriculum import curricula

SIX = Catalogue(map(curricula.write, curricula.every("abcd", [2, 2])))
SCORES = st.lists(st.sampled_from([0, 1, 2.5, 8.5, 9, 10, np.nan]), min_size=6, max_size=6).map(
    np.array
)


def tie_breaks(scores, indices):
    """Return every order of these indices that has the scores descending."""
    ties = [
        [p for p in indices if scores[p] == level] for level in sorted(set(scores[indices]))[::-1]
    ]
    return [sum(each, ()) for each in itertools.product(*map(itertools.permutations, ties))]


@given(SCORES, SCORES)
def test_rho_and_h_follow_their_definitions_with_ties_and_gaps(a, b):
    shared = np.flatnonzero(~np.isnan(a + b))
    assume(min(len(set(a[shared])), len(set(b[shared]))) > 1)
    letters = [curricula.classes(text) for text in SIX.texts]
    tops = [(s[shared] >= s[shared].max() - np.ptp(s[shared]) / 5).sum() for s in (a, b)]
    differences = [
        np.mean([np.not_equal(letters[i], letters[j]) for i, j in zip(x[:n], y[:n], strict=True)])
        for x, y, n in itertools.product(tie_breaks(a, shared), tie_breaks(b, shared), tops)
    ]
    # The second row shows that rankings in one batch do not affect each other.
    both = rankings.on_shared(np.array([a, np.arange(6)]), b)
    assert rankings.discrepancy(*both, SIX.positions)[0] == pytest.approx(np.mean(differences))
    assert rankings.spearman(*both)[0] == pytest.approx(stats.spearmanr(a[shared], b[shared])[0])


@given(
    st.lists(st.permutations([0, 1, 1, 2, 3, 3]).map(np.array), min_size=3, max_size=3),
    st.integers(1, 6),
)
def test_recall_and_its_chance_are_means_over_tie_breaks(scores, k):
    orders = [tie_breaks(each, np.arange(6)) for each in scores]
    outcomes = [
        (len({*own[:k]} & (union := {*x[:k], *y[:k]})) / k, len(union) / 6)
        for own, x, y in itertools.product(*orders)
    ]
    designer, *learners = (rankings.Rankings(each.astype(float)) for each in scores)
    wanted = rankings.in_any_top(learners, k)
    assert (designer.recall(k, wanted)[0], wanted.mean()) == pytest.approx(np.mean(outcomes, 0))


def test_scores_equal_to_nine_decimals_tie():
    assert rankings.all_tie(np.array([0.3, 0.1 + 0.2, 0.3 + 1e-11, np.nan]))
    assert not rankings.all_tie(np.array([0.3, 0.3 + 1e-8]))


def test_a_relabelling_renames_the_classes_of_every_curriculum():
    def renamed(names):
        new = dict(zip(NOD.classes, names, strict=True))
        tasks = ([[new[c] for c in task] for task in curricula.parse(t)] for t in NOD.texts)
        return [NOD.index_of[curricula.write(each)] for each in tasks]

    expected = list(map(renamed, itertools.permutations(NOD.classes)))
    assert NOD.relabellings(120, None).tolist() == expected
    sample = NOD.relabellings(30, np.random.default_rng(0)).tolist()
    assert sample[0] == expected[0]
    assert all(each in expected for each in sample)


def test_classes_that_stay_together_are_relabelled_together():
    pairs = Catalogue(map(">".join, itertools.permutations(["a+b", "c+d", "e+f", "g+h"])))
    moved = pairs.relabellings(1000, None)
    assert len({tuple(each) for each in moved}) == len(moved) == 24
    assert ABSENT not in moved


def test_the_joint_correction_costs_nothing_for_copies_and_more_for_strangers():
    one, other = np.random.default_rng(0).normal(size=(2, 1000))
    one[0], other[0] = 2, 0
    plain = permutations.p_value(one)
    assert permutations.corrected([one, 3 * one, np.full(1000, np.nan)]) == [plain, plain, None]
    assert permutations.corrected([one, other])[0] == pytest.approx(2 * plain, rel=0.3)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_agrees_with_statsmodels(p_values):
    with mock.patch("gc.collect"):
        expected = multipletests(p_values, method="holm")[1]
    assert contrasts.holm([None, *p_values]) == [None, *map(pytest.approx, expected)]


def test_spread_and_reliability_recover_known_variances():
    rng, indices = np.random.default_rng(0), np.arange(2000).repeat(4)
    alphas = 0.5 + rng.normal(0, 0.05, 2000)[indices] + rng.normal(0, 0.1, 8000)
    runs = Runs(2000, indices, np.column_stack([alphas, 0 * alphas]), 0 * indices)
    spread = effects.variance_components(alphas, indices, runs.blocks)
    assert (spread.between_sd, spread.within_sd) == pytest.approx((0.05, 0.1), rel=0.05)
    assert reliability.split_half(runs, 20, rng)["alpha"].value == pytest.approx(0.5, abs=0.04)


def test_an_interval_stops_at_the_largest_spread_that_accuracies_can_have():
    alphas, indices = np.array([0.2, 0.3, 0.8, 0.9]), np.array([0, 0, 1, 1])
    assert effects.variance_components(alphas, indices, 0 * indices).between_sd_interval[1] == 0.5
    assert (
        effects.variance_components(100 * alphas, indices, 0 * indices, 100).between_sd_interval[1]
        == 50
    )


def test_the_shuffle_test_matches_the_f_test_and_ignores_a_difference_between_blocks():
    rng, indices = np.random.default_rng(1), np.arange(20).repeat(5)
    values = rng.normal(size=100) + rng.normal(0, 0.3, 20)[indices]
    expected = stats.f_oneway(*values.reshape(20, 5)).pvalue
    assert effects.permutation_test(values, indices, 0 * indices, 4000, rng) == pytest.approx(
        expected, abs=0.02
    )
    versions = indices // 10
    assert effects.permutation_test(values + 5 * versions, indices, 0 * indices, 500, rng) < 0.01
    assert effects.permutation_test(values + 5 * versions, indices, versions, 500, rng) > 0.05
