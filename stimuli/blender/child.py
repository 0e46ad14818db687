"""The rendering process: reads a pickled order on stdin, and writes one pickled image per view."""

import io
import os
import pickle
import sys
import tempfile
from pathlib import Path


def main() -> None:
    # Blender prints to stdout, so the images get a descriptor of their own.
    images = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    from .scene import Scene

    width_px, height_px, batches = pickle.load(sys.stdin.buffer)
    scene = Scene(width_px, height_px)
    with tempfile.TemporaryDirectory(prefix="psychlab-render-") as scratch:
        for parts, views in batches:
            scene.place(parts)
            for view in views:
                encoded = io.BytesIO()
                scene.render(view, Path(scratch)).save(encoded, "WEBP", quality=90, method=2)
                # If the parent has died this write fails, which ends the process.
                pickle.dump(encoded.getvalue(), images)
                images.flush()


if __name__ == "__main__":
    main()
