"""Finds the Blender that renders here. As a program, it exits with what to do if there is none.

The installer asks before anything is installed, so this imports only the standard library.
"""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Before this version, Blender cannot draw without a screen.
OLDEST_VERSION = (3, 4)
IN_MAC_APP = "Contents/MacOS/Blender"
USUAL_PLACES = ["blender", "/Applications/Blender.app", "~/Applications/Blender.app"]
ADVICE = "Install Blender 3.4 or later from blender.org, and set PSYCHLAB_BLENDER to its path."
# The first start of a newly installed program can be slow, while the system checks it.
START_LIMIT_S = 120


class BlenderError(Exception):
    pass


def find() -> str | None:
    """Return the path of the Blender program, or None where the bpy module renders instead."""
    if named := os.environ.get("PSYCHLAB_BLENDER"):
        if not (path := _executable(named)):
            raise BlenderError(f"PSYCHLAB_BLENDER is {named}, which is not a program. {ADVICE}")
    elif importlib.util.find_spec("bpy"):
        return None
    elif not (path := next(filter(None, map(_executable, USUAL_PLACES)), None)):
        raise BlenderError(f"Rendering needs Blender, and none was found. {ADVICE}")
    _check_version(path)
    return path


def environment(path: str) -> dict[str, str]:
    """A Linux distribution's Blender takes the first Python on the path for its own."""
    folders = [str(Path(path).parent), *os.get_exec_path()]
    return os.environ | {"PATH": os.pathsep.join(folders)}


def _executable(name: str) -> str | None:
    name = re.sub("^~(?=/)", lambda _: os.environ.get("HOME", "~"), name)
    return shutil.which(name) or shutil.which(f"{name}/{IN_MAC_APP}")


@functools.cache
def _check_version(path: str) -> None:
    try:
        done = subprocess.run(
            [path, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=START_LIMIT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BlenderError(f"{path} does not start ({error}). {ADVICE}") from error
    if not (found := re.search(r"^Blender (\d+)\.(\d+)", done.stdout, re.MULTILINE)):
        last_line = (done.stderr or done.stdout).strip().rpartition("\n")[2] or "nothing"
        raise BlenderError(f"{path} does not start as Blender. It said: {last_line}. {ADVICE}")
    if (int(found[1]), int(found[2])) < OLDEST_VERSION:
        raise BlenderError(f"{path} is {found[0]}, which is too old. {ADVICE}")


if __name__ == "__main__":
    try:
        find()
    except BlenderError as error:
        sys.exit(str(error))
