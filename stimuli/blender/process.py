"""Runs Blender in a child process, so that a crash or a leak in it cannot take a worker down."""

import contextlib
import importlib.util
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Generator, Iterable, Iterator
from typing import IO, Any

import numpy as np

from stimuli.fribbles import camera
from stimuli.fribbles.catalogue import View
from stimuli.fribbles.meshes import Mesh

from . import program, shots
from .program import BlenderError

# The script is named as a module so that core.code_versions counts its source.
SCRIPT = "stimuli.blender.scene"
# This line separates the images from whatever Blender prints as it starts.
MARKER = b"The images follow.\n"

Batch = tuple[list[Mesh], list[View]]
# A call is the name of a method of `scene.Scene`, and then its arguments.
Call = tuple[Any, ...]


def render(batches: list[Batch], width_px: int, height_px: int) -> Generator[bytes, None, None]:
    """Yield each view as a WebP image, in order. Closing the generator stops Blender."""
    boxes: list[shots.Box] = []
    calls = _view_calls(batches, np.array([width_px, height_px]), boxes)
    with contextlib.closing(draw(calls)) as drawn:
        for index, content in enumerate(drawn):
            yield boxes[index].whole_image(content)


def draw(calls: Iterable[Call]) -> Generator[bytes, None, None]:
    """Yield a BMP image for each call of `render`. Closing the generator stops Blender."""
    command, environment = _command()
    with tempfile.TemporaryFile() as file, tempfile.TemporaryFile("w+", errors="replace") as log:
        image_count = _write_calls(file, calls)
        file.seek(0)
        with subprocess.Popen(
            command, stdin=file, stdout=subprocess.PIPE, stderr=log, env=environment
        ) as child:
            assert child.stdout
            while child.stdout.readline() not in (MARKER, b""):
                pass
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                for _ in range(image_count):
                    yield pickle.load(child.stdout)
                return
        log.seek(0)
        log_tail = "".join(log.readlines()[-12:]).strip()
        raise BlenderError(f"Blender stopped early (exit code {child.returncode}):\n{log_tail}")


def _command() -> tuple[list[str], dict[str, str] | None]:
    if (path := program.find()) is None:
        return [sys.executable, "-m", SCRIPT], None
    script = importlib.util.find_spec(SCRIPT)
    assert script
    options = ["--background", "--factory-startup", "-noaudio", "--python-exit-code", "1"]
    return [path, *options, "--python", str(script.origin)], program.environment(path)


def _write_calls(file: IO[bytes], calls: Iterable[Call]) -> int:
    """Return the number of images that the calls ask for."""
    pickle.dump((MARKER, camera.DISTANCE, shots.BACKGROUND_LEVEL), file)
    image_count = 0
    for call in calls:
        pickle.dump(call, file)
        image_count += call[0] == "render"
    pickle.dump((), file)
    return image_count


def _view_calls(
    batches: list[Batch], size_px: shots.Pixels, boxes: list[shots.Box]
) -> Iterator[Call]:
    """Each view's box is added to `boxes`."""
    for parts, views in batches:
        yield "place", shots.place_arguments(parts)
        vertices = np.concatenate([part.vertices for part in parts])
        for view in views:
            boxes.append(shots.Box.around(vertices, view, size_px))
            yield "pose", *shots.pose_arguments(view)
            yield "frame", *boxes[-1].frame_arguments()
            yield ("render",)
