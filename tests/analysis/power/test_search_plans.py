"""The plan of a search is held to formulas, and to the confirmation that a study really gets."""

import io
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError, call_command

from analysis.models import StudyPlan
from analysis.power import assumptions, costs, outlines, plans, search_assumptions, searches
from analysis.power.options import Options, Outline, Search
from analysis.power.search_plans import Confirmation
from experiments.paradigms.curriculum.search import confirmation
from experiments.paradigms.curriculum.settings import Settings
from tests.support.admin import finish_jobs, submit
from tests.support.studies import create_study

PLANS = "/admin/analysis/studyplan"
ORDERS = ["fa1+fa2>fb1", "fa1+fb1>fa2", "fa2+fb1>fa1", "fa1>fa2>fb1"]


@pytest.fixture
def _few_simulations():
    with mock.patch.object(search_assumptions, "MOST_SIMULATIONS", 10):
        yield


def resolve(outline=None, **options):
    return assumptions.resolve(Options(allocation="staged", **options), None, outline)


def rows(outline=None, **options):
    results = plans.simulate(resolve(outline, simulations=100, **options))
    return pd.DataFrame(results["rows"]).set_index("design")


def staged_outline(orders=None, **changes):
    search = Search(**search_assumptions.USUAL_SEARCH.model_dump() | changes)
    return Outline(name="a design", paradigm="curriculum", curricula=orders, search=search)


def test_a_plan_predicts_the_gain_and_the_verdicts_of_whole_studies():
    planned = rows(participants=[240], effect=6, person_sd=15)
    assert planned.gain.staged > planned.gain.balanced
    assert planned.power.staged > planned.power.balanced
    same = ["participants", "search_participants", "confirmation_participants", "best_gain"]
    assert planned[[*same, "cost_cents"]].nunique().max() == 1

    rng, orders, outcomes = np.random.default_rng(1), resolve().search.curricula, []
    for _ in range(150):
        effects = dict(zip(orders, 0.06 * searches.draw_effects(orders, 0.25, rng), strict=True))
        settings = Settings(allocation="staged", participants=240)
        found = searches.run_staged(searches.World(effects, 0.15), settings, rng).comparison
        outcomes.append([100 * found.difference, found.low > 0])
    gain, power = np.mean(outcomes, axis=0)
    assert planned.gain.staged == pytest.approx(gain, abs=1.2)
    assert planned.power.staged == pytest.approx(power, abs=0.09)
    assert 0.1 < planned.gain_standard_error.staged < 0.5


