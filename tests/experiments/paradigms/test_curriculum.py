from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.paradigms.common.material import Image, Material
from experiments.paradigms.common.plans import Answer
from experiments.paradigms.curriculum import Curriculum, curricula

paradigm = Curriculum()
Settings, Texts = paradigm.Settings, paradigm.Texts


@pytest.fixture(scope="module")
def material(nod_rows):
    rows = sorted(nod_rows, key=lambda row: row["name"])
    return Material([Image(*(row[field] for field in Image._fields)) for row in rows])


def draw(material, seed=0, condition="fa1+fa2>fb1>fb3>fc1", **settings):
    rng = np.random.default_rng(seed)
    return paradigm.draw_plan(Settings(**settings), Texts(), condition, 0, material, rng)


def test_the_default_design_has_sixty_curricula(material):
    conditions = paradigm.conditions(Settings(), material)
    assert len(set(conditions)) == 60
    assert conditions[0] == "fa1+fa2>fb1>fb3>fc1"


@given(st.lists(st.integers(1, 2), min_size=1, max_size=3))
def test_every_order_is_listed_once_and_reads_back(sizes):
    orders = list(curricula.every("abcdef"[: sum(sizes)], sizes))
    assert len({curricula.write(order) for order in orders}) == curricula.count(sizes)
    assert all(curricula.parse(curricula.write(order)) == order for order in orders)


@given(seed=st.integers(0, 2**48), number=st.integers(0, 59))
def test_a_plan_follows_the_protocol(material, seed, number):
    condition = paradigm.conditions(Settings(), material)[number]
    plan, order, by_id = (
        draw(material, seed, condition),
        curricula.parse(condition),
        {i.id: i for i in material.images},
    )
    assert Counter(trial.task for trial in plan.trials) == {0: 3, 1: 21, 2: 31, 3: 41, 4: 51}
    assert len({trial.image_id for trial in plan.trials}) == 147
    assert [e.label for e in plan.exposures.values()] == Settings().names
    final_buttons = list(next(t for t in plan.trials if (t.task, t.kind) == (4, "test")).choices)

    for task in range(1, 5):
        learnt = [name for new in order[:task] for name in new]
        tests = [trial for trial in plan.trials if (trial.task, trial.kind) == (task, "test")]
        assert Counter(trial.true_class for trial in tests) == dict.fromkeys(learnt, 10)
        assert set(Counter(by_id[trial.image_id].instance for trial in tests).values()) == {5}
        assert (
            sorted(e.class_name for e in plan.exposures.values() if e.task == task)
            == order[task - 1]
        )
        for trial in tests:
            image = by_id[trial.image_id]
            assert (image.class_name, image.role) == (trial.true_class, "test")
            assert sorted(trial.choices.values()) == sorted(learnt)
            assert list(trial.choices) == [b for b in final_buttons if b in trial.choices]


def test_a_seed_fixes_the_plan_and_seeds_vary_names_and_buttons(material):
    assert draw(material, 5) == draw(material, 5)
    plans = [draw(material, seed) for seed in range(30)]
    assert {plan.exposures["training-1"].class_name for plan in plans} == {"fa1", "fa2"}
    tests = [[trial for trial in plan.trials if trial.kind == "test"] for plan in plans]
    assert {next(iter(trials[-1].choices)) for trials in tests} == set(Settings().names)


def test_classes_can_keep_their_names_and_curricula_can_be_listed(material):
    listed = Settings(curricula=["fc1 + fa1 > fb1+fa2+fb3"], names=[])
    [condition] = paradigm.conditions(listed, material)
    assert condition == "fa1+fc1>fa2+fb1+fb3"
    assert all(
        e.label == e.class_name for e in draw(material, 0, condition, names=[]).exposures.values()
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"task_sizes": [2, 1]}, "add up to 3, but there are 5"),
        ({"classes": ["fa1"], "task_sizes": [1]}, "two or more classes"),
        ({"classes": ["fa1", "cat"]}, "no class cat"),
        ({"curricula": ["fa1+fa2>fb1"]}, "must name each"),
        ({"curricula": ["fa1+fa2>fb1+fb3+fc1", "fa2+fa1>fb1+fb3+fc1"]}, "twice"),
        ({"names": ["Ash", "Birch"]}, "5 classes but 2 names"),
        ({"names": ["Ash", "ash"]}, "must be different"),
        ({"test_trials_per_class": 25}, "needs 100 test views; it has 96"),
        ({"image_height_px": 600}, "at least the image height"),
        ({"training_instances": 4}, "only 3 training instances"),
        ({"catch_trials_per_task": 10}, "need 43 views of solids"),
    ],
)
def test_a_design_that_could_not_run_is_refused_with_its_cause(material, settings, cause):
    with pytest.raises(ValueError, match=cause):
        paradigm.conditions(Settings(**settings), material)


def test_scores_average_over_classes_and_skip_flagged_catch_and_practice_trials(material):
    plan = draw(material)
    fa1_in_task_2 = [i for i, t in enumerate(plan.trials) if (t.task, t.true_class) == (2, "fa1")]
    answers = [
        Answer(index, trial.true_class == "fa1", index in fa1_in_task_2[:8])
        for index, trial in enumerate(plan.trials[:70])
    ]
    # Task 3 is unfinished. Pooling task 2's trials, instead of its classes, would give 2/22.
    assert paradigm.score(plan, answers) == [(1, 0.5, 0.5, 20, 0), (2, 1 / 3, 0.5, 22, 8)]


def test_a_class_with_no_usable_trial_leaves_no_score(material):
    plan = draw(material)
    answers = [Answer(i, True, t.true_class == "fb1") for i, t in enumerate(plan.trials)]
    assert paradigm.score(plan, answers)[1] == (2, None, 1, 20, 10)
