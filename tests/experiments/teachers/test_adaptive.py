import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from experiments.teachers import ADAPTIVE_TEACHERS
from experiments.teachers.adaptive import interface, tracking
from experiments.teachers.adaptive.exemplar_learner import ExemplarLearner
from experiments.teachers.adaptive.interface import FeatureSpace

CUBE = np.array([[row >> bit & 1 for bit in range(3)] for row in range(8)], float)


def clusters(classes=4, each=15, width=6):
    rng = np.random.default_rng(0)
    features = np.repeat(rng.normal(size=(classes, width)), each, axis=0)
    features += rng.normal(size=features.shape)
    return FeatureSpace(features), np.arange(classes * each).reshape(classes, each).tolist()


def with_outlier():
    features = np.random.default_rng(0).normal(size=(30, 3))
    features[0] = 1e9
    return FeatureSpace(features), [range(10), range(10, 30)]


POOLS = {
    "clusters": clusters,
    "eight objects": lambda: (FeatureSpace(CUBE), [[0, 3, 5, 6], [1, 2, 4, 7]]),
    "part of the space": lambda: (clusters(3, 400)[0], [[5], [700, 420], [1199, 801, 900]]),
    "equal points": lambda: (FeatureSpace(np.full((6, 2), 0.1)), [[0, 1, 2], [3, 4, 5]]),
    "an outlier": with_outlier,
    "more classes than candidates": lambda: clusters(70, 2),
}


def run(teacher, count, answer=lambda label: label):
    trials = []
    for _ in range(count):
        example = teacher.choose()
        trials.append((example, answer(int(teacher.labels[example]))))
        teacher.observe(*trials[-1])
    return trials


def classes_of(teacher, trials):
    return [int(teacher.labels[example]) for example, _ in trials]


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("name", ADAPTIVE_TEACHERS)
def test_every_adaptive_teacher_keeps_the_contract(name, pool):
    space, members = POOLS[pool]()
    make, rng = interface.load(name), np.random.default_rng(1)
    answers = [None, *range(len(members))]
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        trials = run(make(space, members, 7), 45, lambda _: answers[rng.integers(len(answers))])

    for own in members:
        shown = [example for example, _ in trials if example in own]
        for start in range(0, len(shown), len(own)):
            assert max(Counter(shown[start : start + len(own)]).values()) == 1
    assert {example for example, _ in trials} <= {each for own in members for each in own}
    assert {type(example) for example, _ in trials} == {int}

    # Another process has its own space, and has never called `choose`.
    for count in (0, 1, 2, 21, 44):
        rebuilt = make(POOLS[pool]()[0], members, 7)
        for trial in trials[:count]:
            rebuilt.observe(*trial)
        assert rebuilt.choose() == rebuilt.choose() == trials[count][0]


@pytest.mark.parametrize("name", ADAPTIVE_TEACHERS)
def test_a_teacher_follows_the_answers_only_if_it_says_that_it_needs_them(name):
    make = interface.load(name)
    right, wrong = (
        [example for example, _ in run(make(*clusters(), 0), 40, answer)]
        for answer in (lambda label: label, lambda label: label or 1)
    )
    assert (right != wrong) == make.needs_answers


@pytest.mark.parametrize("name", ADAPTIVE_TEACHERS)
def test_no_class_always_comes_first(name):
    space, members = POOLS["eight objects"]()
    firsts = [interface.load(name)(space, members, seed).choose() for seed in range(100)]
    assert set(firsts) == set(range(8))
    assert 35 < sum(first in members[0] for first in firsts) < 65


@pytest.mark.parametrize("name", ["leitner", "confusions", "tracking"])
def test_a_class_that_is_missed_is_shown_more(name):
    space, members = clusters()
    shown = Counter()
    for seed in range(5):
        for misses, answer in enumerate([lambda label: label, lambda label: label or 1]):
            teacher = interface.load(name)(space, members, seed)
            shown[misses] += classes_of(teacher, run(teacher, 60, answer)).count(0)
    assert shown[1] > 1.1 * shown[0]


