"""Schedules, lists, criteria, blocks, study trials and the tests around them."""

import itertools
from collections import Counter

import numpy as np
import pytest
from django.core.management import call_command

from experiments.launch import checklist, protocol
from experiments.paradigms.common.material import Image, Material
from experiments.paradigms.teaching import conditions, instructions, sequences
from experiments.paradigms.teaching.settings import Settings
from experiments.paradigms.teaching.texts import Texts
from experiments.teachers import TEACHERS, selection
from experiments.teachers.difficulty import estimate_difficulties
from stimuli.models import StimulusSet
from tests.support.admin import STUDIES
from tests.support.api import Visitor
from tests.support.studies import add_follow_up, export, redesign, teaching_study

SCHEDULES = ("interleaved", "blocked", "runs-2", "easy-first")


def of_kind(plan, *kinds):
    return [trial for trial in plan.trials if trial.kind in kinds]


def names_in(stimulus_set, class_name):
    return sorted(stimulus_set.stimuli.filter(class_name=class_name).values_list("name", flat=True))


def test_matched_people_get_the_same_images_in_every_schedule(trees):
    study = teaching_study(trees, *SCHEDULES, target_class="", teaching_trials=12, places=3)
    people = [Visitor(study).enrol().participation for _ in range(12)]
    by_set, orders = {}, {}
    for person in people:
        trials = of_kind(person.plan, "teach")
        images = frozenset(trial.image_id for trial in trials)
        by_set.setdefault(person.plan.factors["teaching_set"], set()).add(images)
        runs = [name for name, _ in itertools.groupby(trial.true_class for trial in trials)]
        orders.setdefault(person.condition, []).append(runs)
        assert len(images) == 12
    assert [len(each) for each in by_set.values()] == [1, 1, 1]
    assert len(set.union(*by_set.values())) == 3
    assert [{len(runs) for runs in orders[name]} for name in SCHEDULES] == [{12}, {3}, {6}, {12}]
    assert {runs[0] for runs in orders["blocked"]} == {"ash", "birch", "cedar"}


def test_beside_a_target_the_rest_is_one_class_and_limited_images_repeat(trees):
    teachers = ("blocked", "random", "leitner", "strict")
    study = teaching_study(trees, *teachers, teaching_trials=12, images_per_class=2)
    for visitor in [Visitor(study).enrol() for _ in teachers]:
        visitor.complete()
        trials = of_kind(visitor.participation.plan, "teach")
        counts = Counter(trial.image_id for trial in trials)
        assert (len(trials), len(counts)) == (12, 4)
        if visitor.participation.condition == "blocked":
            assert len(list(itertools.groupby(trial.true_class for trial in trials))) == 2


def test_easy_first_follows_the_labs_own_difficulties(trees):
    names = [image.name for image in trees.examples()]
    table = "file,difficulty\n" + "".join(f"{name},{-n}\n" for n, name in enumerate(names))
    study = teaching_study(trees, "easy-first", teaching_trials=16, difficulties=table)
    plan = Visitor(study).enrol().participation.plan
    own = [t.image_id for t in of_kind(plan, "teach") if t.true_class == "ash"]
    assert own[0] == max(trees.stimuli.filter(pk__in=own), key=lambda image: image.name).pk


def test_an_example_near_the_boundary_is_estimated_to_be_hard():
    rng = np.random.default_rng(0)
    positions = np.concatenate([np.linspace(-3, -0.1, 30), np.linspace(0.1, 3, 30)])
    features = np.column_stack([positions, rng.normal(size=60)])
    found = estimate_difficulties(features, ["a"] * 30 + ["b"] * 30, [*map(str, range(60))], rng)
    assert np.corrcoef(found, -abs(positions))[0, 1] > 0.9


def test_the_labs_lists_are_given_in_turn_with_their_blocks_and_never_held_out(trees):
    ash, birch = names_in(trees, "ash"), names_in(trees, "birch")
    lists = [[*ash[:14], *birch[:2]], [*birch[:2], *ash[:14]]]
    rows = [f"{name},{n // 10},{k}" for k, own in enumerate(lists) for n, name in enumerate(own)]
    table = "\n".join(["file,block,list", *rows])
    study = teaching_study(trees, "list+explanations", teaching_trials=16, teaching_list=table)
    name_of = dict(trees.stimuli.values_list("pk", "name"))
    for wanted in [*lists, lists[0]]:
        visitor = Visitor(study).enrol()
        plan = visitor.participation.plan
        assert [name_of[trial.image_id] for trial in of_kind(plan, "teach")] == wanted
        assert not {name_of[trial.image_id] for trial in of_kind(plan, "test")} & {*wanted}
        rests = {each["index"]: each["rest"] for each in visitor.open_window()["trials"]}
        assert {k: v for k, v in rests.items() if v} == {10: {"block": 1, "least_s": 5}}


