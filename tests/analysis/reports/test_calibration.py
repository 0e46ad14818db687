"""The report finds what was planted in simulated data, and little else."""

import numpy as np
import pandas as pd
import pytest

from analysis.reports.curriculum import (
    agreement,
    answer,
    draws,
    findings,
    gathering,
    orders,
    recall,
)
from analysis.reports.curriculum.inputs import ACCURACIES, Input
from analysis.reports.curriculum.sources import Source
from analysis.stats.effectiveness import MEASURES, alpha_and_beta
from analysis.stats.runs import Runs
from benchmarks import calibration
from benchmarks.calibration import WORLDS
from benchmarks.observers import NOD

CONTROL = "Control: ρ by α, curricula taken as independent"
EFFECT, VERDICT = "Effect of order on α", "Verdict: agree"
# Of 200 sets at 5%, fewer than 3 or more than 19 reject once in 200 times.
MIN_RATE, MAX_RATE = 3 / 200, 19 / 200
ALL_PLANNED = np.ones(len(NOD), bool)
EMPTY_ROSTER = pd.DataFrame(columns=["curriculum_index", "block", "outcome"])


@pytest.fixture(autouse=True)
def _only_what_is_read(monkeypatch):
    """Nothing here reads the model, random rankings, pairs of machines, or most of Recall."""
    monkeypatch.setattr(orders, "estimate", lambda *_, **__: None)
    monkeypatch.setattr(recall, "MAX_K", 10)
    monkeypatch.setattr(agreement, "against_random", lambda *_: None)
    monkeypatch.setattr(agreement, "source_pairs", lambda s: [(s[0], each) for each in s[1:]])
    measure_recall = recall.measure_recall

    def against_learners(designers, references, draws):
        is_read = references[0].kind == "learner"
        return measure_recall(designers, references, draws) if is_read else []

    monkeypatch.setattr(recall, "measure_recall", against_learners)


def as_source(table, kind):
    """Reading a table as the report does would take most of the time of these tests."""
    name, texts = table.source[0], table.curriculum.to_numpy()[::4]
    indices = np.array([NOD.index_of[text] for text in texts])
    names = table.run.to_numpy(str)[::4]
    order = np.lexsort((names, indices))
    accuracies = np.column_stack([table[each] for each in ACCURACIES]).reshape(-1, 4, 2)
    blocks = names.astype(int) * (kind == "learner")
    values = np.column_stack(alpha_and_beta(accuracies))
    runs = Runs(len(NOD), indices[order], values[order], blocks[order], kind == "learner")
    return Source(name, kind, runs.scores, ALL_PLANNED, runs, roster=EMPTY_ROSTER)


def study(world, seed, truth_seed=None):
    people, learner, designer = calibration.make_tables(world, seed, truth_seed=truth_seed)
    scores = dict.fromkeys(MEASURES, designer.score.to_numpy())
    sources = [as_source(people, "people"), as_source(learner, "learner")]
    sources.append(Source("designer", "designer", scores, ALL_PLANNED))
    return findings.analyse(gathering.SourceSet(NOD, sources, []), seed)


@pytest.fixture
def no_intervals(monkeypatch):
    monkeypatch.setattr(draws.Draws, "replicates", lambda *_: None)


@pytest.fixture
def rates(no_intervals):
    def measure(world, count):
        studies = (study(WORLDS[world], seed) for seed in range(count))
        found = pd.DataFrame(map(calibration.rejections, studies)).mean()
        # The other verdicts need intervals, and are no rejections.
        return found.filter(regex="^(?!Verdict.*(do not|cannot))")

    return measure


def test_the_short_cut_of_these_tests_finds_what_the_report_finds():
    def numbers(found):
        pairs = [(e.rho.value, e.rho.p_corrected, e.rho.interval) for e in found.agreements]
        return pairs, list(found.profiles.values()), answer.paragraphs(found)

    world = WORLDS["A shared effect"]
    read = gathering.gather([Input("made up", each) for each in calibration.make_tables(world, 1)])
    assert numbers(study(world, 1)) == numbers(findings.analyse(read, 1))


def test_with_no_effect_each_test_rejects_about_one_time_in_twenty(rates):
    found = rates("No effect", 200)
    assert (found <= MAX_RATE).all(), found
    # Recall has so few values that its test is conservative.
    assert (found[~found.index.str.startswith("Recall")] >= MIN_RATE).all(), found


def test_strong_but_unrelated_effects_are_not_taken_for_agreement(rates):
    found = rates("Unrelated effects", 200)
    assert found.pop(EFFECT) > 0.8
    assert found.pop(CONTROL) > MAX_RATE
    assert (found <= MAX_RATE).all(), found
    assert (found.filter(regex="^(ρ|H)") >= MIN_RATE).all(), found


def test_a_planted_effect_and_its_agreement_are_found(rates):
    found = rates("A shared effect", 20)
    assert found[EFFECT] >= 0.8
    assert found[[VERDICT, "ρ by α", "ρ by F"]].min() >= 0.9


def test_an_observer_who_is_blind_to_order_is_not_reported_as_an_effect_of_order(no_intervals):
    blind = calibration.World(0, 0, first_pair=0.9)
    studies = [study(blind, seed) for seed in range(40)]
    found = pd.DataFrame(map(calibration.rejections, studies)).mean()
    assert found[[EFFECT, VERDICT]].max() <= 5 / 40
    # By F the observer does have a ranking, which a machine shares, so the trap is real.
    assert found["ρ by F"] > 0.2
    openings = [answer.paragraphs(each)[0][0] for each in studies]
    assert sum(each.startswith("These data cannot tell") for each in openings) >= 35


def test_intervals_hold_the_mean_over_repeats_of_a_study():
    repeats = [study(WORLDS["A shared effect"], seed, truth_seed=0) for seed in range(60)]
    assert min(calibration.coverage(repeats).values()) >= 0.8
    assert not any(verdict.said == "do not agree" for each in repeats for verdict in each.verdicts)
    pairs = [each.verdicts[0].pair for each in repeats]
    ceiling = np.mean([each.ceiling for each in pairs])
    assert (
        np.mean([low <= ceiling <= high for low, high in (e.ceiling_interval for e in pairs)])
        >= 0.9
    )
