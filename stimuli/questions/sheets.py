"""Lays scenes out for Blender, a hundred to a sheet, and cuts them out of what it has drawn.

A frame costs Blender far more than a scene's few pixels do. The camera has no perspective, so a
scene looks the same anywhere on its sheet.
"""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from stimuli.fribbles import shapes
from stimuli.fribbles.meshes import Mesh, ball, circle, rotation

from .scenes import HEIGHT_PX, PLACE_WIDTH_PX, RADII_PX, SHAPES, WIDTH_PX, Scenes

COLUMNS, ROWS = 5, 20
SCENES_PER_SHEET = COLUMNS * ROWS
SIZE_PX = COLUMNS * WIDTH_PX, ROWS * HEIGHT_PX
# Solids are tipped towards the camera, so that their tops show.
ELEVATION_DEG = 25
LINEAR_COLOURS = {
    "blue": (0.03, 0.12, 0.9),
    "green": (0.03, 0.55, 0.05),
    "red": (0.85, 0.03, 0.03),
    "yellow": (1.0, 0.8, 0.02),
}

Call = tuple[Any, ...]


def meshes() -> list[Mesh]:
    """Return a mesh for each of `SHAPES`, which fits the unit sphere."""
    made = {
        "ball": ball(1, 24),
        "cone": shapes.revolved([(0, -0.6), (0.85, -0.6), (0, 1.15)], circle(16), bevel=0.05),
        "cube": shapes.prism(0.8, 1.6, shapes.SQUARE, bevel=0.05).moved((0, 0, -0.8)),
        "cylinder": shapes.prism(0.6, 1.6, circle(16)).moved((0, 0, -0.8)),
    }
    fitted = {n: m.scaled(1 / np.linalg.norm(m.vertices, axis=1).max()) for n, m in made.items()}
    # A ball that filled the sphere would look larger than the other shapes of its size.
    fitted["ball"] = fitted["ball"].scaled(0.85)
    return [fitted[name] for name in SHAPES]


def calls(scenes: Scenes, first_sheet: int = 0) -> Iterator[Call]:
    """Yield the calls that draw the sheets, once Blender has the meshes. A place is a unit wide."""
    yield "frame_without_perspective", list(SIZE_PX), SIZE_PX[1] / PLACE_WIDTH_PX
    for first in range(first_sheet * SCENES_PER_SHEET, len(scenes), SCENES_PER_SHEET):
        filled = np.argwhere(scenes.shapes[first : first + SCENES_PER_SHEET] != "").tolist()
        yield "scatter", [_copy(scenes, first + row, place) for row, place in filled]
        yield ("render",)


def _copy(scenes: Scenes, number: int, place: int) -> Call:
    solid, (left_px, top_px) = (number, place), _corner_px(number)
    right_px = left_px + scenes.x_px[solid] - SIZE_PX[0] / 2
    up_px = SIZE_PX[1] / 2 - top_px - scenes.y_px[solid]
    turned = rotation(0, ELEVATION_DEG) @ rotation(2, scenes.turns_deg[solid])
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = turned * RADII_PX[scenes.sizes[solid]], (right_px, 0, up_px)
    matrix[:3] /= PLACE_WIDTH_PX
    colour = LINEAR_COLOURS[scenes.colours[solid]]
    return SHAPES.index(scenes.shapes[solid]), matrix.T.tolist(), colour


def cut(sheet: Image.Image, number: int) -> Image.Image:
    """Return the scene with this number, from the sheet that holds it."""
    left_px, top_px = _corner_px(number)
    return sheet.crop((left_px, top_px, left_px + WIDTH_PX, top_px + HEIGHT_PX))


def encode(drawn: bytes) -> bytes:
    """Turn what Blender has drawn into a lossless WebP."""
    sheet = Image.open(io.BytesIO(drawn)).convert("RGB")
    sheet.save(encoded := io.BytesIO(), "WEBP", lossless=True, quality=0, method=1)
    return encoded.getvalue()


def as_png(image: Image.Image) -> bytes:
    image.save(encoded := io.BytesIO(), "PNG", compress_level=2)
    return encoded.getvalue()


def _corner_px(number: int) -> tuple[int, int]:
    row, column = divmod(number % SCENES_PER_SHEET, COLUMNS)
    return column * WIDTH_PX, row * HEIGHT_PX
