"""The server decides each teaching trial from the seed, the design and the stored answers."""

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from experiments.models import PlanExtension
from experiments.paradigms.teaching.tutor import TeachingTutor
from experiments.participation import arrivals, token_cache, tutoring
from experiments.studies import designs, preparations
from experiments.teachers import ADAPTIVE_TEACHERS
from tests.support.api import Visitor, refusal, stamp
from tests.support.races import at_once
from tests.support.studies import teaching_study


def restart():
    tutoring.kept.clear()
    token_cache.look_up.cache_clear()


def images_of(plan):
    return [trial.image_id for trial in plan.trials]


@pytest.mark.parametrize("teacher", ADAPTIVE_TEACHERS)
def test_a_resend_a_reload_and_a_restart_give_the_same_next_trial_and_the_run_replays(
    trees, teacher
):
    settings = {"target_class": "", "teaching_trials": 9, "study_trials": 2, "old_test_trials": 3}
    study = teaching_study(trees, teacher, **settings)
    visitor = Visitor(study).enrol()
    for index in range(9):
        record = visitor.answer_record(index, is_right=index % 3 < 2)
        receipt = visitor.send([record]).json()
        assert receipt["trials"][0]["index"] == index + 1
        if index % 2:
            restart()
        assert visitor.send([record]).json() == receipt
        assert visitor.open_window()["trials"][1] == receipt["trials"][0]
    assert [each["kind"] for each in receipt["trials"]] == ["test"] * 7

    person, design = visitor.participation, study.current_design()
    material = preparations.material_of_design(design)
    replayed = designs.draw_plan(design, teacher, 0, material, np.random.default_rng(person.seed))
    tutor = study.paradigm.tutor(design.typed_settings(), replayed, material)
    for trial in person.trials.filter(kind="teach").order_by("index"):
        tutor.observe(replayed.trials[trial.index], trial.response)
        replayed.extend(tutor.decide(replayed))
    assert replayed.trials == person.plan.trials


def test_the_next_example_depends_on_the_answers(trees):
    study = teaching_study(trees, "leitner", target_class="", teaching_trials=30)
    visitor = Visitor(study).enrol()
    for index in range(30):
        visitor.answer(index, is_right=visitor.participation.plan.trials[index].true_class != "ash")
    taught = visitor.participation.trials.values_list("true_class", flat=True)
    assert list(taught).count("ash") >= 20


def test_one_request_brings_the_feedback_and_the_next_trial_which_names_no_class(trees):
    visitor = Visitor(teaching_study(trees, "tracking+review+explanations")).enrol()
    assert "ash" not in str(visitor.open_window()["trials"])
    receipt = visitor.answer(0, is_right=False)
    label = visitor.participation.plan.trials[0].true_label
    assert receipt["feedback"] == {"0": {"correct": False, "answer": label}}
    [trial] = receipt["trials"]
    assert "ash" not in str(trial)
    assert (trial["image"]["bundle_size"], trial["image"]["explanation_offset"]) == (2, 1)
    restart()
    assert visitor.get(f"bundles/{trial['image']['bundle']}").status_code == 200


def test_a_resend_gets_no_feedback_once_the_test_has_begun(trees):
    visitor = Visitor(teaching_study(trees, "leitner")).enrol()
    records = visitor.script()
    visitor.send_all(records)
    assert visitor.send(records).json()["feedback"] == {}
    bundle = list(visitor.participation.plan.bundles)[1]
    assert refusal(visitor.get(f"bundles/{bundle}")) == (409, "pool_closed")


def test_of_two_windows_the_first_answer_decides(trees):
    visitor = Visitor(teaching_study(trees, "leitner")).enrol()
    sends = [visitor.answer_record(0, is_right=each) for each in (True, False)]
    windows = [Visitor(visitor.study, **visitor.link).enrol() for _ in sends]
    replies = at_once(lambda: windows.pop().send([sends.pop()]), 2)
    first, second = (each.json() | {"is_current_window": None} for each in replies)
    assert first == second
    assert first["feedback"]["0"]["correct"] == visitor.participation.trials.get().correct
    assert PlanExtension.objects.count() == 1


def test_a_batch_that_is_refused_leaves_no_trace_in_the_teacher(trees):
    study = teaching_study(trees, "leitner", target_class="", teaching_trials=12, places=2)
    key = arrivals.sign_key(study, "simulated", 5)
    sequences = []
    for has_fault in (False, True):
        visitor = Visitor(study, parameters={"key": key}).enrol()
        for index in range(12):
            if has_fault:
                batch = [visitor.answer_record(index, is_right=False), stamp({"kind": "rest"})]
                assert refusal(visitor.send(batch)) == (400, "invalid_record")
            visitor.answer(index)
        sequences.append(images_of(visitor.participation.plan))
        visitor.participation.delete()
    assert sequences[0] == sequences[1]


def test_an_undecided_trial_cannot_be_answered_nor_an_undecided_run_finished(trees):
    visitor = Visitor(teaching_study(trees, "leitner")).enrol()
    early = visitor.answer_record(0) | {"trial_index": 1}
    assert refusal(visitor.send([early])) == (400, "invalid_record")
    visitor.answer(0)
    outcome = visitor.finish()
    assert (outcome["status"], outcome["missing_trials"]) == ("in_progress", [1])


def test_a_fault_in_the_teacher_is_not_blamed_on_the_answer(trees, monkeypatch):
    """The page would give up on a refused answer, but it sends one again after a server error."""
    visitor = Visitor(teaching_study(trees, "leitner")).enrol()
    visitor.client.raise_request_exception = False
    record = visitor.answer_record(0)
    with monkeypatch.context() as patch:
        patch.setattr(TeachingTutor, "decide", lambda self, plan: int("a ValueError"))
        assert visitor.send([record]).status_code == 500
    assert visitor.send([record]).json()["trials"][0]["index"] == 1


def test_a_decision_reads_only_what_is_new(trees, monkeypatch):
    visitor = Visitor(teaching_study(trees, "tracking", teaching_trials=20)).enrol()
    observed, observe, query_counts = [], TeachingTutor.observe, set()
    monkeypatch.setattr(
        TeachingTutor, "observe", lambda *each: (observed.append(1), observe(*each))
    )
    for index in range(18):
        record = visitor.answer_record(index)
        with CaptureQueriesContext(connection) as queries:
            visitor.send([record])
        query_counts.add(len(queries) if index else None)
    assert (len(observed), len(query_counts)) == (18, 2)


def test_erasure_deletes_the_trials_that_the_answers_decided(trees):
    visitor = Visitor(teaching_study(trees, "confusions")).enrol()
    visitor.answer(0)
    late = visitor.answer_record(1)
    visitor.withdraw(erase=True)
    assert visitor.send([late]).json()["trials"] == []
    assert not PlanExtension.objects.exists()


@pytest.mark.parametrize(("phase", "first"), [("Teaching", 2), ("Test", 6)])
def test_a_preview_can_start_at_a_later_phase(trees, phase, first):
    study = teaching_study(trees, "tracking", pretest_trials=2)
    key = arrivals.sign_key(study, "preview", None, "tracking", phase)
    visitor = Visitor(study, parameters={"key": key}).enrol()
    assert visitor.open_window()["progress"]["next_trial"] == first
    for index in range(first, 10):
        visitor.answer(index)
    assert visitor.finish()["missing_trials"] == []
    assert visitor.participation.phase == "Test"
