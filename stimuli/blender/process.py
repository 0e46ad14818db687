"""Runs Blender in a child process, so that a crash or a leak in it cannot take a worker down."""

import contextlib
import importlib.util
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Generator
from typing import IO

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


def render(batches: list[Batch], width_px: int, height_px: int) -> Generator[bytes, None, None]:
    """Yield each view as a WebP image, in order. Closing the generator stops Blender."""
    command, environment = _command()
    with tempfile.TemporaryFile() as calls, tempfile.TemporaryFile("w+", errors="replace") as log:
        boxes = _write_calls(calls, batches, np.array([width_px, height_px]))
        calls.seek(0)
        with subprocess.Popen(
            command, stdin=calls, stdout=subprocess.PIPE, stderr=log, env=environment
        ) as child:
            assert child.stdout
            while child.stdout.readline() not in (MARKER, b""):
                pass
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                for box in boxes:
                    yield box.whole_image(pickle.load(child.stdout))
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


def _write_calls(calls: IO[bytes], batches: list[Batch], size_px: shots.Pixels) -> list[shots.Box]:
    def write(*message: object) -> None:
        pickle.dump(message, calls)

    boxes = []
    write(MARKER, camera.DISTANCE, shots.BACKGROUND_LEVEL)
    for parts, views in batches:
        write("place", shots.place_arguments(parts))
        vertices = np.concatenate([part.vertices for part in parts])
        for view in views:
            boxes.append(shots.Box.around(vertices, view, size_px))
            write("pose", *shots.pose_arguments(view))
            write("frame", *boxes[-1].frame_arguments())
            write("render")
    write()
    return boxes
