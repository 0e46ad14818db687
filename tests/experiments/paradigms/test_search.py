import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.paradigms.common.material import Image, Material
from experiments.paradigms.common.plans import Answer
from experiments.paradigms.common.stages import Decision, Observation
from experiments.paradigms.curriculum import Curriculum, curricula, rankings

paradigm, staging = Curriculum(), Curriculum.staging
SIXTY = list(map(curricula.write, curricula.every("abcde", [2, 1, 1, 1])))
ONE, OTHER = "fa1+fa2>fb1>fb3>fc1", "fa1+fa2>fb1>fc1>fb3"


@pytest.fixture(scope="module")
def material(nod_rows):
    return Material([Image(*(row[field] for field in Image._fields)) for row in nod_rows])


def staged(**settings):
    return paradigm.Settings(allocation="staged", **settings)


def search(settings, conditions=SIXTY, score=lambda condition: 0.5):
    decisions, observations = [], []
    for stage in range(1, 6):
        decisions.append(staging.decide(settings, conditions, decisions, observations))
        if stage < 5:
            arms = Counter(decisions[-1].places).elements()
            observations += [Observation(stage, arm, score(arm)) for arm in arms]
    return decisions


def test_sixty_curricula_shrink_to_one_and_the_best_get_the_spare_people():
    decisions = search(staged(), score=lambda condition: condition.index("e") / 10)
    assert [len(each.still_in) for each in decisions] == [60, 20, 8, 3, 1]
    assert [list(each.places.values()) for each in decisions] == [
        *([1] * 20, [1] * 20, [3, 3, 3, 3, 2, 2, 2, 2], [7, 7, 6], [20, 20])
    ]
    assert all(each.endswith("e") for each in decisions[2].still_in)
    fit = decisions[2].fit
    assert set(fit["effects"]) == set(fit["standard_errors"]) == set(decisions[1].still_in)
    assert (
        list(decisions[2].places)
        == sorted(fit["effects"], key=fit["effects"].get, reverse=True)[:8]
    )
    assert staging.stage_sizes(paradigm.Settings()) == []


def test_a_small_first_stage_balances_classes_over_positions_and_its_seed_picks_it():
    subsets = [tuple(staging.decide(staged(search_seed=n), SIXTY, [], []).places) for n in range(9)]
    assert len(set(map(frozenset, subsets))) == 9
    for subset in subsets:
        orders = map(curricula.parse, subset)
        cells = Counter((p, c) for order in orders for p, task in enumerate(order) for c in task)
        assert len(cells) == 20
        assert all(abs(n - (4 if position else 8)) <= 1 for (position, _), n in cells.items())


@given(
    count=st.integers(3, 60),
    participants=st.integers(12, 400),
    has_control=st.booleans(),
    seed=st.integers(0, 2**32 - 1),
)
def test_a_search_spends_its_budget_and_never_takes_a_curriculum_back(
    count, participants, has_control, seed
):
    settings = staged(participants=participants, control=SIXTY[0] * has_control, search_seed=seed)
    rng, were_in = np.random.default_rng(seed), set(SIXTY[has_control:count])
    decisions = search(settings, SIXTY[:count], lambda _: rng.integers(3) / 2)
    assert [sum(each.places.values()) for each in decisions] == staging.stage_sizes(settings)
    assert sum(staging.stage_sizes(settings)) == participants
    for each in decisions:
        assert set(each.still_in) <= were_in
        were_in = set(each.still_in)
        assert each.is_confirmation or set(each.places) <= were_in
        assert max(each.places.values()) - min(each.places.values()) <= 1
        assert Decision(**json.loads(json.dumps(each.model_dump(), allow_nan=False))) == each
    assert decisions[-1].places["winner"] == decisions[-1].places["control"]


def test_the_seed_alone_breaks_ties():
    winners = [search(staged(search_seed=seed))[-1].still_in[0] for seed in (0, 0, 1, 2, 3)]
    assert winners[0] == winners[1]
    assert len(set(winners)) > 2


