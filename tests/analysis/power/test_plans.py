"""A plan's power is held to formulas, and to the tests that a study will really get."""

import io
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError, call_command
from scipy import stats

from analysis.models import StudyPlan
from analysis.power import assumptions, curriculum, pilots, plans
from analysis.power.options import Options
from analysis.stats import contrasts, effects, permutations, rankings
from analysis.stats.catalogue import relabelled
from benchmarks.observers import NOD
from tests.support.admin import finish_jobs, submit
from tests.support.reports import Compared, as_file, made_up
from tests.support.studies import export, teaching_study

PLANS = "/admin/analysis/studyplan"


def rows(grid=(1,), **options):
    """Only `detectable_effect` needs a grid of effects, and the time grows with its size."""
    with mock.patch.object(plans, "GRID", np.array(grid)):
        return pd.DataFrame(plans.simulate(assumptions.resolve(Options(**options), None))["rows"])


def test_the_papers_design_stands_beside_a_few_curricula_at_the_same_cost():
    costs = {"minutes": 15, "hourly_pay": 10.01, "unusable_percent": 20}
    table = rows(plans.GRID[18:32], effect=4, person_sd=12, **costs)
    assert list(table.per_condition) == [4, 60, 60]
    # The cost is for 300 people at 2.51 each, with a fee of 33.3%.
    assert set(table.cost_cents) == {100_375}
    every, chosen, random = table.to_dict("records")
    noncentrality = 240 * (4 / 12) ** 2
    assert every["power"] == pytest.approx(
        stats.ncf.sf(stats.f.isf(0.05, 59, 180), 59, 180, noncentrality), abs=0.03
    )
    assert every["reliability"] == pytest.approx(16 / (16 + 144 / 4), abs=0.02)
    assert every["power"] < random["power"] < chosen["power"]
    assert rows(effect=every["detectable_effect"], person_sd=12).power[0] == pytest.approx(
        0.8, abs=0.03
    )


def test_with_no_effect_the_power_is_the_rate_of_false_alarms():
    table = rows(effect=0)
    assert list(table.power) == pytest.approx([0.05] * 3, abs=0.015)
    assert table.power_agreement[0] == pytest.approx(0.05, abs=0.015)
    assert rows(paradigm="teaching", effect=0).power[1] == pytest.approx(0.05, abs=0.015)


def test_a_curriculum_plan_predicts_the_reports_own_tests():
    rng, places, outcomes = np.random.default_rng(0), np.arange(60).repeat(4), []
    relabellings = NOD.relabellings(120, rng)
    for truth, unrelated in curriculum.class_effects(NOD, 600, rng).reshape(300, 2, 60):
        values = 5 * truth[places] + rng.normal(0, 15, 240)
        means = relabelled(values.reshape(60, 4).mean(axis=1), relabellings)
        rhos = rankings.spearman(*rankings.on_shared(means, 0.8 * truth + 0.6 * unrelated))
        outcomes.append(
            [
                effects.permutation_test(values, places, 0 * places, 199, rng),
                permutations.p_value(rhos),
            ]
        )
    planned = rows(effect=5, person_sd=15, machine_agreement=0.8).loc[
        0, ["power", "power_agreement"]
    ]
    assert list(planned) == pytest.approx((np.array(outcomes) <= 0.05).mean(axis=0), abs=0.07)


@pytest.mark.parametrize("set_count", [1, 10])
def test_a_teaching_plan_predicts_the_results_pages_own_test(set_count):
    rng, sets, found = np.random.default_rng(0), np.arange(30) % set_count, []
    for _ in range(400):
        values = (
            [[14], [0], [0]]
            + rng.normal(0, 4, (3, set_count))[:, sets]
            + rng.normal(0, 15, (3, 30))
        )
        groups = [contrasts.Group(each.tolist(), sets.tolist()) for each in values]
        pairs = [
            contrasts.estimate({groups[a]: 1, groups[b]: -1}) for a, b in ((0, 1), (0, 2), (1, 2))
        ]
        found.append(contrasts.holm([each.p_value for each in pairs])[0] <= 0.05)
    planned = rows(
        paradigm="teaching",
        conditions=3,
        effect=14,
        person_sd=15,
        set_sd=4,
        teaching_sets=set_count,
    )
    assert planned.power[0] == pytest.approx(np.mean(found), abs=0.06)


@pytest.mark.django_db
def test_a_pilots_table_gives_its_effect_with_both_ends_of_its_interval(tmp_path):
    people = made_up()[0]
    (tmp_path / "pilot.csv").write_bytes(as_file(people))
    flags = ["--pilot-file", tmp_path / "pilot.csv", "--participants", 60, 480]
    flags += ["--output", tmp_path / "plan.csv", "--figure", tmp_path / "plan.pdf"]
    call_command("plan_study", *flags, "--simulations", 100, stdout=(printed := io.StringIO()))
    table, reported = pd.read_csv(tmp_path / "plan.csv"), Compared(people)["effects"]
    assert list(table.effect[:3]) == pytest.approx(
        list(100 * reported.loc[0, ["sd", "sd_low", "sd_high"]])
    )
    assert "With 60 people or fewer, a study of all curricula has no test" in printed.getvalue()
    assert "a guess" not in printed.getvalue()
    assert (tmp_path / "plan.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--participants 6", "need 8 participants"),
        ("--effect -1", "effect"),
        ("--task-sizes 1 1 1 1 1 1 1", "5,040 curricula, and a plan takes 2 to 720"),
        ("--pilot none", "no study 'none'"),
        ("--figure plan.doc", "must end in"),
    ],
)
def test_a_plan_that_cannot_be_made_says_why(flags, cause):
    with pytest.raises(CommandError, match=cause):
        call_command("plan_study", *flags.split())


def test_the_admin_plans_from_a_teaching_pilot(admin_client, trees, tmp_path):
    study = teaching_study(
        trees, "random", "strict", teaching_trials=1, test_trials=8, teaching_sets=2
    )
    call_command("simulate_participants", "trees", "--count", 16)
    assert "no usable live finisher" in submit(admin_client, f"{PLANS}/add/", pilot=study.pk).text
    submit(admin_client, f"{PLANS}/add/", pilot=study.pk, simulated_pilot="on", simulations=100)
    finish_jobs()
    url = f"{PLANS}/{StudyPlan.objects.get().pk}"
    assert (
        "(simulated participants), with 16 usable finishers"
        in admin_client.get(f"{url}/change/").text
    )
    assert b"<svg" in admin_client.get(f"{url}/plan.svg").content
    table = pd.read_csv(io.BytesIO(admin_client.get(f"{url}/plan.csv").content))
    by_condition = (
        export(study, tmp_path / "out", ["simulated"])["participants"]
        .groupby("condition")
        .test_accuracy
    )
    assert (table.design[0], table.effect[0]) == (
        "2 conditions",
        pytest.approx(100 * np.ptp(by_condition.mean())),
    )
    pilot = pilots.from_study(study, is_simulated=True)
    assert np.hypot(pilot.person_sd, pilot.set_sd) == pytest.approx(
        100 * by_condition.var().mean() ** 0.5
    )
