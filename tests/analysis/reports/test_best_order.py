"""A report says which order is best, and a search's selection misleads none of its statistics."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.reports.curriculum import orders
from analysis.stats import effects, staged_effects
from analysis.stats.catalogue import Catalogue
from benchmarks import staged_reports
from benchmarks.observers import NOD
from experiments.paradigms.common.stages import Observation
from experiments.paradigms.curriculum import curricula
from experiments.paradigms.curriculum.search import model
from tests.support.reports import Compared, made_up

PEOPLE, LEARNER, DESIGNER = made_up()
TRUTH = 0.1 * staged_reports.standard_effects(0)
SIX = Catalogue(map(curricula.write, curricula.every("abc", [1, 1, 1])))


def search(*arguments, **options):
    return staged_reports.search(*arguments, **options).assign(source="human")


STAGED = search(TRUTH, noise_sd=0.1)
WINNER = STAGED.query("confirmation_arm == 'winner'").curriculum.iloc[0]
LAST = STAGED.run == STAGED.run.iloc[-1]


def with_arms(winner, control, table=STAGED):
    """Give the confirmation's people these means, and a spread of 10 points around them."""
    means = table.confirmation_arm.map({"winner": winner, "control": control})
    scores = means + np.where(table.run.astype(int) % 2, 0.1, -0.1)
    return table.assign(accuracy_seen=scores.where(table.task > 1).fillna(table.accuracy_seen))


def test_a_balanced_study_gets_the_models_estimates_beside_its_raw_means():
    compared, last = Compared(PEOPLE, DESIGNER), PEOPLE.query("task == 4")
    table = compared["orders"].set_index("curriculum")
    seen = [Observation(1, *each) for each in zip(last.curriculum, last.accuracy_seen, strict=True)]
    fit = model.fit(NOD.texts, seen)
    assert list(table.effect[NOD.texts]) == pytest.approx(list(fit.effects))
    assert list(table.raw_mean[NOD.texts]) == pytest.approx(list(compared["effectiveness"].alpha))
    assert table.effect.is_monotonic_decreasing
    assert (table.people.sum(), table.chance_of_best.sum()) == pytest.approx((240, 1))
    assert table.eval("effect_low < effect < effect_high").all()
    truth = DESIGNER.set_index("curriculum").score
    assert table.estimate.corr(truth) > table.raw_mean.corr(truth)
    assert f"likely best order for people is {table.index[0]}, at" in compared.body
    assert "to confirm it takes fresh people" in compared.body
    assert compared["confirmation"].empty
    assert compared["stages"].empty


def test_the_headline_is_welchs_test_on_the_confirmations_usable_people_alone():
    is_out = STAGED.run == "101"
    spare = STAGED[is_out].assign(run="121", accuracy_seen=0.7)
    table = pd.concat([STAGED.assign(excluded=is_out), spare])
    last = table.query("task == 4 and run != '101'")
    arms = [last.accuracy_seen[last.confirmation_arm == arm] for arm in ("winner", "control")]
    welch, compared = stats.ttest_ind(*arms, equal_var=False), Compared(table)
    low, high = welch.confidence_interval()
    row = compared["confirmation"].iloc[0]
    assert [row.low, row.high, row.p_value] == pytest.approx([low, high, welch.pvalue])
    assert (row.status, row.winner, row.control) == ("complete", WINNER, "random")
    assert compared.answer.startswith(
        f"Teach in this order: {WINNER}. It scored {50 * (low + high):.0f} points "
        f"({100 * low:.0f} to {100 * high:.0f}) above a random order."
    )
    assert "20 participants had the winner, and 20 had a random order" in compared.body
    [counted] = compared.found.with_excluded.confirmations.values()
    assert len(counted.control.scores) == 21


@pytest.mark.parametrize(
    ("winner", "sentence"),
    [
        (0.53, "No order proved better than a random order. The search's winner"),
        (0.53, "scored 3 points (−4 to 10) above it. That is no proof of no difference"),
        (0.48, "scored 2 points (−5 to 9) below it."),
        (0.40, f"did worse than the control: {WINNER} scored 10 points (3 to 17) below a random"),
        (0.568, "It scored 6.8 points (0.2 to 13.4) above"),
    ],
)
def test_each_outcome_is_said_plainly(winner, sentence):
    opening = Compared(with_arms(winner, 0.5)).answer
    assert sentence in opening
    assert ("Teach in" in opening) == (winner > 0.56)


def test_a_named_control_and_simulated_people_are_named():
    table = with_arms(0.7, 0.5, staged_reports.search(control=NOD.texts[0]))
    opening = Compared(table).answer
    assert opening.startswith("Simulated participants only")
    assert f"above the control, {NOD.texts[0]}." in opening


def test_scores_that_do_not_differ_give_no_test():
    compared = Compared(STAGED.assign(accuracy_seen=1))
    assert "the confirmation cannot test it" in compared.answer
    assert list(compared["effects"].p_value) == [1]


@pytest.mark.parametrize(
    "table",
    [
        STAGED[~LAST],
        STAGED.assign(excluded=LAST),
        STAGED.assign(status=np.where(LAST, "in_progress", "")).drop(columns="confirmation_size"),
    ],
    ids=["one short", "one excluded", "one under way, of an unknown number"],
)
def test_a_part_filled_confirmation_shows_no_effect(table):
    compared = Compared(table)
    assert "its confirmation is still under way. It has 39" in compared.answer
    assert compared["confirmation"][["mean_winner", "difference", "p_value"]].isna().all(axis=None)
    assert compared["stages"].query("stage == 5")["mean"].isna().all()
    assert compared["orders"].people.sum() == 80


