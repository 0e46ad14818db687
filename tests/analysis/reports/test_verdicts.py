"""A report opens with a verdict, and knows chance, the floor and the ceiling."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.reports.curriculum import agreement, answer, figures
from analysis.stats import deciding, permutations
from analysis.stats.catalogue import Catalogue
from analysis.stats.reliability import Reliability
from experiments.paradigms.curriculum import curricula
from tests.support.reports import Compared, made_up

PEOPLE, LEARNER, DESIGNER = made_up(sd=1.2)
OPPOSITE = LEARNER.assign(source="ewc", accuracy_seen=1.2 - LEARNER.accuracy_seen.clip(0.2))
JOINT = LEARNER.assign(source="joint:epochs=2", accuracy_seen=0.9)
PAIRS = Catalogue(map(curricula.write, curricula.every("abcdef", [2, 2, 2])))
EVIDENCE = deciding.Evidence(240, 60, 5, 0.1, 0.1, 0.35, 0.04, Reliability(0.25, 60, 240))


def sentences(compared):
    [opening] = answer.paragraphs(compared.found)
    return opening


def test_agreement_is_given_as_a_share_of_the_ceiling():
    compared = Compared(PEOPLE, LEARNER, OPPOSITE)
    pair, (verdict, evidence, _) = compared.pair("human", "vanilla"), sentences(compared)
    assert verdict == "People agree with vanilla on which order is best, and not with ewc."
    assert evidence.startswith("With vanilla, the closest of 2,")
    assert f"{pair.spearman_alpha / pair.ceiling_alpha:.0%} of the ceiling" in evidence
    assert list(compared["agreement"].verdict) == ["agree", "do not agree", "do not agree"]
    assert (pair.p_value_alpha, pair.p_is_least_alpha) == (pytest.approx(2 / 120), 0)
    assert "the least" not in compared.answer


def test_a_p_that_could_not_be_smaller_is_said_to_be_so():
    means = PEOPLE.query("task == 4").groupby("curriculum").accuracy_seen.mean()
    compared = Compared(PEOPLE, DESIGNER.assign(score=DESIGNER.curriculum.map(means)))
    assert "(corrected p = 0.008, the least that the test can give)" in compared.answer
    assert "† Before correction this p is the least that the test can give (0.008)" in compared.body
    twins = Compared(LEARNER, LEARNER.assign(source="ewc"))
    assert "1 of 1 pair agrees (each p is the least that the test can give" in twins.answer


def test_they_do_not_agree_only_if_every_machine_is_ruled_out():
    compared = Compared(PEOPLE, OPPOSITE)
    pair = compared.pair("human", "ewc")
    assert pair.spearman_high_alpha < pair.ceiling_low_alpha / 2
    assert pair.ceiling_low_alpha < pair.ceiling_alpha < pair.ceiling_high_alpha
    assert sentences(compared)[0] == "People do not agree with ewc on which order is best."

    once = made_up(seed=4)[1].query("run == '0'")
    verdict, _, remedy = sentences(Compared(PEOPLE, OPPOSITE, once))
    assert verdict.endswith("and the data cannot tell for vanilla.")
    assert "vanilla needs more than one seed" in remedy


def test_noisy_people_get_the_size_of_a_study_that_would_decide():
    people, unrelated = made_up(sd=0.4, seed=1)[0], made_up(seed=2)[2]
    compared = Compared(people, unrelated)
    pair, (verdict, _, remedy) = compared.pair("human", "designer"), sentences(compared)
    assert verdict.startswith("These data cannot tell whether people agree with designer")
    assert f"A study of about {pair.people_to_decide:,} people, where this one has 240" in remedy
    larger = made_up(people=pair.people_to_decide, sd=0.4, seed=1)[0]
    assert Compared(larger, unrelated).pair("human", "designer").verdict != "cannot tell"


def test_noisier_people_need_more_and_no_number_settles_a_truth_between_the_verdicts():
    noisier = replace(EVIDENCE, reliability=Reliability(0.05, 60, 240), rho=0.05)
    assert 240 < deciding.people_needed(EVIDENCE).people < deciding.people_needed(noisier).people
    precise = Reliability(0.9, 60, 240)
    between = replace(EVIDENCE, reliability=precise, rho=0.55, standard_error=0.02, threshold=0.7)
    assert deciding.people_needed(between) is None


def test_the_closest_of_many_unrelated_machines_is_not_called_agreement(monkeypatch):
    monkeypatch.setattr(agreement, "source_pairs", lambda s: [(s[0], each) for each in s[1:]])
    guesses = [made_up(seed=seed)[2].assign(source=f"guess {seed}") for seed in range(1, 21)]
    compared = Compared(PEOPLE, pd.concat(guesses))
    pairs = compared["agreement"].query("source_a == 'human'")
    assert pairs.p_value_alpha.min() <= 0.05
    assert "agree" not in set(pairs.verdict)


@pytest.mark.parametrize(
    ("level", "share", "said"),
    [
        (
            0.21,
            0.9,
            "at floor for vanilla: on most orders it is at most 2 points above chance (20%)",
        ),
        (0.21, 0.85, "near floor for vanilla"),
        (0.99, 0.9, "at ceiling for vanilla: on most orders it is at most 2 points below 100%"),
        (0.23, 1, ""),
    ],
)
def test_floor_and_ceiling_come_first_and_take_the_place_of_a_verdict(level, share, said):
    is_moved = LEARNER.curriculum.rank(method="dense") <= 60 * share
    moved = LEARNER.accuracy_seen.mask(is_moved, level + (LEARNER.accuracy_seen - 0.5) / 100)
    compared = Compared(PEOPLE, LEARNER.assign(accuracy_seen=moved))
    assert compared.answer.startswith(f"Final accuracy is {said}") == bool(said)
    verdict = compared.pair("human", "vanilla").verdict
    assert verdict.startswith("at ") == said.startswith("at ")


def test_nothing_by_f_is_tested_on_the_page_and_its_files_say_why():
    compared = Compared(PEOPLE, LEARNER, DESIGNER)
    shown = [table for each in compared.sections.values() for table in each.tables]
    by_f = [each for each in shown if re.search(r"[bB]y F\b", each.title)]
    assert {"agreement", "recall", "recall-people"} <= {each.file for each in by_f}
    assert not any(re.search(r"\bp\b", str([each.header, each.rows])) for each in by_f)
    assert compared.pair("human", "vanilla").note == "By F, a small p is no evidence about order."


def test_learners_for_which_order_cannot_matter_are_lines_and_in_no_comparison():
    nearest = made_up(seed=1)[1].assign(source="nearest-mean", accuracy_seen=0.7)
    compared = Compared(PEOPLE, LEARNER, DESIGNER, JOINT, nearest)
    alone = Compared(PEOPLE, LEARNER, DESIGNER)
    for name in ("agreement", "recall", "reliability", "effects"):
        assert compared.files[f"{name}.csv"] == alone.files[f"{name}.csv"]
    assert (compared.answer, compared.cautions) == (alone.answer, alone.cautions)
    assert "joint:epochs=2" in set(compared["effectiveness"].source)
    lines = figures.FIGURES["effectiveness"](compared.found).axes[0].lines
    assert [np.nanmax(each.get_xdata()) for each in lines] == pytest.approx([0.2, 0.9, 0.7])


@pytest.mark.parametrize(
    ("columns", "seen", "first"),
    [
        ({}, [1 / 2, 1 / 4, 1 / 6], [1 / 2, 1 / 4, 1 / 6]),
        ({"scenario": "Task"}, [1 / 2] * 3, [1 / 2] * 3),
        ({"scenario": "domain", "chance": None}, [1 / 2] * 3, [1 / 2] * 3),
        ({"scenario": "class", "chance": lambda t: 0.1 * t.task}, [0.1, 0.2, 0.3], [0.1] * 3),
        ({"scenario": "pilot", "chance": 50}, [1 / 2, 1 / 4, 1 / 6], [1 / 2, 1 / 4, 1 / 6]),
    ],
)
def test_chance_follows_the_scenario_or_the_tables_own_column(columns, seen, first):
    compared = Compared(made_up(PAIRS)[1].assign(**columns))
    [source] = compared.found.source_set.sources
    assert source.chance.by_task == pytest.approx(np.column_stack([seen, first]))
    assert list(compared["effectiveness"].chance) == pytest.approx([seen[-1]] * len(PAIRS))
    assert ("was ignored" in compared.cautions) == (columns.get("scenario") == "pilot")


def test_scenarios_are_named_and_never_pooled():
    people, learner, _ = made_up(PAIRS)
    both = pd.concat([learner.assign(scenario=each) for each in ("class", "task")])
    compared = Compared(people, both, pool=True)
    named = compared["effectiveness"].groupby("source").scenario.first()
    assert dict(named) == {"human": "class", "vanilla": "class", "vanilla:scenario=task": "task"}
    assert "but vanilla:scenario=task only within a task" in compared.cautions


@pytest.mark.parametrize(
    ("tables", "start", "figure"),
    [
        ([PEOPLE], "Order affected the final accuracy of people", "orders"),
        ([LEARNER, OPPOSITE, DESIGNER], "Order moves the final accuracy of", "final-accuracy"),
    ],
)
def test_one_side_alone_has_an_opening_of_its_own(tables, start, figure):
    compared = Compared(*tables)
    assert (len(sentences(compared)), compared.answer[: len(start)]) == (3, start)
    drawn = (n for n in answer.lead_figures(compared.found) if figures.FIGURES[n](compared.found))
    assert next(drawn) == figure


def test_six_learners_can_agree_though_each_p_is_as_large_as_five_classes_make_it():
    names = ["vanilla", "ewc", "lwf", "replay", "er-ace", "der++"]
    compared = Compared(pd.concat(LEARNER.assign(source=name) for name in names))
    assert list(compared["agreement"].p_corrected_alpha) == pytest.approx([1 / 120] * 15)
    assert permutations.hochberg([0.04, 0.01, 0.3, 0.03]) == pytest.approx([0.08, 0.04, 0.3, 0.08])
