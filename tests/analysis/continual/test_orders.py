import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.continual import sources, summaries
from analysis.continual.options import SelectionOptions
from analysis.continual.orders import Grouping, one_class_per_task
from analysis.continual.selection import select
from experiments.paradigms.curriculum import curricula

NAMES = list("abcdefghij")
task_sizes = st.lists(st.integers(1, 3), min_size=2, max_size=4).filter(lambda s: sum(s) <= 7)


def texts(available=NAMES, default_count=5, **choice):
    chosen = select(available, SelectionOptions(**choice), default_count)
    return chosen.curricula.take(range(chosen.curricula.count)).texts(chosen.classes)


@given(task_sizes)
def test_machines_get_the_very_curricula_that_people_do(sizes):
    expected = map(curricula.write, curricula.every(NAMES[: sum(sizes)], sizes))
    assert texts(task_sizes=sizes) == list(expected)


@given(task_sizes, st.integers(1, 40))
def test_a_sample_has_no_repeats_and_follows_its_seed(sizes, count):
    every, drawn = texts(task_sizes=sizes), texts(task_sizes=sizes, sample=count)
    assert len(set(drawn) & set(every)) == len(drawn) == min(count, len(every))
    assert drawn == texts(task_sizes=sizes, sample=count)


@pytest.mark.parametrize("count", [3, 7, 8, 10])
def test_chunks_cover_every_curriculum_once(count):
    chunks = (grouping := one_class_per_task(count)).chunks()
    assert [each.start for each in chunks] == [0, *(each.stop for each in chunks[:-1])]
    assert chunks[-1].stop == grouping.count


def test_the_presets_are_the_papers():
    assert texts(preset="paradigm-1") == list(map(">".join, itertools.permutations("abcde")))
    pairs = texts(preset="paradigm-2")
    assert (len(pairs), pairs[0]) == (120, "a+b>c+d>e+f>g+h>i+j")
    assert (len(nod := texts(preset="nod")), nod[0]) == (60, "a+b>c>d>e")


def test_a_number_of_tasks_shares_all_the_classes_equally():
    names = [f"c{number}" for number in range(100)]
    assert select(names, SelectionOptions(tasks=20), default_count=5).curricula.sizes == (5,) * 20
    assert texts(classes=["a", "b", "c", "d"], tasks=2)[:2] == ["a+b>c+d", "a+c>b+d"]


def test_classes_and_curricula_can_be_typed_loosely():
    assert texts(classes=["C, a + B"]) == texts(classes=["a+b", "c"]) == ["a+b>c", "c>a+b"]
    assert texts(curricula=["c > B+a", "c>a+b"]) == ["c>a+b"]


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"classes": ["a", "z"]}, "no class 'z'"),
        ({"classes": ["a", "b", "A"]}, "'a' is given twice"),
        ({"classes": ["a", "b"], "task_sizes": [2, 1]}, "add up to 3"),
        ({"classes": ["a+b"]}, "two or more tasks"),
        ({"curricula": ["a>b>c", "a>b"]}, "must name each"),
        ({"preset": "nod", "task_sizes": [1, 1]}, "preset decides"),
        ({"preset": "nod", "tasks": 2}, "preset decides"),
        ({"task_sizes": [1, 1], "tasks": 2}, "but not both"),
        ({"classes": ["a", "b", "c"], "tasks": 2}, "do not make 2 equal tasks"),
        ({"available": ["c++", "java"]}, "'c\\+\\+' cannot be in a curriculum"),
    ],
)
def test_a_choice_that_makes_no_curricula_is_refused(choice, cause):
    with pytest.raises(ValueError, match=cause):
        texts(**choice)


def test_ties_and_disagreement_between_seeds_are_said():
    selection, rng = select(NAMES[:4], SelectionOptions()), np.random.default_rng(0)
    assert isinstance(selection.curricula, Grouping)

    def summary(alphas):
        outcome = summaries.SeedScores(alphas, np.zeros_like(alphas))
        return summaries.summarise(sources.parse("ewc"), outcome, selection)

    rising = np.linspace(0.2, 0.9, 24)
    sound = summary(rising + rng.normal(0, 0.001, (3, 24)))
    assert (sound["warnings"], sound["agreements"]["f"]) == ([], pytest.approx(1))
    assert [sound["best"][0]["curriculum"], sound["worst"][-1]["curriculum"]] == [
        "d>c>b>a",
        "a>b>c>d",
    ]
    assert "disagree" in summary(rng.random((3, 24)))["warnings"][0]
    assert "one seed" in summary(rising[None])["warnings"][0]
    tied = summary(np.full((3, 24), 0.25))
    assert "All 24 curricula tie" in tied["warnings"][0]
    assert tied["best"] == []
