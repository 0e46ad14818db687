import shutil

import pytest
import timm
import torch
from django.core.management import CommandError, call_command
from safetensors.torch import save_file

from stimuli import features
from stimuli.notebook import extract_features
from stimuli.readers import label_tables
from tests.support.material import import_folder, lab_files, write


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """These options choose a backbone that is quick and needs no download."""
    torch.manual_seed(0)
    weights = tmp_path_factory.mktemp("weights") / "ours"
    save_file(timm.create_model("test_resnet").state_dict(), weights)
    return {"backbone": "test_resnet", "weights": weights}


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "images", lab_files(4, features=False))


def test_a_zip_gives_the_features_that_the_commands_store(transactional_db, folder, small):
    table = extract_features(shutil.make_archive(folder, "zip", folder), **small)
    trees = import_folder(folder)
    call_command("extract_features", "trees", **small)
    read = label_tables.read_features("table.csv", table.to_csv(index=False).encode())
    assert list(table.columns[:3]) == ["file", "label", "f0"]
    assert read.files == [each.name for each in trees.examples()]
    assert read.labels == [each.class_name for each in trees.examples()]
    assert read.features == pytest.approx(features.vectors(features.find(trees, "")), abs=1e-6)
    assert len(table.iloc[:, 2:].drop_duplicates()) == 12


def test_copies_share_a_group_and_a_skipped_file_is_a_warning(folder, small):
    write(folder, {"ash/again.png": (folder / "ash/0.png").read_bytes(), "ash/empty.png": b""})
    with pytest.warns(UserWarning, match="Skipped ash/empty.png: it is empty"):
        table = extract_features(folder, skip_unusable=True, **small).set_index("file")
    assert (table.group["ash/again.png"], table.group.nunique()) == ("ash/0.png", 12)
    assert table.attrs["notes"] == ["ash/again.png is the same picture as ash/0.png."]


def test_bad_input_gets_the_commands_message(db, folder, small):
    write(folder, {"ash/empty.png": b""})
    for path in (folder, folder / "nowhere"):
        with pytest.raises(CommandError) as command:
            call_command("import_stimuli", "trees", path)
        with pytest.raises(ValueError, match=r"empty\.png|nowhere") as function:
            extract_features(path, **small)
        assert str(function.value) == str(command.value)
    with pytest.raises(ValueError, match="timm has no model 'eyes'"):
        extract_features(folder, backbone="eyes")
    with pytest.raises(ValueError, match="There is no option 'size'"):
        extract_features(folder, size=3)