def test_a_long_list_comes_in_bundles_whose_places_match_the_trials(trees):
    visitor = Visitor(teaching_study(trees, "interleaved+review", teaching_trials=2000)).enrol()
    plan, shown = visitor.participation.plan, visitor.open_window()["trials"]
    found = [plan.bundles[e["image"]["bundle"]].image_ids[e["image"]["offset"]] for e in shown]
    assert found == [trial.image_id for trial in plan.trials]
    assert max(each["image"]["bundle_size"] for each in shown) == 50
    assert sum(each["joins_pool"] for each in shown) == 48
    assert visitor.answer(1049)["trials"] == [shown[1050]]


@pytest.mark.parametrize("teacher", ["interleaved", "tracking"])
def test_teaching_stops_at_the_criterion_and_whoever_misses_it_is_censored(
    trees, tmp_path, teacher
):
    settings = {"teaching_trials": 8, "criterion_trials": 4, "criterion_percent": 75}
    study = teaching_study(trees, teacher, block_trials=3, **settings)
    for outcomes in ([0, 0, 1, 1, 0, 1], [1, 1, 1, 1], [0, 0, 0, 0, 0, 1, 1, 1], [1, 0] * 4):
        visitor = Visitor(study).enrol()
        kinds = [visitor.answer(*each)["trials"][0]["kind"] for each in enumerate(outcomes)]
        assert kinds == ["teach"] * (len(outcomes) - 1) + ["test"]
        visitor.complete()
    tables = export(study, tmp_path / "out")
    people, first = tables["participants"], tables["trials"].query("participant == 'P0001'")
    assert list(people.teaching_trials_taken) == [6, 4, 8, 8]
    assert list(people.reached_criterion) == [1, 1, 1, 0]
    assert list(first.trial_index) == list(range(10))
    assert list(first.block.fillna(0)) == [1, 1, 1, 2, 2, 2, 0, 0, 0, 0]


def test_the_pretest_study_trials_and_taught_images_are_kept_apart_from_the_test(trees, tmp_path):
    settings = {"pretest_trials": 2, "study_trials": 2, "old_test_trials": 2, "test_trials": 2}
    visitor = Visitor(study := teaching_study(trees, "interleaved", **settings)).enrol()
    plan, shown = visitor.participation.plan, visitor.open_window()["trials"]
    assert [(each["kind"], each["number"], each["count"], each["intro"]) for each in shown] == [
        *[("pretest", 1, 2, ["pretest_intro"]), ("pretest", 2, 2, [])],
        *[("study", 1, 4, ["study_intro"]), ("study", 2, 4, [])],
        *[("teach", 3, 4, ["teaching_intro"]), ("teach", 4, 4, [])],
        *[("test", 1, 4, ["old_test_intro"]), *[("test", n, 4, []) for n in (2, 3, 4)]],
    ]
    assert [each["index"] for each in shown if each["label"]] == [2, 3]
    for index, trial in enumerate(plan.trials):
        receipt = visitor.answer(index, is_right=trial.kind in ("study", "old_test"))
        assert bool(receipt["feedback"]) == (trial.kind == "teach")
    visitor.complete()

    tables = export(study, tmp_path / "out")
    [person], trials = tables["participants"].iloc, tables["trials"].set_index("kind")
    assert (person.pretest_accuracy, person.teaching_accuracy, person.test_accuracy) == (0, 0, 0)
    assert (person.old_test_accuracy, person.teaching_trials_taken) == (1, 4)
    assert trials.loc["study", ["response", "correct"]].isna().all(axis=None)
    assert list(trials.times_taught[["pretest", "test", "old_test"]]) == [0, 0, 0, 0, 1, 1]
    assert list(trials.class_examples["teach"]) == [1, 1]
    assert set(trials.true_class["old_test"]) == {"ash", "not ash"}
    assert trials.stimulus[["pretest", "test"]].is_unique


