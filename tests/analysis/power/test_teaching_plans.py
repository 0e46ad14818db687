"""Plans for teaching studies with yoked controls, a criterion, or no test."""

import io
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError, call_command
from statsmodels.stats.power import TTestIndPower, TTestPower

from analysis.models import StudyPlan
from analysis.power import assumptions, pilots, plans
from analysis.power.options import Options
from analysis.reports.teaching import reading
from tests.support.admin import finish_jobs, submit
from tests.support.studies import teaching_study


def rows(**options):
    assumed = assumptions.resolve(Options(paradigm="teaching", teaching_sets=0, **options), None)
    with mock.patch.object(plans, "GRID", np.array([1])):
        return pd.DataFrame(plans.simulate(assumed)["rows"]).set_index("design")


@pytest.mark.parametrize("correlation", [0, 0.6])
def test_yoked_pairs_have_the_power_of_a_paired_t_test(correlation):
    table = rows(conditions=2, yoked_controls=1, pair_correlation=correlation, effect=8)
    size = 8 / (22 * (2 * (1 - correlation)) ** 0.5)
    assert table.power.to_dict() == {
        "2 conditions, yoked pairs": pytest.approx(TTestPower().power(size, 30, 0.05), abs=0.03)
    }


def test_people_with_examples_of_their_own_have_the_power_of_an_unpaired_t_test():
    table = rows(conditions=3, yoked_controls=1, effect=8, participants=[90], simulations=10_000)
    assert len(table) == 4
    expected = TTestIndPower().power(8 / 22, 45, 0.05)
    assert table.power["2 conditions"] == pytest.approx(expected, abs=0.03)


def test_more_yoked_controls_than_teachers_are_refused():
    with pytest.raises(ValueError, match="3 conditions have room for 1"):
        rows(conditions=3, yoked_controls=2)


def test_a_design_gives_its_conditions_and_its_cost_before_anyone_takes_part(admin_client, trees):
    study = teaching_study(trees, "random", "leitner", "leitner+yoked", teaching_trials=400)
    submit(admin_client, "/admin/analysis/studyplan/add/", design=study.pk, simulations=100)
    finish_jobs()
    found, minutes = StudyPlan.objects.get().results, study.current_design().minutes
    assert [row["design"] for row in found["rows"][:2]] == [
        *["3 conditions", "3 conditions, yoked pairs"]
    ]
    # 100 people are paid for 90 usable ones, at 20 cents a minute and a fee of 33.3%.
    assert minutes > 30
    assert found["rows"][0]["cost_cents"] == pytest.approx(100 * 20 * minutes * 1.333, abs=1)
    assert "Everyone has examples of their own." in found["assumptions"]
    with pytest.raises(CommandError, match="The design is a teaching study"):
        call_command("plan_study", "--design", "trees", "--paradigm", "curriculum")


def test_a_yoked_pilot_gives_the_difference_and_the_likeness_within_pairs(trees, monkeypatch):
    monkeypatch.setattr(pilots, "MIN_PAIRS", 3)
    study = teaching_study(trees, "leitner", "leitner+yoked", teaching_trials=2, test_trials=8)
    call_command("simulate_participants", "trees", "--count", 10)
    found = reading.read(study, [study.current_design()], "simulated")
    own, theirs = np.array(found.yoked[0].scores("accuracy")).T
    lead = found.yoked_differences[found.main]["leitner"]
    pilot = pilots.from_study(study, is_simulated=True)
    assert (pilot.effect, pilot.yoked_controls, pilot.teaching_sets) == (None, 1, 0)
    assert pilot.yoked_effect_interval == pytest.approx((max(lead.low, 0), lead.high))
    assert pilot.pair_correlation == pytest.approx(np.corrcoef(own, theirs)[0, 1].clip(0, 0.95))


def test_a_pilot_without_a_test_is_planned_on_its_errors(trees):
    settings = {"teaching_trials": 8, "criterion_trials": 3, "test_trials": 0}
    study = teaching_study(trees, "random", "random+explanations", **settings)
    call_command("simulate_participants", "trees", "--count", 8)
    found = reading.read(study, [study.current_design()], "simulated")
    [difference] = found.pairs[found.main].values()
    assert pilots.from_study(study, True).effect == pytest.approx(abs(difference.value))
    flags = ["--pilot", "trees", "--simulated-pilot", "--simulations", 100]
    call_command("plan_study", *flags, stdout=(printed := io.StringIO()))
    for words in ["teaching trials without an error", "With a criterion, people take unequal"]:
        assert words in printed.getvalue()
    teaching_study(trees, "random", slug="tested")
    with pytest.raises(CommandError, match="The design's score is accuracy on new images"):
        call_command("plan_study", *flags, "--design", "tested")
