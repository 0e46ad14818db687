"""The scenarios, the learners that ignore order, and examples with answers of their own."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from analysis.continual import LEARNERS, ORDER_FREE_LEARNERS, REPLAY_LEARNERS, scenarios, sources
from analysis.continual.data import Answers, Data
from analysis.continual.engine import Engine
from analysis.continual.learners import BufferLearner
from analysis.continual.orders import Grouping, Orders, one_class_per_task
from tests.support.vectors import overlapping

DATA = overlapping()
SINGLES = one_class_per_task(4).take(range(24))
PAIRS = Grouping(one_class_per_task(4).units, (2, 2)).take(range(6))


def engine(text, data=DATA):
    return Engine(data, sources.parse(text, {"learning_rate": 0.02, "batch_size": 16}), 1, "cpu")


def test_the_lists_of_learners_say_what_the_learners_do():
    learners = {name: sources.parse(name).learner for name in LEARNERS}
    assert {n for n, e in learners.items() if e.ignores_order} == {*ORDER_FREE_LEARNERS}
    assert {n for n, e in learners.items() if isinstance(e, BufferLearner)} == {*REPLAY_LEARNERS}


def test_under_task_a_linear_head_learns_each_task_as_if_it_were_alone_and_keeps_it():
    found = engine("vanilla:scenario=task").sweep(PAIRS)
    assert (found[:, 1, 1] > found[:, 0, 1] - 0.005).all()
    # A class is judged only against its own task's, so copies in another task do it no harm.
    twice = Data("abcd", [*DATA.train[:2]] * 2, [*DATA.test[:2]] * 2)
    within, among_all = (
        engine(f"joint:scenario={each}", twice).sweep(PAIRS.take(range(1)))[0, -1, 0]
        for each in ("task", "class")
    )
    assert within > 0.85
    assert among_all < 0.5


@pytest.mark.parametrize("head", ["linear", "mlp"])
def test_under_domain_the_kth_class_of_each_task_has_the_answer_k(head):
    def first_task_at_the_end(places):
        data = Data("abcd", *([side[each] for each in places] for side in (DATA.train, DATA.test)))
        run = engine(f"vanilla:scenario=domain:epochs=5:head={head}", data)
        return run.sweep(PAIRS.take(range(1)))[0, -1, 1]

    assert first_task_at_the_end([0, 1, 0, 1]) > 0.85
    assert first_task_at_the_end([0, 1, 1, 0]) < 0.15


@pytest.mark.parametrize(
    ("scenario", "sizes", "cause"),
    [
        ("task", (2, 2, 1), "two or more"),
        ("domain", (1,) * 5, "two or more"),
        ("domain", (3, 2), "2 to 3"),
    ],
)
def test_a_scenario_refuses_tasks_that_it_cannot_score(scenario, sizes, cause):
    source, grouping = (
        sources.parse(f"ewc:scenario={scenario}"),
        Grouping(one_class_per_task(5).units, sizes),
    )
    for curricula in (grouping, grouping.take(range(3))):
        with pytest.raises(ValueError, match=cause):
            scenarios.output_count(source, curricula, 5, 0)


def test_chance_is_a_guess_among_the_answers_taught():
    orders = Orders.from_curricula([[(0, 1), (2, 3, 4)]])
    assert scenarios.chance("class", orders, ()).tolist() == [[1 / 2, 1 / 5]]
    assert scenarios.chance("task", orders, ()).tolist() == [[1 / 2, (2 / 2 + 3 / 3) / 5]]
    assert scenarios.chance("class", orders, [0.5, *[0.25] * 4]).tolist() == [[3 / 8, 1.5 / 5]]


@pytest.mark.parametrize("learner", ["joint", "joint:head=mlp:hidden=16", "nearest-mean"])
def test_a_learner_that_ignores_order_depends_only_on_the_classes_so_far(learner):
    run = engine(learner)
    singles, pairs = run.sweep(SINGLES), run.sweep(PAIRS)
    by_set = {}
    for orders, found in ((SINGLES, singles), (PAIRS, pairs)):
        for tasks, accuracies in zip(orders.to_list(), found[..., 0], strict=True):
            for end, accuracy in enumerate(accuracies, start=1):
                assert by_set.setdefault(frozenset(sum(tasks[:end], ())), accuracy) == accuracy
    assert len(by_set) == 15
    assert run.class_accuracies().mean() == pytest.approx(singles[0, -1, 0])
    assert singles[0, -1, 0] > engine("vanilla").sweep(SINGLES)[:, -1, 0].mean() + 0.03


def test_nearest_mean_takes_the_nearest_seen_class_by_cosine():
    found = engine("nearest-mean").sweep(Orders.from_curricula([[(3,), (0, 2), (1,)]]))[0]
    for accuracies, seen in zip(found, ([3], [3, 0, 2], [3, 0, 2, 1]), strict=True):
        means = [DATA.train[each].mean(axis=0) for each in seen]
        nearest = [cdist(DATA.test[each], means, "cosine").argmin(axis=1) for each in seen]
        right = [(each == place).mean() for place, each in enumerate(nearest)]
        assert accuracies == pytest.approx([np.mean(right), right[0]])


def questions(count):
    """Each kind asks for the sign of a feature of its own. The last two share their answers."""
    rng = np.random.default_rng(count)
    inputs = [np.c_[rng.normal(size=(count, 3)), np.tile(kind, (count, 1))] for kind in np.eye(3)]
    texts = [["small", "large"], ["no", "yes"], ["no", "yes"]]
    answers = [np.take(texts[kind], (inputs[kind][:, kind] > 0) * 1) for kind in range(3)]
    return [each.astype(np.float32) for each in inputs], answers


def test_examples_with_their_own_answers_are_scored_by_kind():
    (train, train_answers), (test, test_answers) = questions(200), questions(100)
    data = Data("abc", train, test, Answers.from_texts(train_answers, test_answers))
    orders, runs = one_class_per_task(3).take(range(1)), {}
    for learner in ("joint", "vanilla", "vanilla:scenario=task"):
        runs[learner] = run = engine(f"{learner}:head=mlp:hidden=32:epochs=3", data)
        alpha = run.sweep(orders)[0, -1, 0]
        assert run.class_accuracies().mean() == pytest.approx(alpha)
    assert runs["joint"].class_accuracies().min() > 0.9
    # The first kind's answers are forgotten, unless the learner is told which kind it is asked.
    assert runs["vanilla"].class_accuracies().round().tolist()[::2] == [0, 1]
    assert runs["vanilla:scenario=task"].class_accuracies()[0] > 0.5
    held_out = data.for_validation()
    assert (held_out.answers.test[1] == 1 + 2 * (held_out.test[1][:, 1] > 0)).all()
    with pytest.raises(ValueError, match="already share"):
        engine("vanilla:scenario=domain", data).sweep(orders)
