"""Compares the views per second of `render_stimuli` with those of a plain Workbench loop.

Run it on an idle machine: .venv/bin/python -m benchmarks.rendering
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from stimuli.blender import shots
from stimuli.fribbles import camera, catalogue

RECIPE = catalogue.Recipe()
# The plain loop renders this share of each instance's views.
SAMPLE_EVERY = 4


def plain_loop(folder: Path) -> float:
    """Render whole frames of the same scene as PNG, without counting Blender's start-up."""
    import bpy

    from stimuli.blender.scene import Scene

    scene = Scene(camera.DISTANCE, shots.BACKGROUND_LEVEL)
    scene.frame([RECIPE.width_px, RECIPE.height_px], camera.HALF_HEIGHT, [0, 0])
    work = [(i.parts, catalogue.views(i, RECIPE)[::SAMPLE_EVERY]) for i in catalogue.instances(0)]
    bpy.ops.render.render()
    started = time.perf_counter()
    for parts, views in work:
        scene.place(shots.place_arguments(parts))
        for view in views:
            scene.pose(*shots.pose_arguments(view))
            scene.blender.render.filepath = str(folder / "view.png")
            bpy.ops.render.render(write_still=True)
    return sum(len(views) for _, views in work) / (time.perf_counter() - started)


def whole_command(folder: Path) -> float:
    """Render the whole set, counting start-up, encoding, storage and the database."""
    command = [sys.executable, "-m", "psychlab", "render_stimuli", "benchmark"]
    environment = {**os.environ, "PSYCHLAB_HOME": str(folder), "DATABASE_URL": "", "REDIS_URL": ""}
    started = time.perf_counter()
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    views = sum(catalogue.view_count(instance, RECIPE) for instance in catalogue.instances(0))
    return views / (time.perf_counter() - started)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    # Blender reports every frame on stdout.
    report = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    with tempfile.TemporaryDirectory() as scratch, report:
        ours, plain = whole_command(Path(scratch)), plain_loop(Path(scratch))
        print(f"render_stimuli  {ours:5.1f} views/s", file=report)
        print(f"plain loop      {plain:5.1f} views/s", file=report)
        print(f"ratio           {ours / plain:5.2f} on {os.cpu_count()} cores", file=report)


if __name__ == "__main__":
    main()
