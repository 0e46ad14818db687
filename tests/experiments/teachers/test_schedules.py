import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import default_rng

from experiments.teachers import schedules

# An example's hundreds are its class.
MEMBERS = st.lists(st.integers(1, 12), min_size=2, max_size=6).map(
    lambda sizes: [list(range(100 * label, 100 * label + n)) for label, n in enumerate(sizes)]
)
COUNTS, SEEDS = st.integers(1, 80), st.integers(0, 2**32)
NAMES = st.sampled_from(["interleaved", "blocked", "easy-first", "runs-1", "runs-3", "runs-500"])
DIFFICULTIES = default_rng(0).random(600)


def arranged(name, members, count, seed, turn=0):
    drawn = schedules.draw_examples(members, count, default_rng(seed))
    return schedules.arrange(name, drawn, turn, default_rng(seed + 1), DIFFICULTIES)


def runs_of(order):
    return [(label, len(list(run))) for label, run in itertools.groupby(e // 100 for e in order)]


@given(NAMES, MEMBERS, COUNTS, SEEDS)
def test_every_schedule_has_the_same_images_shared_evenly(name, members, count, seed):
    order = arranged(name, members, count, seed, turn=seed)
    assert len(order) == count
    assert Counter(order) == Counter(arranged("blocked", members, count, seed))
    assert np.ptp(np.bincount(np.array(order) // 100, minlength=len(members))) <= 1


@given(NAMES, MEMBERS, COUNTS, SEEDS)
def test_no_image_repeats_while_its_class_has_one_shown_less(name, members, count, seed):
    shown = Counter()
    for example in arranged(name, members, count, seed):
        assert shown[example] == min(shown[each] for each in members[example // 100])
        shown[example] += 1


@settings(max_examples=300)
@given(st.sampled_from(["interleaved", "easy-first"]), MEMBERS, COUNTS, SEEDS)
def test_interleaving_goes_in_rounds_and_never_stays_on_one_of_three(name, members, count, seed):
    labels = [each // 100 for each in arranged(name, members, count, seed)]
    for start in range(0, count, len(members)):
        assert max(Counter(labels[start : start + len(members)]).values()) == 1
    assert len(members) == 2 or all(a != b for a, b in itertools.pairwise(labels))


def test_two_interleaved_classes_do_not_simply_alternate():
    lengths = Counter(n for _, n in runs_of(arranged("interleaved", [[0], [100]], 400, 0)))
    assert set(lengths) == {1, 2}
    assert lengths[2] > 70


@settings(max_examples=300)
@given(st.integers(1, 6), MEMBERS.filter(lambda members: len(members) > 2), COUNTS, SEEDS)
def test_only_a_classs_last_run_is_short(length, members, count, seed):
    runs = runs_of(arranged(f"runs-{length}", members, count, seed))
    for label in {label for label, _ in runs}:
        *full, last = (n for own, n in runs if own == label)
        assert set(full) <= {length}
        assert last <= length


@given(MEMBERS, COUNTS, SEEDS)
def test_runs_of_one_are_interleaved(members, count, seed):
    assert arranged("runs-1", members, count, seed) == arranged("interleaved", members, count, seed)


@pytest.mark.parametrize("count", range(2, 9))
def test_blocks_are_counterbalanced_for_position_and_for_what_came_before(count):
    members, turns = [[100 * label] for label in range(count)], count * (1 + count % 2)
    orders = [
        [label for label, _ in runs_of(arranged("blocked", members, 3 * count, turn, turn))]
        for turn in range(5, 5 + turns)
    ]
    assert all(sorted(order) == list(range(count)) for order in orders)
    positions = Counter(pair for order in orders for pair in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in itertools.pairwise(order))
    assert (len(positions), len(neighbours)) == (count**2, count * (count - 1))
    assert set(positions.values()) == set(neighbours.values()) == {turns // count}


@given(st.integers(2, 60), SEEDS)
def test_easy_firsts_limit_rises_evenly_from_the_easiest_tenth(size, seed):
    members = [list(range(size)), list(range(100, 100 + size))]
    order = arranged("easy-first", members, 2 * size, seed)
    for own in members:
        ranked = sorted(own, key=DIFFICULTIES.__getitem__)
        for place, example in enumerate(each for each in order if each in own):
            assert ranked.index(example) < math.ceil(size * (0.1 + 0.9 * place / (size - 1)))


def test_easy_first_draws_at_random_under_its_limit():
    members = [list(range(40)), list(range(100, 140))]
    firsts = {min(arranged("easy-first", members, 80, seed)[:2]) for seed in range(40)}
    assert firsts == set(np.argsort(DIFFICULTIES[:40])[:4])


@pytest.mark.parametrize("name", ["runs-0", "runs-N", "runs-03", "runs--1", "runs-99999", "list"])
def test_other_names_are_not_schedules(name):
    assert not schedules.is_schedule(name)
