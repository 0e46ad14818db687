"""This is the benchmark of the staged search, on fewer studies and so with wider bounds."""

from collections import Counter

import numpy as np
import pytest

from analysis.power import searches
from benchmarks import staged_search
from benchmarks.staged_search import CURRICULA


def test_stages_find_a_better_order_than_the_same_people_spread_evenly():
    means = staged_search.studies("Classes and positions", 40).mean()
    assert means["Staged 80"] > max(0.45, means["Balanced 80, model"], means["Balanced 80, means"])
    for agreement in staged_search.AGREEMENTS:
        assert means[f"Staged 80, ranking {agreement}"] > 0.4


def test_drift_and_luck_fool_the_search_but_not_the_confirmation():
    means = staged_search.studies("No effect, later people better", 100).mean()
    assert means["Its gain by the search's means"] > 6
    assert means["Its gain in the confirmation"] == pytest.approx(0, abs=1.5)
    assert means["Confirmation rejects (%)"] <= 11


def test_a_balanced_study_is_as_even_as_enrolment_makes_it():
    world = searches.World(dict.fromkeys(CURRICULA, 0), person_sd=0, drift=0.1)
    people = searches.run_balanced(world, 80, np.random.default_rng(0))
    assert Counter(Counter(each.condition for each in people).values()) == {1: 40, 2: 20}
    assert people[-1].score - people[0].score == pytest.approx(0.1)