@pytest.mark.parametrize("people", [1, 2, 25, 80, 81])
def test_a_search_can_be_reported_at_any_moment(people):
    compared = Compared(STAGED[STAGED.run.astype(int) <= people], LEARNER, DESIGNER)
    assert "under way" in compared.answer
    assert compared["stages"].usable.sum() == people


def test_the_stages_count_their_people_and_the_orders_that_they_kept():
    compared = Compared(STAGED)
    by_stage = compared["stages"].groupby("stage")
    assert list(by_stage.usable.sum()) == [20, 20, 20, 20, 40]
    assert list(by_stage.kept.sum())[:4] == [20, 8, 3, 1]
    assert compared["effectiveness"].runs.sum() == compared["orders"].people.sum() == 120
    assert Compared(STAGED.sample(frac=1, random_state=0)).files == compared.files


def test_later_stages_reach_no_statistic_of_rankings_and_drift_reaches_no_test():
    table = search(TRUTH / 4, noise_sd=0.05, participants=720)
    drifted = table.assign(accuracy_seen=table.accuracy_seen + 0.02 * (table.stage - 1))
    first = table.query("stage == 1").drop(columns="stage")
    whole, later, alone = (Compared(each, DESIGNER) for each in (table, drifted, first))
    for name in ("agreement", "reliability", "recall-people", "against-random"):
        without_notes = (each[name].filter(regex="^(?!note)") for each in (later, alone))
        pd.testing.assert_frame_equal(*without_notes)
    assert "only stage 1 counts" in later["agreement"].note[0]
    assert list(later["orders"].effect) == pytest.approx(list(whole["orders"].effect))
    assert later["effects"].p_value[0] == whole["effects"].p_value[0]
    assert later["effects"].runs[0] == 480


def test_with_few_orders_the_contrasts_are_of_the_first_stage():
    compared = Compared(search(catalogue=SIX, participants=108))
    assert set(compared["contrasts"].n_a) == {3}


def test_the_test_of_order_is_neither_blind_nor_rash_in_a_search():
    def p_values(sd, drift, seed):
        table = search(sd * staged_reports.standard_effects(seed), drift, seed, participants=240)
        people = table.query("task == 4 and stage < 5")
        alphas, stages = people.accuracy_seen.to_numpy(), people.stage.to_numpy()
        indices, rng = people.curriculum.map(NOD.index_of).to_numpy(), np.random.default_rng(seed)
        return (
            staged_effects.permutation_test(alphas, NOD.task_of[indices], stages, 99, rng),
            effects.permutation_test(alphas, indices, stages, 99, rng),
        )

    ours, usual = np.array([p_values(0, 0.1, seed) for seed in range(60)]).T
    assert stats.kstest(ours, "uniform").pvalue > 0.01
    # The usual test is far from uniform here, so the trap is real.
    assert usual.mean() > 0.75
    assert np.mean([p_values(0.12, 0, seed)[0] <= 0.05 for seed in range(15)]) > 0.5


def test_the_score_is_the_one_that_the_table_names():
    compared = Compared(PEOPLE.assign(search_score="mean"))
    means = PEOPLE.groupby("curriculum").accuracy_seen.mean()
    table = compared["orders"].set_index("curriculum")
    assert list(table.raw_mean[means.index]) == pytest.approx(list(means))
    assert compared.files["effectiveness.csv"] == Compared(PEOPLE).files["effectiveness.csv"]

    people = made_up(SIX)[0]
    table = Compared(people.assign(search_score="mean"))["orders"]
    assert table.raw_mean.mean() == pytest.approx(people.query("task > 1").accuracy_seen.mean())


def test_versions_share_their_stages_unless_the_stages_start_again():
    edited = STAGED.assign(design_version=np.where(STAGED.run.astype(int) > 30, 10, 9))
    assert Compared(edited).files == Compared(STAGED).files
    earlier = search(seed=1).assign(design_version=2)
    compared = Compared(pd.concat([earlier, edited]))
    assert compared.files == Compared(STAGED).files
    assert "the people of version 2 are left out" in compared.cautions


def test_two_searches_are_never_pooled():
    compared = Compared(STAGED, other := search(seed=1), pool=True)
    assert list(compared["confirmation"].source) == ["human (1.csv)", "human (2.csv)"]
    assert "a staged study cannot be pooled" in compared.cautions
    with pytest.raises(ValueError, match="more than one winner"):
        Compared(pd.concat([STAGED, other.assign(run=other.run + "b")]))


def test_uneven_dropout_from_the_confirmation_is_a_caution():
    lost = STAGED.query("confirmation_arm == 'winner' and task == 1")
    compared = Compared(pd.concat([STAGED, lost.assign(run=lost.run + "b")]))
    assert "the winner's arm lost 20 of 40 people and the control's 0 of 20" in compared.cautions


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"stage": 6}, "stage must be empty or from 1 to 5"),
        ({"stage": 1.5}, "stage must be empty or from 1 to 5"),
        ({"confirmation_arm": "placebo"}, "must be winner or control, not 'placebo'"),
        ({"confirmation_arm": ""}, "stage 5 must have a confirmation_arm"),
        ({"confirmation_size": -1}, "confirmation_size must be a number of people"),
        ({"search_score": "f"}, "search_score must be alpha or mean"),
    ],
)
def test_bad_columns_of_stages_are_refused_with_their_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        Compared(STAGED.assign(**changes))


def test_a_column_stage_of_another_meaning_is_ignored():
    assert Compared(PEOPLE.assign(stage="test")).files == Compared(PEOPLE).files


def test_past_the_models_limit_the_report_goes_on_without_it(monkeypatch):
    monkeypatch.setattr(orders, "MAX_TERMS", 19)
    compared = Compared(STAGED)
    assert compared["orders"].empty
    assert "model of orders was not fitted to human" in compared.cautions
    assert compared.answer.startswith("Teach in this order")
