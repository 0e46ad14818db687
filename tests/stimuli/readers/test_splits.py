import io
from pathlib import PurePosixPath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.sweeps.example_sets import StimulusSetExamples
from core.errors import InputError
from experiments.paradigms.curriculum import photographs, starting
from experiments.paradigms.teaching import preparing as teaching
from experiments.paradigms.teaching import settings, split
from experiments.studies import preparations
from experiments.study_files import reading, writing
from experiments.teachers.splitting import hold_out
from stimuli import features
from stimuli.readers import splits
from tests.support.material import encoded, import_folder, scene, write
from tests.support.studies import create_study

LAYOUTS = {
    "train/ash val/ash test/oak": "ash:train ash:test oak:test",
    "Training/ash Validation/oak": "ash:train oak:test",
    "train_set/ash TestImages/oak": "ash:train oak:test",
    "train2017/ash/one val2017/oak/two": "ash:train oak:test",
    "seg_train/seg_train/ash seg_test/seg_test/oak": "ash:train oak:test",
    "train/images/ash valid/images/oak": "ash:train oak:test",
    "val/ash test/ash": "ash:train ash:test",
    "ash/train ash/test": "ash:train ash:test",
    "ash oak test/ash": "ash:train oak:train ash:test",
    "train test": ":train :test",
    "train/ash test/ash unsorted/x": "ash:train ash:test :train",
    "train car": "train: car:",
    "train/steam car/estate": "train: car:",
    "valid invalid": "valid: invalid:",
    "test_tube/a freight_train/a": "test_tube: freight_train:",
    "pretest/a posttest/a": "pretest: posttest:",
    "oval/a device/a contest/a": "oval: device: contest:",
}


@pytest.mark.parametrize(("folders", "expected"), LAYOUTS.items())
def test_splits_are_told_from_classes(folders, expected):
    found = splits.from_folders([PurePosixPath(each, "1.png") for each in folders.split()])
    assert " ".join(map(":".join, found)) == expected


ROW = st.tuples(
    st.sampled_from("abc"), st.sampled_from("123456"), st.sampled_from(["train", "test"])
)


@given(st.lists(ROW, min_size=1, max_size=20))
def test_no_instance_is_on_both_sides_and_no_kept_training_image_is_tested(rows):
    classes, instances, sides = zip(*rows, strict=True)
    resolved, _ = splits.resolve(classes, instances, sides)
    is_test = hold_out(classes, instances, 0.2, np.random.default_rng(0), resolved)
    assert not set(np.array(instances)[is_test]) & set(np.array(instances)[~is_test])
    assert all(
        held == (side == "test") for held, side in zip(is_test, resolved, strict=True) if side
    )


def test_split_folders_with_no_classes_are_refused_with_the_cause(tmp_path, db):
    write(tmp_path, {"train/1.png": encoded(scene(1)), "test/2.png": encoded(scene(2))})
    with pytest.raises(InputError, match="train and test are a split"):
        import_folder(tmp_path)


def test_studies_simulations_and_study_files_keep_the_labs_split(tmp_path, transactional_db):
    names = [f"{s}/{c}/{n}.png" for s in ("train", "val") for c in ("ash", "oak") for n in range(4)]
    contents = {name: encoded(scene(seed)) for seed, name in enumerate(names)}
    contents["val/ash/leak.png"] = contents["train/ash/0.png"]
    stimulus_set = import_folder(write(tmp_path, contents))
    assert stimulus_set.class_counts() == {"ash": 9, "oak": 8}
    assert "train/ash/0.png is on both sides of your split" in stimulus_set.notes
    material, held_out = preparations.material_of(stimulus_set), names[8:]

    def names_of(rows):
        return [material.examples[row].name for row in rows]

    table = features.store_table(
        stimulus_set, np.array([[e.class_name == "ash"] for e in material.examples], float)
    )
    assert (
        names_of(np.concatenate(StimulusSetExamples(table)._rows(["ash", "oak"])[2:])) == held_out
    )
    chosen = settings.Settings(test_trials=4)
    divided = split.split_images(chosen, material)
    assert [each.name for each in divided.held_out] == held_out
    problem = teaching.build_problem(chosen, divided, preparations.open_feature_store(table))
    assert names_of(problem.test.rows) == held_out
    roles = photographs.with_roles(starting.start(material).settings, material)
    assert [each.name for each in roles if each.role == "test"] == held_out

    study = create_study(stimulus_set, {"task_sizes": [2], "test_trials_per_class": 2})
    writing.write(study, file := io.BytesIO(), "")
    again = writing.build_manifest(reading.read(file))
    assert (again.format, again.held_out) == (2, held_out)