def test_the_teachers_import_no_heavy_library():
    code = (
        "import sys; from experiments.teachers.adaptive import interface, exemplar_learner;"
        "list(map(interface.load, interface.ADAPTIVE_TEACHERS));"
        "assert not {'torch', 'sklearn', 'scipy', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_leitner_takes_the_class_that_is_most_overdue_for_its_box():
    teacher = interface.load("leitner")(*clusters(), 0)
    rng = np.random.default_rng(0)
    trials = run(teacher, 200, lambda label: label if rng.random() < 0.8 else (label + 1) % 4)
    labels = classes_of(teacher, trials)
    assert sorted(labels[:4]) == [0, 1, 2, 3]
    boxes, last = [0] * 4, {}
    for index, (label, (_, answer)) in enumerate(zip(labels, trials, strict=True)):
        if index >= 4:
            urgency = [(index - last[each]) / 2 ** boxes[each] for each in range(4)]
            assert urgency[label] == max(urgency)
        boxes[label], last[label] = min(boxes[label] + 1, 4) * (answer == label), index


def test_confusions_pairs_the_confused_classes_by_their_nearest_images():
    space, members = clusters(each=100)
    teacher = interface.load("confusions")(space, members, 0)
    trials = run(teacher, 100, lambda label: {1: 3, 3: 1}.get(label, label))
    labels, shown = classes_of(teacher, trials), [example for example, _ in trials]
    pairs = Counter(zip(labels[::2], labels[1::2], strict=True))
    assert all(first != second for first, second in pairs)
    assert min(pairs[1, 3], pairs[3, 1]) > 12
    assert len(pairs) > 2
    for index in range(1, 100, 2):
        unseen = [each for each in members[labels[index]] if each not in shown[:index]]
        apart = np.linalg.norm(space.points[unseen] - space.points[shown[index - 1]], axis=1)
        assert shown[index] == unseen[apart.argmin()]


def literal_probabilities(points, taught, class_count, sample=()):
    """`taught` has each example's row, class, weight and age. `sample` gives tracking's start."""
    apart = np.linalg.norm(points[:, None].astype(float) - points, axis=-1)
    median = np.median(apart[np.triu_indices(len(points), 1)])
    evidence = np.zeros((len(points), class_count))
    for row in sample:
        others = [each for each in sample if each != row]
        evidence[row] = np.exp(-8 * apart[row, others] / median).mean() * 0.98 ** len(taught)
    for row, label, weight, age in taught:
        evidence[:, label] += weight * np.exp(-8 * apart[row] / median) * 0.98**age
    return evidence**2 / (evidence**2).sum(axis=1, keepdims=True)


@pytest.mark.parametrize("name", ["tracking", "tracking-blind"])
def test_tracking_takes_the_candidate_that_the_equations_favour(name):
    space, _ = clusters(3, 12)
    members = [range(9), range(12, 24), range(24, 34)]
    pool = [each for own in members for each in own]
    trials = run(interface.load(name)(space, members, 0), 14, lambda label: label or 1)

    def predict(rows):
        taught = [(row, row // 12, 1, age) for age, row in enumerate(reversed(rows))]
        with np.errstate(invalid="ignore"):
            return literal_probabilities(space.points, taught, 3, pool)

    def accuracy(rows):
        found = predict(rows)
        by_class = [found[list(own), label].mean() for label, own in enumerate(members)]
        return np.maximum(missed / predicted, 1) @ by_class

    shown, missed, predicted = [], np.ones(3), np.ones(3)
    for example, answer in trials:
        unseen = [each for each in pool if each not in shown]
        assert example == max(unseen, key=lambda each: accuracy([*shown, each]))
        if name == "tracking":
            missed[example // 12] += answer != example // 12
            predicted[example // 12] += 1 - predict(shown)[example, example // 12]
        shown.append(example)


def test_people_with_the_same_classes_share_one_table_of_similarities():
    space, members = clusters(2, 300)
    first, second = tracking.Tracking(space, members, 0), tracking.Tracking(space, members[::-1], 1)
    assert first.similarities is second.similarities
    assert first.similarities.shape == (600, tracking.SAMPLE_SIZE)


def test_the_simulated_learner_follows_the_equations():
    space, _ = clusters(5, 20)
    members = [range(start, start + 5) for start in range(0, 100, 20)]
    learner = ExemplarLearner(space, members, np.random.default_rng(3))
    familiar = np.flatnonzero(learner.probabilities(range(100)).max(axis=0) > 1e-9)
    assert len(familiar) == 2
    rows = np.random.default_rng(0).integers(100, size=150).tolist()
    for row in rows:
        learner.learn(row, row // 20)
    learner.review(7, 0, 0.3)

    taught = [(row, label, 0.5, 150) for label in familiar for row in members[label]]
    taught += [(row, row // 20, 1, age) for age, row in enumerate(reversed(rows))]
    attended = space.points * np.sqrt(np.random.default_rng(3).dirichlet(np.ones(6)))
    expected = literal_probabilities(attended, [*taught, (7, 0, 0.3, 0)], 5)
    assert learner.probabilities(range(100)) == pytest.approx(expected)


@pytest.mark.parametrize("pool", POOLS)
def test_the_simulated_learner_answers_after_a_class_is_long_forgotten(pool):
    space, members = POOLS[pool]()
    learner = ExemplarLearner(space, members, np.random.default_rng(0))
    for _ in range(2000):
        learner.learn(members[1][0], 1)
    found = learner.probabilities(range(len(space.points)))
    assert found.sum(axis=1) == pytest.approx(1)
    assert found[members[1][0], 1] == pytest.approx(1)


@pytest.mark.parametrize("name", ADAPTIVE_TEACHERS)
def test_people_who_are_kept_to_different_images_share_one_table_of_similarities(name):
    space, members = clusters()
    for person in range(3):
        allowed = [own[place] for own in members for place in (person, person + 5)]
        teacher = interface.load(name)(space, members, person)
        teacher.keep_to(allowed)
        assert {example for example, _ in run(teacher, 30)} <= set(allowed)
    assert space.similarities_to.cache_info().currsize <= 1
