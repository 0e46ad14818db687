import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stimuli.fribbles import structures

CUBE = list(itertools.product((0, 1), repeat=3))


def splits_like(category):
    """Return the splits that permuting and flipping the parts makes, each as both its halves."""
    halves = {
        frozenset(tuple(values[part] ^ flips[part] for part in order) for values in category)
        for order in itertools.permutations(range(3))
        for flips in CUBE
    }
    return halves | {frozenset(CUBE) - half for half in halves}


def best_accuracy(families, sites):
    """Return the accuracy of the best rule that looks only at these sites."""
    votes = {}
    for own, members in enumerate(families):
        for choice in members:
            votes.setdefault(tuple(choice[site] for site in sites), Counter())[own] += 1
    return sum(max(each.values()) for each in votes.values()) / sum(map(len, families))


def test_the_six_types_are_the_six_ways_to_halve_a_cube():
    types = [splits_like(structures.shepard(number)[0]) for number in range(1, 7)]
    assert [len(each) for each in types] == [6, 6, 24, 8, 24, 2]
    assert set().union(*types) == set(map(frozenset, itertools.combinations(CUBE, 4)))


@pytest.mark.parametrize(
    ("number", "is_first", "by_one_part"),
    [
        (1, lambda a, b, c: a, [1, 0.5, 0.5]),
        (2, lambda a, b, c: a ^ b, [0.5, 0.5, 0.5]),
        (3, lambda a, b, c: a if c else b, [0.75, 0.75, 0.5]),
        (4, lambda a, b, c: a + b + c >= 2, [0.75, 0.75, 0.75]),
        (5, lambda a, b, c: a ^ (b & c), [0.75, 0.5, 0.5]),
        (6, lambda a, b, c: a ^ b ^ c, [0.5, 0.5, 0.5]),
    ],
)
def test_each_type_has_its_rule(number, is_first, by_one_part):
    halves = structures.shepard(number)
    assert sorted(halves[0] + halves[1]) == CUBE
    assert frozenset(each for each in CUBE if is_first(*each)) in splits_like(halves[0])
    assert [best_accuracy(halves, [part]) for part in range(3)] == by_one_part


@given(st.integers(2, 6), st.integers(4, 24), st.integers(0, 3), st.integers(0, 999))
def test_one_appendage_decides_and_the_others_together_say_nothing(count, size, site, seed):
    families = structures.one_appendage(count, size, site, np.random.default_rng(seed))
    assert [len(set(members)) for members in families] == [size] * count
    for shown in (3, size):
        first = [members[:shown] for members in families]
        assert best_accuracy(first, [site]) == 1
        assert best_accuracy(first, {0, 1, 2, 3} - {site}) == 1 / count


@pytest.mark.parametrize("count", range(2, 7))
def test_a_resemblance_has_three_of_four_and_no_site_decides(count):
    for size in range(4, min(4 * (count + 1), 24) + 1, 4):
        families = structures.resemblance(count, size)
        assert len(set(itertools.chain(*families))) == count * size
        for own, members in enumerate(families):
            assert {choice.count(own) for choice in members} == {3}
        [accuracy] = {best_accuracy(families, [site]) for site in range(4)}
        assert 0.75 <= accuracy < 0.85
        assert all(best_accuracy([m[:3] for m in families], [site]) < 1 for site in range(4))


@given(st.integers(4, 24), st.integers(0, 999))
def test_the_first_three_show_every_shape_and_all_are_balanced(size, seed):
    members = structures.varied(4, size, np.random.default_rng(seed))
    assert len(set(members)) == size
    for shapes in zip(*members, strict=True):
        assert sorted(shapes[:3]) == [0, 1, 2]
        assert np.ptp(np.bincount(shapes)) <= 1
