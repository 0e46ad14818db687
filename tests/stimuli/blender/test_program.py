"""Tests rendering through an installed Blender, as on a computer that has no bpy wheel."""

import dataclasses
import importlib.util
import io
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from stimuli.blender import process, program
from stimuli.fribbles import catalogue
from tests.support import services

INSTANCE = catalogue.instances(0)[7]
VIEWS = catalogue.views(INSTANCE, catalogue.Recipe())[:2]


@pytest.fixture(autouse=True)
def _no_blender_is_named(monkeypatch):
    monkeypatch.delenv("PSYCHLAB_BLENDER", raising=False)


def render(views=VIEWS):
    drawn = process.render([(INSTANCE.parts, views)], 320, 240)
    return np.array([np.asarray(Image.open(io.BytesIO(each)), int) for each in drawn])


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("bpy"), reason="bpy is not installed.")
def test_the_blender_on_the_path_draws_what_bpy_does(monkeypatch):
    installed, by_bpy = services.program("blender"), render()
    monkeypatch.setitem(sys.modules, "bpy", None)
    assert program.find() == installed
    is_object = np.abs(by_bpy - 128).max(axis=3) > 20
    difference = np.abs(render() - by_bpy)
    assert difference[is_object].mean() < 3
    assert difference[~is_object].mean() < 0.3


@pytest.mark.slow
def test_a_named_blender_is_used_even_in_a_mac_app_and_its_crash_is_reported(monkeypatch, tmp_path):
    inside = tmp_path / "Blender.app" / program.IN_MAC_APP
    inside.parent.mkdir(parents=True)
    inside.symlink_to(services.program("blender"))
    monkeypatch.setenv("PSYCHLAB_BLENDER", str(tmp_path / "Blender.app"))
    assert Path(program.find()) == inside
    with pytest.raises(program.BlenderError, match=r"(?s)exit code 1.*ValueError"):
        render([dataclasses.replace(VIEWS[0], colours=[])])


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "none was found"),
        ("echo Blender 3.0.1", "is Blender 3.0, which is too old"),
        ("echo libXi is missing >&2", "It said: libXi is missing"),
    ],
)
def test_without_a_usable_blender_the_message_says_what_to_do(monkeypatch, tmp_path, script, cause):
    monkeypatch.setitem(sys.modules, "bpy", None)
    monkeypatch.setattr(program, "USUAL_PLACES", [str(tmp_path / "blender")])
    if script:
        (tmp_path / "blender").write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "blender").chmod(0o755)
    with pytest.raises(program.BlenderError, match=rf"{cause}\. Install Blender"):
        program.find()
