import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import default_rng
from sklearn.datasets import load_breast_cancer

from benchmarks import literal_teaching
from benchmarks.literal_teaching import Literal
from experiments.teachers import TEACHERS, hypotheses, newton_svm, pools, refined, selection
from experiments.teachers.learners import Learner, expected_error
from experiments.teachers.parameters import Parameters
from experiments.teachers.pools import Examples
from experiments.teachers.splitting import hold_out
from tests.support.material import clusters

TARGETS = st.sampled_from(["ash", None])
KINDS = st.sampled_from(["random", "cluster-random"])
PARAMETERS = st.builds(
    Parameters,
    alpha=st.floats(0.1, 2),
    beta=st.sampled_from([0.001, 0.05, 0.5]),
    gamma=st.floats(0.2, 3),
    eta=st.integers(1, 3),
    uses_b=st.booleans(),
    uses_c=st.booleans(),
)


def lesson_for(target="ash", kind="random", parameters=None, seed=0, per_class=8):
    rng = default_rng(seed)
    drawn = hypotheses.draw(pools.build_problem(clusters(per_class, seed), target, rng), kind, rng)
    return selection.Lesson(drawn, parameters or Parameters())


LESSONS = st.builds(lesson_for, TARGETS, KINDS, PARAMETERS, st.integers(0, 999))


def choose(name, lesson, size=5):
    return selection.select(name, lesson, size, default_rng(1))[0]


@pytest.mark.parametrize("name", TEACHERS)
@pytest.mark.parametrize("target", ["ash", None])
@pytest.mark.parametrize("kind", ["random", "cluster-random"])
def test_every_teacher_keeps_the_contract(name, target, kind):
    lesson = lesson_for(target, kind)
    sizes = [1, 4, len(lesson.pool)]
    sets = list(selection.teach(name, lesson, sizes, default_rng(1)))
    assert [len(set(each)) for each in sets] == [len(each) for each in sets] == sizes
    assert sorted(sets[-1]) == list(range(len(lesson.pool)))
    assert sets[1] == choose(name, lesson, 4)
    with pytest.raises(ValueError, match="needs more examples than the pool's"):
        choose(name, lesson, len(lesson.pool) + 1)


@given(LESSONS)
def test_the_greedy_teachers_match_the_equations(lesson):
    literal = Literal(lesson.hypotheses, lesson.parameters)
    assert choose("strict", lesson) == literal.strict(5)
    assert choose("alta", lesson) == literal.alta(5)
    assert choose("explain", lesson) == literal.explain(5)
    entropies = default_rng(0).random(len(lesson.pool))
    with_maps = selection.Lesson(lesson.hypotheses, lesson.parameters, entropies)
    assert choose("explain", with_maps) == literal.explain(5, entropies)


@settings(max_examples=15)
@given(LESSONS)
def test_the_printed_teacher_matches_algorithm_1(lesson):
    literal, chosen = Literal(lesson.hypotheses, lesson.parameters), choose("alta-printed", lesson)
    for size in range(1, 6):
        others = set(range(len(lesson.pool))) - set(chosen[: size - 1])
        left = {
            x: literal.remaining(literal.weights([*chosen[: size - 1], x], "printed"))
            for x in others
        }
        # Candidates that she would never look at tie exactly, and rounding picks among them.
        assert left[chosen[size - 1]] == pytest.approx(min(left.values()), rel=1e-6, abs=0)


@settings(max_examples=8)
@given(LESSONS)
def test_refined_matches_plain_swapping(lesson):
    rng, given_space = default_rng(1), lesson.hypotheses
    drawn = [hypotheses.draw(given_space.problem, given_space.kind, rng) for _ in range(9)]
    spaces = [Literal(each, lesson.parameters) for each in [given_space, *drawn]]
    expected = literal_teaching.refined(spaces, 3, refined.MIN_RELATIVE_GAIN)
    assert choose("refined", lesson, 3) == expected


@given(st.integers(2, 60), st.integers(1, 60), st.integers(0, 999))
def test_newtons_method_finds_the_rule_that_scikit_learn_approaches(count, width, seed):
    rng = default_rng(seed)
    points = rng.normal(size=(count, width))
    signs = np.array([1, -1, *rng.choice([1.0, -1.0], count - 2, p=[0.2, 0.8])])
    rule = newton_svm.fit(points, signs)
    gradient = rule - 2 * (np.maximum(1 - signs * (points @ rule), 0) * signs) @ points
    assert np.abs(gradient).max() < 1e-8
    assert rule == pytest.approx(pools.fit_linear_rule(points, signs), abs=0.01)