def test_a_control_in_any_spelling_cannot_win(material):
    settings = staged(control=" fa2 + fa1>fb1 > fb3>fc1 ")
    decisions = search(settings, paradigm.conditions(settings, material), lambda c: c == ONE)
    assert len(decisions[0].still_in) == 59
    assert decisions[-1].draw_condition("control", [], None) == ONE != decisions[-1].still_in[0]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_people_say_how_far_to_trust_a_ranking(sign):
    truth = dict(zip(SIXTY, np.random.default_rng(0).normal(0.5, 0.1, 60), strict=True))
    table = "Curriculum;Score\n" + "\n".join(f"{c};{sign * truth[c]}" for c in SIXTY)
    decisions = search(staged(machine_rankings=table), score=truth.get)
    assert decisions[-1].still_in == [max(truth, key=truth.get)]
    trust = decisions[-1].fit["trust"]["machine"]
    assert sign * trust["weight"] > 3 * trust["standard_error"]


def test_a_ranking_may_spell_curricula_freely_and_have_others(material):
    table = f"source,curriculum,score\nx,fa2 + fa1>fb1>fb3>fc1,1\nx,{OTHER},2\nx,p>q,3"
    assert len(paradigm.conditions(staged(machine_rankings=table), material)) == 60
    assert rankings.read(table) == {"x": {ONE: 1, OTHER: 2, "p>q": 3}}


def test_a_source_in_another_letter_case_is_the_same_ranking():
    table = f"source,curriculum,score\newc,{ONE},1\nEWC,{OTHER},2"
    assert rankings.read(table) == {"ewc": {ONE: 1, OTHER: 2}}


def table(*rows):
    return {"machine_rankings": "\n".join(["curriculum,score,source", *rows])}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"curricula": [ONE]}, "two or more curricula to choose from"),
        ({"curricula": [ONE, OTHER], "control": ONE}, "besides the control"),
        ({"control": "fa1>fa2"}, "control fa1>fa2 is not one of the study's curricula"),
        ({"participants": 47, "confirmation_participants": 40}, "at least 48 participants"),
        ({"confirmation_participants": 200}, "at least 208 participants"),
        ({"machine_rankings": "order,rank\na>b,1"}, "columns curriculum and score"),
        (table(f"{ONE},high"), "line 2: the column 'score' has 'high'"),
        (table(f"{ONE},nan"), "line 2"),
        (table(f"{ONE.upper()},1"), "has FA1.*Write it as fa1"),
        (table(",1"), "line 2: it has no curriculum"),
        (table(f"{ONE},1", f"{ONE},2"), "line 3: .* has a score already"),
        (table(f"{ONE},1,ewc", f"{OTHER},1,ewc", "a>b,2,ewc"), "ewc has only one score"),
        (table("a>b,1,ewc", "b>a,2,ewc"), "ewc names none of the study's curricula"),
        (table(*(f"{ONE},1,{n}" for n in range(11))), "limit of 10 sources"),
        (table(f"{ONE},1,{'x' * 201}"), "past 200 characters"),
    ],
)
def test_a_search_that_could_not_run_is_refused_with_its_cause(material, settings, cause):
    paradigm.conditions(paradigm.Settings(**settings), material)
    with pytest.raises(ValueError, match=cause):
        paradigm.conditions(staged(**settings), material)


def test_a_score_is_the_last_tests_accuracy_or_the_mean_of_all(material):
    rng = np.random.default_rng(0)
    plan = paradigm.draw_plan(staged(), paradigm.Texts(), ONE, 0, material, rng)

    def scores(flagged_task=None, answered=None):
        answers = [
            Answer(index, trial.true_class == "fa1", trial.task == flagged_task)
            for index, trial in enumerate(plan.trials[:answered])
        ]
        return [staging.score(staged(search_score=s), plan, answers) for s in ("alpha", "mean")]

    assert scores() == pytest.approx([1 / 5, (1 / 2 + 1 / 3 + 1 / 4 + 1 / 5) / 4])
    assert scores(flagged_task=2) == [0.2, None]
    assert scores(flagged_task=4) == scores(answered=100) == [None, None]


def test_the_rule_is_stated_with_its_numbers():
    plain = " ".join(staging.describe_rule(staged(participants=200), SIXTY))
    for words in ("34, 34, 33 and 33 people", "60, 20, 8 and 3", "(33 people)", "drawn afresh"):
        assert words in plain
    assert "machine" not in plain
    settings = staged(control="b+a>c>d>e", **table(f"{SIXTY[0]},1,ewc", f"{SIXTY[1]},2,ewc"))
    named = " ".join(staging.describe_rule(settings, SIXTY))
    for words in ("59, 20, 8 and 3", "The control is a+b>c>d>e.", "ranking (ewc)"):
        assert words in named
