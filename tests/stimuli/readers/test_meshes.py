import io

import numpy as np
import pytest
import trimesh
from django.core.management import CommandError, call_command
from PIL import Image

from core.storage import images
from jobs import foreground
from stimuli import rendering
from stimuli.models import StimulusSet
from tests.support.material import boxes, write
from tests.support.studies import create_study

pytestmark = pytest.mark.django_db(transaction=True)


def render(folder, *options):
    size = ["--width", 120, "--height", 90]
    call_command("render_stimuli", "own", "--meshes", folder, *size, *options)


@pytest.mark.slow
def test_a_labs_meshes_are_rendered_upright_and_whole_whatever_their_units(tmp_path):
    # The solids of every set include a cube too.
    trimesh.creation.box([1, 1, 1]).export(tmp_path / "cube.obj")
    trimesh.creation.box([1e-3] * 3).export(tmp_path / "cube_2.glb")
    trimesh.creation.box([1, 9, 1]).apply_translation([500, 0, 0]).export(tmp_path / "post_1.OBJ")
    trimesh.creation.box([100, 700, 100]).export(tmp_path / "post_2.gltf")
    render(tmp_path)
    stimulus_set = StimulusSet.objects.get()
    assert stimulus_set.class_counts() == {"cube": 36 + 48, "post": 36 + 48}
    assert stimulus_set.stimuli.filter(role="solid").count() == 36
    for stimulus in stimulus_set.examples():
        pixels = np.asarray(Image.open(io.BytesIO(images.read(stimulus.sha256))), int)
        rows, columns = np.nonzero(np.abs(pixels - 128).max(axis=2) > 20)
        assert 0 < rows.min() < rows.max() < 89, stimulus
        assert 0 < columns.min() < columns.max() < 119, stimulus
        if stimulus.instance == "post_1":
            assert np.ptp(rows) > 3 * np.ptp(columns)
    study = create_study(stimulus_set, {"task_sizes": [2], "training_instances": 1})
    call_command("simulate_participants", study.slug, "--count", 1)
    assert study.participations.get().status == "finished"


def test_unusable_meshes_are_named_and_leave_no_set(tmp_path):
    trimesh.creation.box().export(tmp_path / "a_1.obj")
    with pytest.raises(CommandError, match="The class 'a' has one mesh"):
        render(tmp_path)
    (tmp_path / "a_2.obj").write_text("# nothing")
    (tmp_path / "a_3.glb").write_bytes(b"glTF")
    with pytest.raises(
        CommandError, match=r"(?s)a_2.obj: it has 0 tri.*a_3.glb: it cannot be read"
    ):
        render(tmp_path)
    assert not StimulusSet.objects.exists()


def test_every_file_that_is_left_out_is_named_in_the_output_and_on_the_set(tmp_path, capsys):
    box = trimesh.creation.box()
    for name in ["a_1.obj", "a_1.stl", "a_2.ply", "a_3.gltf"]:
        box.export(tmp_path / name)
    for name in ["a_4.fbx", "a_5.stl", "a_1.mtl"]:
        (tmp_path / name).write_bytes(bytes(90))
    with pytest.raises(CommandError, match=r"(?s)a_5.stl: it is cut short.*--skip-unusable"):
        render(tmp_path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(foreground, "run_with_progress_bar", lambda job: None)
        render(tmp_path, "--skip-unusable")
    notes = StimulusSet.objects.get().notes
    assert [line.split(",")[0] for line in notes.splitlines()] == [
        "Skipped a_5.stl: it is cut short or damaged: its length does not fit its count of faces.",
        "a_1.stl: left out",
        "a_1.mtl: left out",
        "a_4.fbx: left out",
    ]
    assert f"{notes}\nThere are 3 meshes: a (3)." in capsys.readouterr().out


def write_boxes(folder, names):
    content = trimesh.creation.box().export(file_type="stl")
    return write(folder, {f"{name}.stl": content for name in names})


@pytest.mark.parametrize("layout", ["{side}/{name}/{n}", "{name}/{side}/{n}", "{side}/{name}_{n}"])
def test_split_folders_are_kept_as_the_split_and_never_become_classes(tmp_path, layout):
    expected = {
        layout.format(side=side, name=name, n=n): (name, role)
        for name in ("ash", "oak")
        for n, (side, role) in enumerate([("train", "training"), ("test", "test"), ("val", "test")])
    }
    stored = rendering.store_meshes(write_boxes(tmp_path, expected), notes := [])
    assert {mesh["name"]: (mesh["class_name"], mesh["role"]) for mesh in stored} == expected
    assert notes == ["Your folders' split is kept for ash, oak."]


def test_the_class_names_of_meshes_are_checked_as_labels_are(tmp_path):
    rendering.store_meshes(write_boxes(tmp_path, ["A+_1", "A+_2", "ash_1", "ash_2"]), notes := [])
    assert "The class 'A+' cannot be in a curriculum" in notes[0]
    with pytest.raises(CommandError, match="'Ash' and 'ash' differ only in letter case"):
        render(write_boxes(tmp_path, ["Ash_3", "Ash_4"]))


def test_a_render_that_an_upgrade_cut_short_takes_the_new_reading_of_its_meshes(tmp_path):
    stored = rendering.store_meshes(boxes(tmp_path))
    earlier = [mesh | {"sha256": "0" * 64} for mesh in stored]
    for name, fields in {"cut": {}, "finished": {"sha256": "1" * 64}}.items():
        stimulus_set = StimulusSet.objects.create(name=name, meshes=earlier, **fields)
        rendering.replace_outdated_meshes(stimulus_set, stored, [])
    assert dict(StimulusSet.objects.values_list("name", "meshes")) == {
        "cut": stored,
        "finished": earlier,
    }