@pytest.mark.parametrize(("gain", "people"), [(0, 40), (-5, 40), (10, 41), (25, 12)])
def test_the_formula_for_power_is_the_rate_at_which_welchs_test_finds_the_winner_better(
    gain, people
):
    rng = np.random.default_rng(0)
    arms = (
        rng.normal(gain, 15, (2000, people - people // 2)),
        rng.normal(0, 20, (2000, people // 2)),
    )
    wins = [confirmation.compare(*pair).low > 0 for pair in zip(*arms, strict=True)]
    assert Confirmation(15, 20).power(gain * np.ones(1), people)[0] == pytest.approx(
        np.mean(wins), abs=0.025
    )


def test_five_points_need_the_textbooks_143_people_in_each_arm():
    assert Confirmation(15, 15).people_per_arm(5) == 143
    assert Confirmation(0.1, 0.1).people_per_arm(12) == 2


@pytest.mark.usefixtures("_few_simulations")
def test_with_no_effect_there_is_no_gain_and_the_winner_wins_by_chance():
    table = pd.DataFrame(plans.simulate(resolve(effect=0))["rows"])
    assert (list(table.gain), list(table.power)) == ([0, 0], [0.025, 0.025])


def test_a_designs_ranking_helps_both_searches():
    options = {
        "participants": [30],
        "task_sizes": [1, 1, 1, 1],
        "machine_agreement": 1,
        "effect": 9,
    }
    helped = rows(staged_outline(has_rankings=True), **options)
    assert (helped.gain > rows(**options).gain).all()


def test_a_gain_is_measured_from_the_named_control():
    """Effects this large leave no doubt which of three curricula is best."""
    options = {"effect": 30, "person_sd": 1}
    named = rows(staged_outline(ORDERS[:3], has_named_control=True), **options)
    assert (named.gain_10th_percentile < 0).all()
    assert list(named.gain) == pytest.approx(list(named.best_gain), abs=0.1)
    assert (rows(staged_outline(ORDERS[:3]), **options).gain_10th_percentile > 0).all()


def test_a_budget_buys_the_most_people_that_it_can_pay_for():
    rng = np.random.default_rng(0)
    for _ in range(50):
        pay, fee, unusable, minutes, budget = rng.uniform([5, 0, 0, 5, 1], [30, 50, 50, 60, 9000])
        options = Options(hourly_pay=pay, fee_percent=fee, unusable_percent=unusable)
        people = costs.affordable(options, minutes, budget)
        within, beyond = (costs.cost_cents(options, minutes, n) for n in (people, people + 1))
        assert within <= 100 * budget < beyond
    exact = {"minutes": 10, "hourly_pay": 6.06, "fee_percent": 0, "unusable_percent": 0}
    assumed = assumptions.resolve(Options(budget=[101], participants=[50], **exact), None)
    assert assumed.participants == [50, 100]


def test_a_large_design_gets_fewer_simulations():
    assert resolve().search.simulations == 300
    assert 30 < resolve(task_sizes=[1] * 7).search.simulations < 300


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--allocation staged --budget 20", "needs at least 12 participants.* The plan has 3"),
        ("--allocation staged --participants 5001", "at most 5,000"),
        ("--allocation staged --confirmation-participants 280", "at least 288 participants"),
        ("--allocation staged --task-sizes 3", "two or more curricula"),
        ("--allocation staged --task-sizes 1 1 1 1 1 1 1 1", "40,320 curricula"),
        ("--allocation staged --task-sizes 1 1 1 1 1 1 1 --simulations 20000", "limit is 10"),
        ("--allocation staged --paradigm teaching", "Only a curriculum study"),
        ("--confirmation-participants 40", "Only a search"),
        ("--budget 1", "need 8 participants or more, for any test, and the plan has 0"),
        ("--budget 100 --hourly-pay 0", "more than the 100,000 people"),
    ],
)
def test_a_search_that_cannot_be_planned_says_why(flags, cause):
    with pytest.raises(CommandError, match=cause):
        call_command("plan_study", *flags.split())


@pytest.fixture
def staged(nod):
    chosen = {"classes": ["fa1", "fa2", "fb1"], "curricula": ORDERS, "control": ORDERS[0]}
    chosen |= {"allocation": "staged", "participants": 60, "confirmation_participants": 36}
    return create_study(nod, chosen, slug="staged")


@pytest.mark.usefixtures("_few_simulations")
def test_a_staged_design_is_planned_as_it_is(staged, tmp_path):
    assumed = assumptions.resolve(Options(), None, outlines.from_study(staged))
    assert assumed.search.curricula == ORDERS
    flags = [
        "--design",
        "staged",
        "--output",
        tmp_path / "plan.csv",
        "--figure",
        tmp_path / "a.pdf",
    ]
    call_command("plan_study", *flags, "--person-sd", 15, stdout=(printed := io.StringIO()))
    table = pd.read_csv(tmp_path / "plan.csv")
    assert list(table.design) == ["staged", "balanced"]
    assert set(zip(table.search_participants, table.confirmation_participants, strict=True)) == {
        (24, 36)
    }
    assert "The design's control" in printed.getvalue()
    assert "Reliability" not in printed.getvalue()
    assert ["5", "points", "143", "286"] in [
        line.split()[:4] for line in printed.getvalue().splitlines()
    ]
    with pytest.raises(CommandError, match="The design is staged"):
        call_command("plan_study", "--design", "staged", "--allocation", "balanced")


@pytest.mark.usefixtures("_few_simulations")
def test_the_admin_plans_a_staged_design_for_two_budgets(admin_client, staged):
    assert "at least 44" in submit(admin_client, f"{PLANS}/add/", design=staged.pk, budget=50).text
    submit(admin_client, f"{PLANS}/add/", design=staged.pk, budget="500\n1000")
    finish_jobs()
    url = f"{PLANS}/{StudyPlan.objects.get().pk}"
    page = admin_client.get(f"{url}/change/").text
    assert "A budget of 1,000.00 buys" in page
    assert "What a confirmation costs" in page
    assert b"Expected gain" in admin_client.get(f"{url}/plan.svg").content
    table = pd.read_csv(io.BytesIO(admin_client.get(f"{url}/plan.csv").content))
    assert list(table.cost_cents) == pytest.approx([50_000] * 2 + [100_000] * 2, abs=800)
