"""People against a machine, answer by answer, on made-up people."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import expit
from sklearn.metrics import cohen_kappa_score

from analysis import plotting
from analysis.reports.answers import comparison, naming, section, verdicts
from analysis.reports.answers.comparison import CONFUSIONS, CONSISTENCY, DIFFICULTY

CLASSES = ["a", "b", "c", "d"]
IMAGES = [f"image-{number:02}" for number in range(80)]
TRUE = np.arange(len(IMAGES)) % len(CLASSES)


def observer(seed):
    """Each image has a difficulty, and each class a pattern of errors."""
    rng = np.random.default_rng(seed)
    right = expit(rng.normal(0, 1.5, len(IMAGES)))
    wrong = rng.dirichlet([0.6] * len(CLASSES), len(CLASSES)) * (1 - np.eye(len(CLASSES)))
    chances = (wrong / wrong.sum(axis=1, keepdims=True))[TRUE] * (1 - right[:, None])
    chances[np.arange(len(IMAGES)), TRUE] = right
    return pd.DataFrame(chances, IMAGES, CLASSES)


def people(chances, count=60, share=1.0, seed=0):
    rng = np.random.default_rng(seed)
    drawn = (rng.random((count, len(IMAGES), 1)) > chances.to_numpy().cumsum(axis=1)).sum(axis=2)
    rows = [
        (f"p{person:02}", IMAGES[image], CLASSES[TRUE[image]], CLASSES[response])
        for (person, image), response in np.ndenumerate(drawn)
    ]
    table = pd.DataFrame(rows, columns=["participant", "image", "true_class", "response"])
    return table.sample(frac=share, random_state=seed)


def test_kappa_is_the_weighted_mean_of_cohens_over_every_pair():
    answers, machine = people(observer(0), 6), observer(1)
    right = answers.assign(x=answers.true_class == answers.response)
    rows = right.pivot(index="participant", columns="image", values="x").to_numpy(bool)

    def mean_kappa(pairs):
        chance = [a.mean() * b.mean() + (1 - a.mean()) * (1 - b.mean()) for a, b in pairs]
        return np.average(
            [cohen_kappa_score(*each) for each in pairs], weights=1 - np.array(chance)
        )

    found = comparison.compare(answers, machine).measures[CONSISTENCY]
    its = machine.to_numpy().argmax(axis=1) == TRUE
    assert found.machine.value == pytest.approx(mean_kappa([(each, its) for each in rows]))
    assert found.ceiling.value == pytest.approx(mean_kappa(list(itertools.combinations(rows, 2))))
    assert found.machine.low is None


def test_people_who_share_few_images_keep_their_ceiling():
    whole, sparse = (
        comparison.compare(people(observer(0), 300, share), observer(0)).measures[CONSISTENCY]
        for share in (1, 0.25)
    )
    assert sparse.ceiling.value == pytest.approx(whole.ceiling.value, rel=0.15)


def test_the_machine_that_people_follow_reaches_the_ceiling_and_another_does_not():
    answers = people(observer(0), share=0.3)
    same, other = (comparison.compare(answers, observer(seed)) for seed in (0, 1))
    assert {verdicts.verdict(each) for each in same.measures.values()} == {verdicts.AGREE}
    for name in (DIFFICULTY, CONFUSIONS):
        assert other.measures[name].ceiling == same.measures[name].ceiling
    found = same.measures[DIFFICULTY]
    assert found.machine.value == pytest.approx(found.ceiling.value, abs=0.03)
    assert found.ceiling.low < found.ceiling.value < found.ceiling.high < 0.97
    assert verdicts.verdict(other.measures[DIFFICULTY]) == verdicts.DO_NOT
    assert "do not agree on which images are hard" in verdicts.summary(other, "it")


def test_confusions_are_compared_on_errors_alone():
    found = comparison.compare(people(observer(0)), observer(1))
    is_error = ~np.eye(len(CLASSES), dtype=bool)
    sides = [
        each.to_numpy()[is_error] for each in (found.people_confusions, found.machine_confusions)
    ]
    assert found.measures[CONFUSIONS].machine.value == pytest.approx(np.corrcoef(sides)[0, 1])


def test_neither_the_order_of_rows_nor_a_repeated_answer_changes_anything():
    answers = people(observer(0), 20, 0.5)
    once, twice = (
        comparison.compare(each, observer(0)).measures
        for each in (answers, pd.concat([answers, answers])[::-1])
    )
    for name, found in once.items():
        assert vars(twice[name].machine) == pytest.approx(vars(found.machine))
        assert vars(twice[name].ceiling) == pytest.approx(vars(found.ceiling))


def test_each_group_can_have_its_own_machine_and_those_without_one_are_counted():
    answers = pd.concat(
        people(observer(seed), 10).assign(
            order=name, participant=lambda t, n=name: n + t.participant
        )
        for seed, name in enumerate("xyz")
    )
    machines = pd.concat({"x": observer(0), "y": observer(1)}, names=["order", "image"])
    found = comparison.compare(answers, machines)
    assert (found.people_count, found.unmatched_count) == (20, 800)
    assert found.measures[CONSISTENCY].machine.low > 0.3
    assert comparison.compare(answers.query("order == 'z'"), machines) is None


def test_a_machine_that_is_always_right_has_no_kappa_and_the_section_says_why():
    machine = pd.DataFrame(np.eye(len(CLASSES))[TRUE], IMAGES, CLASSES)
    part = section.build(comparison.compare(people(observer(0), 12), machine), "it", "")
    assert " ".join(part.section.paragraphs).count("because the machine made no errors") == 2
    assert part.tables["answer-agreement"].value.isna().all()


def test_simulated_participants_are_never_called_people():
    compared = comparison.compare(people(observer(0), 12), observer(0))
    part = section.build(compared, "it", "It saw people.csv.", is_simulated=True)
    shown = naming.section_as_simulated(part.section)
    assert "It saw people.csv. In 960 answers by 12 simulated participants," in shown.paragraphs[0]
    assert len(re.findall("people|person", repr(shown), re.IGNORECASE)) == 1
    with plotting.journal_style():
        confusions, difficulty = (draw().axes[0] for draw in part.figures.values())
    assert confusions.get_title().startswith("Simulated")
    assert difficulty.get_ylabel().startswith("Simulated participants")


def test_the_images_on_which_they_differ_most_are_shown():
    theirs, its = observer(0), observer(0)
    theirs.iloc[0], its.iloc[0] = [0, 1, 0, 0], [1, 0, 0, 0]
    theirs.iloc[4], its.iloc[4] = [1, 0, 0, 0], [0, 1, 0, 0]
    theirs.iloc[8] = its.iloc[8] = [0, 0, 1, 0]
    pictures = {"image-00": Image.new("L", (600, 600))}
    part = section.build(comparison.compare(people(theirs), its), "it", "", pictures.get)
    firsts = [each[0] for each in part.section.galleries.values()]
    assert [each.lines[-1] for each in firsts] == ["image-08", "image-00", "image-04"]
    assert [bool(each.url) for each in firsts] == [False, True, False]
    with plotting.journal_style():
        assert [len(draw().axes) for draw in part.figures.values()] == [2, 1]
