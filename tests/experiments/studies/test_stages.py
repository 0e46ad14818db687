"""A staged study goes from stage to stage, and each is decided once."""

import itertools
import json
from collections import Counter

import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng

from experiments.models import Stage
from experiments.paradigms.common.stages import Decision
from experiments.participation import arrivals
from experiments.privacy import erasure
from experiments.studies import places, stages
from tests.support.admin import save
from tests.support.api import Visitor, refusal
from tests.support.races import at_once
from tests.support.studies import (
    THREE_CONDITIONS,
    add_follow_up,
    create_study,
    export,
    let_time_pass,
    redesign,
)

# Each of the four search stages has three people, and the confirmation has four.
STAGED = THREE_CONDITIONS | {
    "allocation": "staged",
    "participants": 16,
    "confirmation_participants": 4,
}


@pytest.fixture
def staged(nod):
    return create_study(nod, STAGED)


def enrol(study, count):
    return [Visitor(study).enrol() for _ in range(count)]


def finish(study, count):
    for visitor in (visitors := enrol(study, count)):
        visitor.complete()
    return [visitor.participation for visitor in visitors]


def inputs_of(study, number):
    return {each.participation for each in study.stages.get(number=number).inputs.all()}


@given(st.lists(st.integers(1, 4), min_size=1, max_size=6), st.integers(0, 99))
def test_taking_open_arms_fills_each_exactly_and_evenly(sizes, seed):
    decision = Decision(still_in=[], places={str(n): size for n, size in enumerate(sizes)})
    taken, rng = Counter(), default_rng(seed)
    while arms := decision.open_arms(taken):
        taken[arm := rng.choice(arms)] += 1
        assert all(taken[e] >= min(taken[arm] - 1, size) for e, size in decision.places.items())
    assert taken == decision.places


def test_a_whole_study_drops_orders_and_confirms_the_winner_on_fresh_people(staged, tmp_path):
    for number, size in enumerate([3, 3, 3, 3, 4], start=1):
        assert places.wanted_count(staged) == 16 - 3 * (number - 1)
        visitors = enrol(staged, size)
        assert refusal(Visitor(staged).try_to_enrol()) == (409, "study_full")
        for visitor in visitors:
            visitor.complete()
    assert (places.wanted_count(staged), staged.stages.count()) == (0, 5)
    assert refusal(Visitor(staged).arrive()) == (409, "study_full")

    tables = export(staged, tmp_path)
    people = tables["participants"]
    decisions = json.loads((tmp_path / "materials/stages.json").read_text())
    assert list(people.stage) == [1] * 3 + [2] * 3 + [3] * 3 + [4] * 3 + [5] * 4
    assert Counter(people.confirmation_arm.dropna()) == {"winner": 2, "control": 2}
    assert {*people.query("confirmation_arm == 'winner'").condition} == {*decisions[4]["still_in"]}
    alphas = tables["results"].query("task == 2").set_index("run").accuracy_seen
    assert list(people.stage_score) == list(alphas)
    assert set(tables["trials"].stage) == set(tables["results"].stage) == {1, 2, 3, 4, 5}
    assert set(tables["results"].confirmation_size) == {4}
    for earlier, decision in itertools.pairwise(decisions):
        assert {*decision["still_in"]} <= {*earlier["still_in"]}
        own = people.query("stage == @earlier['stage']")
        assert Counter(own.condition) == earlier["places"]
        used = alphas[people.query("stage < @decision['stage']").participant]
        assert decision["scores_used"] == pytest.approx(dict(used), abs=1e-3)


def test_a_dropout_is_replaced_and_a_late_finisher_changes_only_later_fits(staged):
    late, *others = enrol(staged, 3)
    let_time_pass(staged.participations.filter(pk=late.participation.pk), minutes=31)
    for visitor in others:
        visitor.complete()
    [replacement] = finish(staged, 1)
    assert replacement.condition == late.participation.condition
    second = finish(staged, 1)
    decided = staged.stages.get(number=2).json

    late.complete()
    second += finish(staged, 2)
    stages.advance(staged)
    assert staged.stages.get(number=2).json == decided
    assert inputs_of(staged, 3) - inputs_of(staged, 2) == {late.participation, *second}
    assert places.surplus_ids(staged) == {late.participation.pk}


