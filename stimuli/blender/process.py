"""Runs Blender in a child process, so that a crash or a leak in it cannot take a worker down."""

import contextlib
import importlib.util
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Generator

from stimuli.fribbles.catalogue import View
from stimuli.fribbles.meshes import Mesh

Batch = tuple[list[Mesh], list[View]]


class BlenderError(Exception):
    pass


def require_blender() -> None:
    if importlib.util.find_spec("bpy") is None:
        raise BlenderError(
            "Rendering needs Blender's bpy module, which exists only for Python 3.11 and 3.13 "
            f"(this is {sys.version_info.major}.{sys.version_info.minor}). "
            "On one of those, install psychlab with its `render` extra."
        )


def render(batches: list[Batch], width_px: int, height_px: int) -> Generator[bytes, None, None]:
    """Yield each view as a WebP image, in order. Closing the generator stops Blender."""
    require_blender()
    with tempfile.TemporaryFile() as order, tempfile.TemporaryFile("w+", errors="replace") as log:
        pickle.dump((width_px, height_px, batches), order)
        order.seek(0)
        command = [sys.executable, "-m", "stimuli.blender.child"]
        with subprocess.Popen(command, stdin=order, stdout=subprocess.PIPE, stderr=log) as child:
            assert child.stdout
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                for _ in range(sum(len(views) for _, views in batches)):
                    yield pickle.load(child.stdout)
                return
        log.seek(0)
        last_words = "".join(log.readlines()[-6:]).strip()
        raise BlenderError(f"Blender stopped early (exit code {child.returncode}):\n{last_words}")
