"""A curriculum's first task may have one class. It is studied, and not tested."""

from collections import Counter

import pytest
from django.core.management import call_command

from experiments.paradigms.common.plans import Answer
from experiments.studies import designs
from tests.support.studies import TINY, add_follow_up, create_study, export, redesign

SINGLES = TINY | {"classes": ["fa1", "fb1", "fc1"], "task_sizes": [1, 1, 1]}


@pytest.fixture
def study(nod):
    return create_study(nod, SINGLES)


def test_the_first_task_keeps_its_training_and_flash_and_loses_its_test(study):
    plan = designs.sample_plan(study.current_design())
    assert Counter(trial.task for trial in plan.trials) == {0: 1, 2: 5, 3: 7}
    assert min(len(trial.choices) for trial in plan.trials) == 2
    phases = study.paradigm.phases(plan)
    assert [each.name for each in phases[2:5]] == ["Training 1", "Training 2", "Test 2"]
    assert phases[2].steps == ["flash-1", "training-1"]


def test_the_missing_test_takes_no_images_and_no_time(study):
    # Each class has 96 test views, which two tests of 48 use up.
    singles = redesign(study, test_trials_per_class=48)
    assert singles.minutes == redesign(study, task_sizes=[2, 1]).minutes
    with pytest.raises(ValueError, match="needs 98 test views"):
        redesign(study, task_sizes=[1, 1, 1], test_trials_per_class=49)


def test_only_unedited_texts_follow_the_design(study):
    assert "The tests begin once" in study.current_design().texts["instructions"]
    assert redesign(study, task_sizes=[2, 1]).typed_texts() == study.paradigm.Texts()
    design = redesign(study, texts={"instructions": "Ours"}, task_sizes=[1, 2])
    assert design.texts["instructions"] == "Ours"
    assert design.texts["test_intro"].startswith("# Round")


def test_only_someone_who_got_past_the_first_task_has_its_result(study):
    plan, score = designs.sample_plan(study.current_design()), study.paradigm.score
    answers = [Answer(index, False, False) for index in range(len(plan.trials))]
    assert score(plan, answers[:1]) == []
    assert score(plan, answers[:2]) == [(1, 1, 1, 0, 0)]
    assert score(plan, answers) == [(1, 1, 1, 0, 0), (2, 0, 0, 4, 0), (3, 0, 0, 6, 0)]
    plan.first_phase = "Training 2"
    assert [each.task for each in score(plan, answers[1:])] == [2, 3]


def test_simulated_people_take_it_and_its_follow_up(transactional_db, study, tmp_path):
    later = add_follow_up(study)
    assert {
        trial.taught_in_task for trial in designs.sample_plan(later.current_design()).trials
    } == {*(None, 1, 2, 3)}
    call_command("simulate_participants", study.slug, "--count", 2)
    tables = export(study, tmp_path, ["simulated"])
    assert list(tables["participants"].flashes_asked) == [3, 3]
    first = tables["results"].query("task == 1")
    assert (
        first[["accuracy_seen", "accuracy_first", "trials_used"]].values.tolist() == [[1, 1, 0]] * 2
    )