def test_timed_images_are_measured_and_bad_timing_is_flagged(trees):
    study = teaching_study(trees, "leitner", teaching_image_ms=100, mask_ms=50)
    visitor = Visitor(study).enrol()
    [first] = visitor.open_window()["trials"]
    assert first["timing"] == {"fixation_ms": 500, "image_ms": 100, "mask_ms": 50}
    records = visitor.script()
    next(each for each in records if each["kind"] == "trial")["presentation"]["measured_ms"] = 300
    visitor.send_all(records)
    visitor.finish()
    flag = visitor.participation.flags.get(rule="timing")
    assert flag.reason == "1 of 4 images were shown for the wrong time."


def test_a_follow_up_tests_new_images_and_those_that_this_person_was_taught(trees):
    settings = {"test_trials": 2, "pretest_trials": 2, "old_test_trials": 4, "study_trials": 1}
    study = teaching_study(trees, "confusions", **settings)
    later = add_follow_up(study, min_delay_hours=0)
    outcome = (visitor := Visitor(study).enrol()).complete()
    code = outcome["invitation"]["link"].split("=")[1]
    (again := Visitor(later, parameters={"invitation": code}).enrol()).complete()
    first, second = visitor.participation.plan, again.participation.plan
    taught = {trial.image_id for trial in of_kind(first, "study", "teach")}
    assert {trial.image_id for trial in of_kind(second, "old_test")} <= taught
    assert not {t.image_id for t in of_kind(second, "test")} & {t.image_id for t in first.trials}
    assert Counter(trial.kind for trial in second.trials) == {"test": 2, "old_test": 4}


def test_every_teacher_has_a_gallery_a_protocol_and_simulated_finishers(
    admin_client, trees, tmp_path
):
    teachers = [*SCHEDULES, "alta", "list", "leitner", "confusions", "tracking", "tracking+yoked"]
    table = "\n".join(["file", *names_in(trees, "ash")[:2], *names_in(trees, "cedar")[:2]])
    listed = [f"{teacher}+review+explanations" for teacher in reversed(teachers)]
    study = teaching_study(trees, *listed, teaching_list=table, block_trials=2, teaching_sets=1)
    galleries = admin_client.get(f"{STUDIES}/{study.pk}/galleries/").context["galleries"]
    assert [each.title for each in galleries] == [*listed, "Test"]
    assert b"teaching (4 trials); test (4 trials)" in protocol.make(study, "")[1]
    call_command("simulate_participants", "trees", "--count", 10)
    people = export(study, tmp_path / "out", ["simulated"])["participants"]
    assert (set(people.condition), set(people.status)) == ({*listed}, {"finished"})


def test_without_a_test_a_run_ends_with_its_teaching_and_a_bonus_is_warned_of(trees, tmp_path):
    study = teaching_study(trees, "random", test_trials=0, test_share=0, criterion_trials=2)
    visitor = Visitor(study).enrol()
    assert [len(visitor.answer(index)["trials"]) for index in range(2)] == [1, 0]
    visitor.complete()
    [person] = export(study, tmp_path / "out")["participants"].iloc
    assert np.isnan(person.test_accuracy)
    assert person.teaching_time_s > 0
    study.max_bonus_cents = 100
    assert any("nobody can earn" in each.text for each in checklist.check(study))


def test_each_person_gets_the_structure_with_the_parts_in_other_roles():
    corners = list(itertools.product([0, 1], repeat=3))
    images = [Image(str(c), n, "AB"[c[0] ^ c[1]], str(c), "", "") for n, c in enumerate(corners)]
    material = Material(images, parts={str(corner): corner for corner in corners})
    rng = np.random.default_rng(0)
    drawn = {"".join(sequences.assign_roles(material, rng).values()) for _ in range(100)}
    assert drawn == {
        "".join(names[corner[a] ^ corner[b]] for corner in corners)
        for a, b in itertools.combinations(range(3), 2)
        for names in ("AB", "BA")
    }


