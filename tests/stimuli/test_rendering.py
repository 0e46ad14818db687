import dataclasses
import io
import signal
import subprocess
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from core.storage import DamagedFileError, images
from jobs.models import Job
from stimuli.blender import process, program
from stimuli.fribbles import camera, catalogue
from stimuli.models import Stimulus, StimulusSet
from tests.support.material import boxes
from tests.support.processes import MANAGE, Process, manage, wait_until

SMALL = ["--width", 80, "--height", 60]


def pixels(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB")).astype(np.int16)


def object_mask(content):
    return (np.abs(pixels(content) - 128) > 20).any(axis=2)


@pytest.mark.slow
def test_every_image_of_nod_is_a_whole_object_on_plain_grey(rendered_rows):
    assert Counter(row["role"] for row in rendered_rows) == {
        "training": 15 * 36,
        "test": 10 * 48,
        "solid": 4 * 9,
    }
    is_object = [abs(level - 128) > 20 for level in range(256)] * 3
    for row in rendered_rows:
        image = Image.open(io.BytesIO(images.read(row["sha256"]))).convert("RGB")
        assert image.size == (640, 480)
        left, top, right, bottom = image.point(is_object).getbbox()
        assert min(left - 80, top, 560 - right, 480 - bottom) >= 4, row["name"]
        assert max(right - left, bottom - top) > 150, row["name"]


@pytest.mark.slow
def test_blender_draws_what_the_geometry_predicts():
    """The outline is where we projected it, and test views do show two appendages."""
    instance = catalogue.instances(0)[7]
    paints = [(0.02, 0.02, 0.02), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0)]
    views = [
        dataclasses.replace(view, colours=paints)
        for view in catalogue.views(instance, catalogue.Recipe())[:16]
    ]
    vertices = np.concatenate([part.vertices for part in instance.parts])
    for view, content in zip(
        views, process.render([(instance.parts, views)], 640, 480), strict=True
    ):
        outline = camera.project(vertices @ view.viewpoint.rotation().T) * (240, -240) + (320, 240)
        drawn = np.argwhere(object_mask(content))[:, ::-1]
        assert np.abs(drawn.min(axis=0) - outline.min(axis=0)).max() < 4
        assert np.abs(drawn.max(axis=0) - outline.max(axis=0)).max() < 4

        (left, top), (right, bottom) = drawn.min(axis=0), drawn.max(axis=0)
        colours = pixels(content)[top : bottom + 1, left : right + 1]
        strong = (
            colours - colours.min(axis=2, keepdims=True) > 0.5 * np.ptp(colours, axis=2)[..., None]
        )
        vivid = np.ptp(colours, axis=2) > 40
        areas = [((strong == np.array(p, bool)).all(axis=2) & vivid).sum() for p in paints[1:]]
        assert sorted(areas)[-2] > 500


@pytest.mark.slow
def test_a_crash_in_blender_is_reported_with_the_end_of_its_log():
    instance = catalogue.instances(0)[0]
    view = dataclasses.replace(catalogue.views(instance, catalogue.Recipe())[0], colours=[])
    with pytest.raises(program.BlenderError, match=r"(?s)exit code 1.*ValueError"):
        list(process.render([(instance.parts, [view])], 80, 60))


def test_half_a_file_is_never_served_and_is_replaced(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    sha256 = images.store(b"a whole image")
    next(tmp_path.rglob("*.webp")).write_bytes(b"a wh")
    with pytest.raises(DamagedFileError):
        images.read(sha256)
    assert images.read(images.store(b"a whole image")) == b"a whole image"


@pytest.mark.slow
def test_a_render_resumes_after_ctrl_c_and_after_a_kill(transactional_db, tmp_path):
    command = ["render_stimuli", "small", "--meshes", boxes(tmp_path), *SMALL]
    kept = {}
    for stop, at_least in [(signal.SIGINT, 20), (signal.SIGKILL, 80)]:
        with Process([*MANAGE, *command], stdout=subprocess.DEVNULL) as render:
            wait_until(lambda count=at_least: Stimulus.objects.count() > count, 90)
            assert render.kill(stop) != 0
        assert not StimulusSet.objects.get().is_ready
        assert not Job.objects.filter(state="failed").exists()
        kept |= dict(Stimulus.objects.values_list("pk", "sha256"))

    assert "204 images" in manage(*command, PSYCHLAB_JOB_SILENCE_LIMIT_S=3).stdout
    assert StimulusSet.objects.get().is_ready
    assert kept.items() <= dict(Stimulus.objects.values_list("pk", "sha256")).items()
    assert all(images.read(sha256) for sha256 in Stimulus.objects.values_list("sha256", flat=True))
