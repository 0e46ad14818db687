"""The planner and the simulated participants are held to the people of three public experiments."""

import numpy as np
import pytest

from benchmarks import real_people
from experiments.paradigms.common import abilities
from experiments.participation.simulation import behaviour_of
from tests.support.api import Visitor
from tests.support.processes import ROOT
from tests.support.studies import create_study, teaching_study

PEOPLE = ROOT.parent / "shared/data/people"


@pytest.fixture(scope="module")
def experiments():
    if not PEOPLE.is_dir():
        pytest.skip("The public people's trials are not beside the project.")
    return list(map(real_people.read, sorted(PEOPLE.glob("*.csv"))))


def test_the_defaults_are_those_of_the_public_people(experiments):
    assert round(real_people.person_sd(experiments)) == abilities.PERSON_SD_POINTS
    assert round(real_people.best_lead(experiments)) == abilities.BEST_LEAD_POINTS
    assert round(real_people.ability_sd(experiments), 1) == abilities.ABILITY_SD


def test_a_plan_that_knows_their_spread_has_the_power_of_resampled_people(experiments, monkeypatch):
    """This is at the default size. In larger studies, a few pairs are further off."""
    monkeypatch.setattr(real_people, "SIZES", [30])
    for each in experiments:
        sd = real_people.person_sd([each])
        for powers in real_people.teaching_powers(each, sd, np.random.default_rng(0)):
            assert powers.planned == pytest.approx(powers.resampled, abs=0.1)


def last_test_accuracies(study, count=120):
    person, scores = Visitor(study).enrol().participation, []
    behave, trials = behaviour_of(person.design), person.plan.trials
    for seed in range(count):
        rights = [
            record["response"] == trial.true_label
            for record in behave(person.plan, np.random.default_rng(seed))
            if record["kind"] == "trial"
            and (trial := trials[record["trial_index"]]).kind == "test"
            and trial.task == trials[-1].task
        ]
        scores.append(100 * np.mean(rights))
    return scores


def test_simulated_people_differ_about_as_much_in_a_curriculum_study(nod):
    scores = last_test_accuracies(create_study(nod))
    assert 18 < np.std(scores) < 26


@pytest.mark.parametrize("teacher", ["random", "interleaved"])
def test_simulated_people_differ_about_as_much_in_a_teaching_study(trees, teacher):
    study = teaching_study(trees, teacher, target_class="", teaching_trials=10, test_trials=12)
    scores = last_test_accuracies(study)
    assert 18 < np.std(scores) < 26
