"""The report finds what was planted in simulated data, and little else."""

import pandas as pd
import pytest

from analysis.reports.curriculum import answer, draws
from benchmarks import calibration
from benchmarks.calibration import WORLDS

CONTROL = "Control: ρ by α, curricula taken as independent"
EFFECT, VERDICT = "Effect of order on α", "The answer says they agree"
# Of 200 sets at 5%, fewer than 3 or more than 19 reject once in 200 times.
MIN_RATE, MAX_RATE = 3 / 200, 19 / 200


@pytest.fixture(autouse=True)
def _fewer_draws(monkeypatch):
    monkeypatch.setattr(draws, "MAX_RESAMPLES", 120)
    monkeypatch.setattr("analysis.reports.curriculum.profiles.PERMUTATIONS", 199)
    monkeypatch.setattr("analysis.reports.curriculum.profiles.SPLITS", 10)
    # No test here reads Recall beyond K = 10, or the comparison with random rankings.
    monkeypatch.setattr("analysis.reports.curriculum.recall.MAX_K", 10)
    monkeypatch.setattr("analysis.reports.curriculum.agreement.against_random", lambda *_: None)


@pytest.fixture
def rates(monkeypatch):
    # Rejections need no intervals.
    monkeypatch.setattr(draws.Draws, "replicates", lambda *_: None)

    def measure(world, count):
        studies = (calibration.study(WORLDS[world], seed) for seed in range(count))
        return pd.DataFrame(map(calibration.rejections, studies)).mean()

    return measure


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


def test_an_observer_who_is_blind_to_order_is_not_reported_as_an_effect_of_order():
    blind = calibration.World(0, 0, first_pair=0.9)
    studies = [calibration.study(blind, seed) for seed in range(40)]
    found = pd.DataFrame(map(calibration.rejections, studies)).mean()
    assert found[[EFFECT, VERDICT]].max() <= 5 / 40
    # By F the observer does have a ranking, which a machine shares, so the trap is real.
    assert found["ρ by F"] > 0.2
    said = [" ".join(answer.paragraphs(each)[0]) for each in studies]
    assert any("That is no evidence of agreement about order" in each for each in said)
    assert (
        sum("No effect of order on their final accuracy was found" in each for each in said) >= 35
    )


def test_intervals_hold_the_mean_over_repeats_of_a_study():
    repeats = [
        calibration.study(WORLDS["A shared effect"], seed, truth_seed=0) for seed in range(60)
    ]
    assert min(calibration.coverage(repeats).values()) >= 0.8
