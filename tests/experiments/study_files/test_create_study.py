import io
import json

import pytest
from django.core.management import CommandError, call_command

from core.storage import DamagedFileError, images
from experiments import paradigms
from experiments.models import Study
from experiments.paradigms.teaching import TeachingSets
from experiments.study_files import config
from tests.support.api import Visitor

TEACHING = ("--paradigm", "teaching")
QUICK = {"conditions": ["random"], "teaching_trials": 4, "test_trials": 4}


@pytest.fixture
def create(trees, tmp_path):
    def run(changes, *options, name="new"):
        path = tmp_path / "config.json"
        path.write_bytes(changes if isinstance(changes, bytes) else json.dumps(changes).encode())
        arguments = [name, "--stimuli", "trees", "--config", path, *(options or TEACHING)]
        call_command("create_study", *arguments, stdout=(output := io.StringIO()))
        return output.getvalue()

    return run


def settings():
    return Study.objects.get().current_design().typed_settings()


def test_a_study_is_prepared_opened_audited_and_can_be_taken(create, admin_user, tmp_path):
    (tmp_path / "consent.md").write_bytes("# Einwilligung\r\n\r\nFür Sie.\r\n".encode("utf-8-sig"))
    changes = QUICK | {
        "title": "Trees",
        "places_per_condition": 7,
        "consent": "consent.md",
        "texts": {"question": "Welcher Baum?"},
        "names": {"ash": "Esche"},
        "survey": [{"name": "age", "prompt": "Age?", "answer": "number"}],
    }
    output = create(changes, *TEACHING, "--open", "--owner", "admin")
    design = (study := Study.objects.get()).current_design()
    assert (study.title, study.places_per_condition, study.owner) == ("Trees", 7, admin_user)
    assert (design.conditions, settings().name_of("ash")) == (["random"], "Esche")
    assert design.texts["consent"] == "# Einwilligung\n\nFür Sie."
    assert (design.texts["question"], design.survey[0]["name"]) == ("Welcher Baum?", "age")
    assert list(study.audit.values_list("username", "action")) == [("(command line)", "set_state")]
    assert "http://localhost:8000/s/new/" in output
    assert Visitor(study).enrol().participation.condition == "random"


def test_a_script_can_run_twice_but_never_changes_or_reopens_a_study(create):
    create(QUICK)
    assert "exists already" in create(QUICK, *TEACHING, "--open")
    with pytest.raises(CommandError, match="differs in test_trials, places_per_condition"):
        create(QUICK | {"test_trials": 6, "places_per_condition": 9})
    study = Study.objects.get()
    assert (study.slug, study.state, study.designs.count()) == ("new", "open", 1)
    Study.objects.update(state="closed")
    with pytest.raises(CommandError, match="has been closed, and stays so"):
        create(QUICK, *TEACHING, "--open")
    assert Study.objects.get().state == "closed"


@pytest.mark.parametrize("target", [None, ""])
def test_no_target_means_all_classes_and_the_share_follows_the_test(create, target):
    create(QUICK | {"target_class": target, "test_trials": 18})
    assert (settings().target_class, settings().test_share) == ("", 0.35)


def test_a_table_is_found_beside_the_config(create, tmp_path):
    (tmp_path / "norms.csv").write_bytes(b"Difficulty;File\r\n0,5;ash/1.png\r\n")
    create(QUICK | {"difficulties": "norms.csv"})
    assert settings().difficulties == 'file,difficulty\nash/1.png,"0,5"'


def test_a_list_alone_sets_the_condition_and_the_length(create):
    create({"teaching_list": "file\nash/1\nbirch/2\nash/1", "test_trials": 4})
    assert (settings().conditions, settings().teaching_trials) == (["list"], 3)


def test_the_keys_can_be_listed(create):
    assert "rest_s: Shortest rest (s)." in create({}, *TEACHING, "--list-keys")
    assert not Study.objects.exists()


@pytest.mark.parametrize(
    ("changes", "classes", "task_sizes"),
    [
        ({"classes": ["cedar", "ash"]}, ["cedar", "ash"], [2]),
        ({"task_sizes": [2]}, ["ash", "birch"], [2]),
        ({"curricula": ["cedar+birch"]}, ["birch", "cedar"], [2]),
    ],
)
def test_a_curriculum_s_classes_and_tasks_follow_each_other(create, changes, classes, task_sizes):
    create(changes, "--template", "IN WHICH ORDER")
    assert (settings().classes, settings().task_sizes) == (classes, task_sizes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (b'{"seed": 1,}', "not valid JSON: .* line 1, column 12"),
        (b'{"title": "B\xe4ume"}', "Save it as UTF-8"),
        (b'{"title": "a\\u0000"}', "NUL"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"seed": 1, "settings": {"seed": 2}}', "gives 'seed' twice"),
        ([], "must hold an object"),
        ({"teaching_trails": 5}, "Did you mean 'teaching_trials'"),
        ({"places": 5}, "Did you mean 'places_per_condition'"),
        ({"task_sizes": [2]}, "belongs to a curriculum study"),
        ({"base_pay_cents": 100}, "by an account that may spend"),
        ({"places_per_condition": 2.5}, "whole number"),
        ({"places_per_condition": 0}, "places_per_condition: .* greater than or equal to 1"),
        ({"teaching_trials": True}, "cannot be true or false"),
        ({"teaching_trials": 2001}, "teaching_trials: .* less than or equal to 2000"),
        ({"conditions": ["nobody"]}, "no teacher “nobody”"),
        ({"conditions": ["random"], "design": "paper"}, "Only the listed design uses"),
        ({"target_class": 3}, "no class 3"),
        ({"test_trials": 200}, "Too few images"),
        ({"debrief": "{nothing}"}, "which nothing fills"),
        ({"survey": [{"prompt": "Age?"}]}, "In the survey"),
        ({"teaching_list": "absent.csv"}, "Cannot read .*absent.csv"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_refused_with_the_cause_and_leaves_no_study(create, changes, message):
    with pytest.raises(CommandError, match=message):
        create(changes)
    assert not Study.objects.exists()


def test_a_bad_name_template_or_owner_is_refused(create):
    with pytest.raises(CommandError, match="The name 'my study'"):
        create(QUICK, name="my study")
    with pytest.raises(
        CommandError,
        match=r"no template 'spaced'\. Use curriculum, find-the-best-order, teaching, ",
    ):
        create(QUICK, "--template", "spaced")
    with pytest.raises(CommandError, match="no account 'nobody'"):
        create(QUICK, *TEACHING, "--owner", "nobody")


def test_a_failed_preparation_or_launch_leaves_no_study_and_can_be_repeated(create, monkeypatch):
    def fail(*_):
        raise DamagedFileError("A file is damaged.")

    for owner, name in [(TeachingSets, "run"), (type(images), "read")]:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, fail)
            with pytest.raises(CommandError, match="A file is damaged"):
                create(QUICK, *TEACHING, "--open")
        assert not Study.objects.exists()
    assert "State: open" in create(QUICK, *TEACHING, "--open")


@pytest.mark.parametrize("name", paradigms.PARADIGMS)
def test_no_key_has_two_meanings(name):
    paradigm = paradigms.load(name)
    keys = [*paradigm.Settings.model_fields, *paradigm.Texts.model_fields, "survey"]
    keys += [*config.STUDY_FIELDS, *config.GROUPS]
    assert len(set(keys)) == len(keys)