def test_refined_gives_the_same_sets_together_as_one_at_a_time():
    lesson, sizes = lesson_for(None, "cluster-random"), range(1, refined.SETS_PER_BATCH + 3)
    together = list(selection.teach("refined", lesson, sizes, default_rng(1)))
    assert together == [choose("refined", lesson, size) for size in sizes]


@given(LESSONS, st.sampled_from(["passive", "active", "printed"]))
def test_a_learner_matches_the_equations_and_sees_only_her_own_set(lesson, model):
    sets, space = [[3], [5, 1, 9], [0, 2, 4, 6, 8, 10]], lesson.hypotheses
    literal = Literal(space, lesson.parameters)
    errors = expected_error(
        Learner(space, lesson.parameters, model).log_weights_after(sets), space.test_errors
    )
    expected = [literal.expected(literal.weights(each, model), literal.test_err) for each in sets]
    assert errors == pytest.approx(expected)


def test_each_setting_and_each_ablation_changes_what_is_taught():
    def sets(name, **changes):
        parameters = Parameters(**{"beta": 0.2} | changes)
        return [choose(name, lesson_for(parameters=parameters, seed=seed)) for seed in range(4)]

    usual = sets("alta-printed")
    for name, value in {"alpha": 2, "beta": 1, "gamma": 3, "eta": 1}.items():
        assert sets("alta-printed", **{name: value}) != usual, name
    assert sets("alta-printed", uses_b=False) != usual != sets("alta-printed", uses_c=False)
    assert sets("alta", uses_b=False) == sets("strict") != sets("alta")


@pytest.mark.parametrize("name", TEACHERS)
def test_a_teacher_stops_at_the_first_set_that_is_good_enough(name):
    lesson = lesson_for(per_class=20)
    chosen, error = selection.select(name, lesson, 40, default_rng(1), max_error=0.25)
    assert error <= 0.25 < selection.select(name, lesson, len(chosen) - 1, default_rng(1))[1]
    assert len(selection.select(name, lesson, 3, default_rng(1), max_error=0)[0]) == 3


@pytest.mark.parametrize("name", sorted(set(TEACHERS) - {"alta-printed"}))
def test_weights_that_would_underflow_still_give_a_set(name):
    lesson = lesson_for(parameters=Parameters(alpha=100, beta=100), per_class=60)
    chosen, error = selection.select(name, lesson, 100, default_rng(0))
    assert (len(set(chosen)), error) == (100, pytest.approx(0, abs=0.05))


def test_teaching_three_classes_shows_each_and_beats_random():
    lessons = [lesson_for(None, seed=seed, per_class=30) for seed in range(8)]
    errors = {
        name: np.mean([selection.select(name, each, 9, default_rng(0))[1] for each in lessons])
        for name in ("random", "alta", "refined")
    }
    assert errors["refined"] < errors["random"] > errors["alta"]
    assert all(len(set(each.pool.classes[choose("alta", each, 9)])) == 3 for each in lessons)


def test_the_pool_is_standardised_and_holds_only_what_the_target_rule_gets_right():
    data = load_breast_cancer()
    constant = np.full((len(data.data), 1), 0.1)
    examples = Examples(np.hstack([data.data, constant]), data.target_names[data.target].tolist())
    problem = pools.build_problem(examples, "malignant", default_rng(0))
    assert problem.dropped_count > 0
    assert len(problem.pool) + problem.dropped_count == 456
    assert np.abs(problem.pool.points[:, :30].mean(axis=0)).max() < 0.05
    assert problem.pool.points[0, 30:].tolist() == [0, 1]
    assert hypotheses.draw(problem, "random", default_rng(0)).pool_errors[0, -1] == 0


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 12)), min_size=1), st.integers(0))
def test_a_split_keeps_groups_whole_and_leaves_every_class_to_teach(rows, seed):
    classes, groups = zip(*rows, strict=True)
    is_test = hold_out(classes, groups, 0.2, default_rng(seed))
    assert not set(np.array(groups)[is_test]) & set(np.array(groups)[~is_test])
    assert set(np.array(classes)[~is_test]) == set(classes)


def test_a_split_holds_out_a_fifth_of_each_class():
    is_test = hold_out(["a"] * 50 + ["b"] * 10, None, 0.2, default_rng(0))
    assert (is_test[:50].sum(), is_test[50:].sum()) == (10, 2)


@pytest.mark.parametrize("name", TEACHERS)
def test_memory_is_linear_in_the_pool(name):
    def peak_bytes(per_class):
        lesson = lesson_for(per_class=per_class)
        tracemalloc.start()
        choose(name, lesson, 3)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(2000) < 4.5 * peak_bytes(500)
