import numpy as np
import pytest
from scipy import stats

from analysis.reports.teaching import results
from analysis.reports.teaching.people import Person
from analysis.stats.contrasts import Estimate, Group, corrected, estimate
from experiments.paradigms.teaching.arms import PAPER, Arm

SETS = list(range(10)) * 3


def test_people_with_their_own_sets_get_welchs_test():
    a, b = np.random.default_rng(0).normal([[0], [1]], [[1], [3]], (2, 20))
    found = estimate({Group(a, [None] * 20): 1, Group(b[:9], [None] * 9): -1})
    welch = stats.ttest_ind(a, b[:9], equal_var=False)
    assert found.p_value == pytest.approx(welch.pvalue)
    assert (found.low, found.high) == pytest.approx(welch.confidence_interval())


def test_sets_from_matched_seeds_get_the_paired_test_on_their_means():
    a, b = np.random.default_rng(0).normal(size=(2, 3, 10))
    found = estimate({Group(a.ravel(), SETS): 1, Group(b.ravel(), SETS): -1})
    assert found.p_value == pytest.approx(stats.ttest_rel(a.mean(axis=0), b.mean(axis=0)).pvalue)


def test_equal_teachers_with_unequal_sets_differ_5_percent_of_the_time():
    rng, ours, samples = np.random.default_rng(0), [], []
    for _ in range(1000):
        sets = [rng.permutation(SETS)[:26] for _ in range(2)]
        a, b = (rng.normal(size=10)[each] + rng.normal(size=26) for each in sets)
        ours.append(estimate({Group(a, list(sets[0])): 1, Group(b, list(sets[1])): -1}).p_value)
        samples.append((a, b))
    assert 0.025 < np.mean(np.array(ours) < 0.05) < 0.07
    naive = stats.ttest_ind(*np.swapaxes(samples, 0, 1), axis=1).pvalue
    assert np.mean(naive < 0.05) > 0.12


@pytest.mark.parametrize("values", [[70], [70, 70, 70]])
def test_one_person_or_no_spread_gives_no_interval(values):
    assert estimate({Group(values, [None] * len(values)): 1}) == Estimate(70)


def test_holm_counts_only_the_tests_that_were_made():
    family = {"a": Estimate(1, p_value=0.01), "b": Estimate(1), "c": Estimate(1, p_value=0.04)}
    assert [each.p_corrected for each in corrected(family).values()] == [0.02, None, 0.04]


def test_a_crossed_design_separates_teacher_from_review_and_the_papers_cannot():
    arms = [Arm(teacher, review) for teacher in ("strict", "alta") for review in (False, True)]
    people = [
        Person(arm, None, {"accuracy": 60 + 10 * arm.review + 4 * (arm == arms[3]) + noise})
        for arm in arms
        for noise in (-1, 0, 1)
    ]
    effects = results.outcome(people, arms, "accuracy").effects
    assert {name: each.value for name, each in effects.items()} == {
        "Review: on − off": 12,
        "Teacher: alta − strict": 2,
        "Gain from review: alta − strict": 4,
    }
    assert list(results.effects(PAPER)) == []
