import numpy as np
import pytest
from django.core.management import call_command
from PIL import Image, ImageFilter

from experiments.launch import checklist
from stimuli import giveaways
from stimuli.models import StimulusSet
from stimuli.readers import cues, frames
from stimuli.readers.pictures import Header
from tests.support.material import encoded, scene, stored_pixels, write
from tests.support.studies import create_study

CLASSES = ["ash"] * 16 + ["oak"] * 16
INSTANCES = list(map(str, range(32)))
GREY = Image.new("RGB", (96, 96), "grey")


def padded(image):
    ground = GREY.copy()
    ground.paste(image.crop((12, 0, 84, 96)), (12, 0))
    return ground


CHANGES = {
    "outline": padded,
    "mean colour": lambda image: Image.blend(image, Image.new("RGB", (96, 96), (250, 80, 60)), 0.5),
    "brightness": lambda image: image.point(lambda level: level - 60),
    "sharpness": lambda image: image.filter(ImageFilter.GaussianBlur(2)),
}


def revealing_cues(images):
    measured = list(map(cues.measure, images))
    values = {cue: np.array([each[cue] for each in measured]) for cue in cues.CUES}
    return {cue for cue in values if cues.score(values[cue], CLASSES, INSTANCES).revealed_classes}


@pytest.mark.parametrize("cue", [None, *CHANGES])
def test_the_cue_that_one_class_has_is_found_and_no_other(cue):
    change = CHANGES.get(cue, lambda image: image)
    images = [change(scene(seed)) if seed < 16 else scene(seed) for seed in range(32)]
    assert revealing_cues(images) == {cue} - {None}


def test_views_of_one_instance_are_not_each_others_neighbours():
    values = np.random.default_rng(0).normal(0, 50, (4, 1)).repeat(8, axis=0)
    assert cues.score(values, CLASSES, INSTANCES).revealed_classes
    assert not cues.score(values, CLASSES, [str(row // 8) for row in range(32)]).revealed_classes


def test_one_marked_class_among_many_is_named_and_a_large_class_earns_nothing():
    classes = [*"abcdefgh" * 12, *"a" * 100]
    values, instances = np.random.default_rng(0).normal(0, 9, (196, 1)), list(map(str, range(196)))
    assert cues.score(values, classes, instances).accuracy == pytest.approx(1 / 8, abs=0.06)
    values[np.array(classes) == "c"] += 100
    assert cues.score(values, classes, instances).revealed_classes == ["c"]


def test_the_sample_is_bounded_and_leaves_out_a_class_of_one_instance():
    classes = ["a", "b"] * 3000 + ["c"] * 5
    rows = cues.sample_rows(classes, [*map(str, range(6000)), *["one"] * 5])
    assert [[classes[row] for row in rows].count(name) for name in "abc"] == [500, 500, 0]


def test_shapes_are_kept_whole_unless_they_tell_the_class():
    def is_cropped(widths, **options):
        headers = [Header((width, 300), is_lossless=False, **options) for width in widths]
        return frames.choose(headers, CLASSES, INSTANCES, "auto").is_cropped

    assert not is_cropped([200, 400] * 16)
    assert is_cropped([200] * 15 + [400] * 17)
    assert not is_cropped([200] * 16 + [400] * 16, is_cut_out=True)


@pytest.mark.parametrize("fit", ["auto", "pad"])
def test_portraits_beside_landscapes_fill_the_frame_or_are_named(tmp_path, db, capsys, fit):
    sizes = {"ash": (120, 160), "oak": (160, 120)}
    write(tmp_path, {f"{c}/{n}.png": encoded(scene(n, sizes[c])) for c in sizes for n in range(4)})
    call_command("import_stimuli", "trees", tmp_path, *["--fit", "pad"] * (fit == "pad"))
    corners = [stored_pixels(each)[0, 0] for each in StimulusSet.objects.get().examples()]
    output = capsys.readouterr().out
    assert "shape tells the class (ash, oak)" in output
    assert np.allclose(corners, 128, atol=3) == (fit == "pad")
    assert ("Outline alone gives away ash, oak" in output) == (fit == "pad")


@pytest.mark.parametrize("stored", [None, {"code_version": 0}])
def test_a_set_from_before_is_checked_on_its_page_and_at_launch(trees, admin_client, stored):
    StimulusSet.objects.update(cue_check=stored)
    warning = "Mean colour alone gives away ash, birch, cedar: 100% right"
    assert warning in admin_client.get(f"/admin/stimuli/stimulusset/{trees.pk}/change/").text
    trees.refresh_from_db()
    assert trees.cue_check["image_count"] == 60
    study = create_study(trees, {"task_sizes": [3]}, state="draft")
    [check] = [each for each in checklist.check(study) if each.subject == "Give-aways"]
    assert (check.level, check.text) == ("warning", str(giveaways.check(trees)))
    assert "chance is 33%" in check.text