def test_an_exclusion_reopens_only_the_current_stage_and_an_erasure_takes_the_score(staged):
    excluded, erased, kept = finish(staged, 3)
    second = finish(staged, 2)
    staged.participations.filter(pk__in=[excluded.pk, second[0].pk]).update(exclusion_reason="Bot")
    erasure.erase(erased, "someone")
    assert places.wanted_count(staged) == 16 - 3 - 1
    assert inputs_of(staged, 2) == {excluded, kept}
    assert staged.participations.get(pk=erased.pk).stage_score is None

    replacements = finish(staged, 2)
    assert {each.stage.number for each in replacements} == {2}
    assert stages.advance(staged).number == 3
    assert inputs_of(staged, 3) == {kept, second[1], *replacements}


def test_a_decision_that_fails_costs_no_finisher_and_a_crowd_then_makes_it_once(
    transactional_db, staged, monkeypatch
):
    *others, last = enrol(staged, 3)
    for visitor in others:
        visitor.complete()
    with monkeypatch.context() as patch:
        patch.setattr(type(staged.paradigm.staging), "decide", lambda *arguments: 1 / 0)
        last.complete()
    assert Stage.objects.count() == 1
    replies = at_once(lambda: Visitor(staged).try_to_enrol().status_code, 5)
    assert Counter(replies) == {200: 3, 409: 2}
    assert (Stage.objects.count(), staged.audit.filter(action="decided_stage").count()) == (2, 1)


def test_simulated_people_have_stages_of_their_own_and_previews_none(
    transactional_db, staged, tmp_path
):
    call_command("simulate_participants", "shapes", "--count", 26, "--dropout", 0.15)
    people = export(staged, tmp_path, ["simulated"])["participants"].query("usable == 1")
    assert Counter(people.stage) == {1: 3, 2: 3, 3: 3, 4: 3, 5: len(people) - 12}
    assert len(people) > 16

    redesign(staged, participants=20)
    call_command("simulate_participants", "shapes", "--count", 1)
    assert staged.participations.latest("pk").stage.number == 1
    key = arrivals.sign_key(staged, "preview", None)
    assert Visitor(staged, parameters={"key": key}).enrol().participation.stage is None
    assert Visitor(staged).enrol().participation.stage.number == 1


def test_a_named_control_is_what_the_control_arm_gets(nod):
    study = create_study(nod, STAGED | {"control": "fc1 + fa1 > fb1"})
    for _ in range(4):
        finish(study, 3)
    arms = {(each.participation.arm, each.participation.condition) for each in enrol(study, 4)}
    assert len(arms) == len({condition for _, condition in arms}) == 2
    assert ("control", "fa1+fc1>fb1") in arms


@pytest.mark.parametrize("change", [{"participants": "20"}, {"allocation": "balanced"}])
def test_the_rule_is_fixed_once_someone_has_begun(admin_client, staged, change):
    enrol(staged, 1)
    response = save(admin_client, staged, **{f"setting_{k}": v for k, v in change.items()})
    assert "must keep its rule" in response.text
    assert redesign(staged, texts={"page_title": "Shapes"}).version == 2
    assert enrol(staged, 1)[0].participation.stage == Stage.objects.get()


def test_a_balanced_study_with_participants_stays_balanced(nod, tmp_path):
    study = create_study(nod, THREE_CONDITIONS)
    finish(study, 1)
    with pytest.raises(ValueError, match="cannot change between balanced and staged"):
        redesign(study, **STAGED)
    assert "stage" not in export(study, tmp_path)["participants"]


def test_a_follow_up_has_no_stages(staged):
    later = add_follow_up(staged, min_delay_hours=0)
    code = Visitor(staged).enrol().complete()["invitation"]["link"].split("=")[1]
    (again := Visitor(later, parameters={"invitation": code}).enrol()).complete()
    assert (again.participation.stage, places.wanted_count(later)) == (None, 0)
