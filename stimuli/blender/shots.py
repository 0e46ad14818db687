"""Turns a view into plain numbers for Blender, and what Blender draws into a whole image."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stimuli.fribbles import camera
from stimuli.fribbles.catalogue import View
from stimuli.fribbles.meshes import Floats, Mesh

BACKGROUND_LEVEL = 128
# FXAA needs this margin to blend the outline.
BOX_MARGIN_PX = 3

Pixels = NDArray[np.int64]
Rows = list[list[float]]


@dataclass(frozen=True)
class Box:
    """Blender draws only the box around the object, since its cost follows the pixel count."""

    image_size_px: Pixels
    lower_left_px: Pixels
    upper_right_px: Pixels

    @classmethod
    def around(cls, vertices: Floats, view: View, size_px: Pixels) -> "Box":
        outline = camera.project(vertices @ view.viewpoint.rotation().T)
        outline_px = (outline * size_px[1] + size_px) / 2
        low = np.maximum(outline_px.min(axis=0).astype(int) - BOX_MARGIN_PX, 0)
        high = np.minimum(outline_px.max(axis=0).astype(int) + 1 + BOX_MARGIN_PX, size_px)
        return cls(size_px, low, high)

    def frame_arguments(self) -> tuple[list[int], float, list[float]]:
        """Narrow and shift the lens. With a render border, Workbench draws the whole frame."""
        size_px = self.upper_right_px - self.lower_left_px
        half_height = camera.HALF_HEIGHT * size_px[1] / self.image_size_px[1]
        shift = (self.lower_left_px + self.upper_right_px - self.image_size_px) / 2 / size_px[1]
        return size_px.tolist(), float(half_height), shift.tolist()

    def whole_image(self, drawn: bytes) -> bytes:
        """Paste what Blender has drawn on grey, and encode it as WebP."""
        width_px, height_px = self.image_size_px.tolist()
        image = Image.new("RGB", (width_px, height_px), (BACKGROUND_LEVEL,) * 3)
        corner = int(self.lower_left_px[0]), height_px - int(self.upper_right_px[1])
        image.paste(Image.open(io.BytesIO(drawn)), corner)
        encoded = io.BytesIO()
        image.save(encoded, "WEBP", quality=90, method=2)
        return encoded.getvalue()


def place_arguments(parts: list[Mesh]) -> list[tuple[Rows, list[list[int]]]]:
    return [(part.vertices.tolist(), part.triangles.tolist()) for part in parts]


def pose_arguments(view: View) -> tuple[Rows, Rows]:
    matrix = np.eye(4)
    matrix[:3, :3] = view.viewpoint.rotation()
    return matrix.T.tolist(), np.array(view.colours).tolist()