def test_a_yoked_person_has_their_donors_roles_and_all_objects_are_taught(trees, monkeypatch):
    kept = [*names_in(trees, "ash")[:4], *names_in(trees, "birch")[:4]]
    trees.stimuli.exclude(name__in=kept).update(role="spare")
    rows = [
        n for n, name in enumerate(sorted(trees.stimuli.values_list("name"))) if name[0] in kept
    ]
    instances = trees.stimuli.filter(name__in=kept).order_by("name").values_list("instance")
    parts = dict(
        zip((each for [each] in instances), itertools.product([0, 1], repeat=3), strict=True)
    )
    monkeypatch.setattr(StimulusSet, "exchangeable_parts", lambda self: parts)
    monkeypatch.setattr("stimuli.features.vectors", lambda features: np.eye(60)[rows])
    settings = {"target_class": "", "test_trials": 0, "teaching_trials": 16, "places": 4}
    study = teaching_study(trees, "random", "leitner", "leitner+yoked", **settings)
    for _ in range(12):
        Visitor(study).enrol().complete()

    def key(person):
        return sorted(set(person.trials.values_list("stimulus", "true_class")))

    people = list(study.participations.all())
    assert all(key(each) == key(each.donor) for each in people if each.donor)
    assert len({tuple(key(each)) for each in people if len(key(each)) == 8}) > 1
    for person in (each for each in people if each.condition == "random"):
        assert len({trial.image_id for trial in person.plan.trials[:8]}) == 8
    with pytest.raises(ValueError, match="alta needs classes that are known before launch"):
        redesign(study, conditions=["alta"])
    assert add_follow_up(study).current_design().settings["old_test_trials"] == 20


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"criterion_trials": 11}, "over 11 trials, which is longer than the teaching"),
        ({"criterion_trials": 8, "study_trials": 3}, "only 7 trials with an answer"),
        ({"criterion_trials": 8, "criterion_percent": 50}, "no better than guessing"),
        ({"criterion_trials": 8, "conditions": ["blocked"]}, "cannot be used with blocked"),
        ({"study_trials": 11}, "only 10"),
        ({"study_trials": 10, "conditions": ["leitner"]}, "not study trials"),
        ({"study_trials": 10, "test_trials": 0}, "nobody would be asked"),
        ({"conditions": ["tracking+yoked"]}, "its partner, tracking, which is not among"),
        ({"conditions": ["tracking", "tracking+yoked+review"]}, r"partner, tracking\+review,"),
        ({"conditions": ["alta+yoked"]}, "alta does not adapt"),
        ({"conditions": ["runs-0"]}, "There is no teacher"),
        ({"conditions": ["strict"], "teaching_trials": 201}, "at most 200"),
        ({"teaching_trials": 2001}, "less than or equal to 2000"),
        ({"teaching_trials": 1}, "a teaching trial for each of 2 classes"),
        ({"pretest_trials": 20}, "the test and pre-test need 12 of ash"),
        ({"conditions": ["list"]}, "none is given"),
        ({"conditions": ["list"], "teaching_list": "file\nash-1"}, "has 1 rows, but the design"),
        ({"conditions": ["list"], "teaching_list": "file\nash-0"}, "ash-0, which is a test image"),
        ({"conditions": ["easy-first"], "difficulties": "file,difficulty\nash-1,1"}, "lack 23 of"),
    ],
)
def test_a_design_that_cannot_run_is_refused_with_the_cause(changes, cause):
    images = [
        Image(
            f"{name}-{n}", 0, name, f"{name}-{n}", "either", "", split="train" if n % 4 else "test"
        )
        for name in ("ash", "birch")
        for n in range(16)
    ]
    settings = {"design": "listed", "conditions": ["interleaved"], "test_trials": 4} | changes
    with pytest.raises(ValueError, match=cause):
        conditions.list_conditions(Settings(target_class="ash", **settings), Material(images))


def test_the_limits_on_saving_are_the_teachers_own():
    for name in TEACHERS:
        most = conditions.SMALLER_SET_SIZES.get(name, conditions.MAX_SET_SIZE)
        assert most == selection.load(name).max_size


def test_default_instructions_follow_the_settings_and_edited_ones_stay(trees):
    assert instructions.fit_texts(Settings(), Texts()) == Texts()
    study = teaching_study(trees, "random", criterion_trials=3, test_trials=0)
    html = study.current_design().html_texts()["instructions"]
    assert "up to 4 examples" in html
    assert "Test" not in html
    assert redesign(study, criterion_trials=None, test_trials=4).typed_texts() == Texts()
    edited = redesign(study, texts={"instructions": "Look."}, study_trials=2)
    assert edited.texts["instructions"] == "Look."
