"""Draws the solids for an imported set's practice and catch trials, without Blender."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from stimuli.fribbles import camera, catalogue
from stimuli.fribbles.catalogue import Instance, Recipe, View
from stimuli.fribbles.meshes import unit

from . import pictures

OVERSAMPLING = 2
TOWARDS_LIGHT = unit([-0.4, -0.7, 0.6])


def draw_all(frame: pictures.Size) -> Iterator[tuple[Instance, View, bytes]]:
    for solid in catalogue.solids():
        for view in catalogue.views(solid, Recipe()):
            yield solid, view, pictures.encode(_draw(solid, view, frame))


def _draw(solid: Instance, view: View, frame: pictures.Size) -> Image.Image:
    """Triangles are painted from back to front, each in one shade."""
    [mesh], size = solid.parts, np.array(frame) * OVERSAMPLING
    points = mesh.vertices @ view.viewpoint.rotation().T
    corners = points[mesh.triangles]
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    light = 0.15 + 0.85 * (normals @ TOWARDS_LIGHT).clip(0)
    shades = (255 * (light[:, None] * view.colours[0]) ** (1 / 2.2)).astype(int)
    outlines = ((camera.project(points) * [1, -1] * size.min() + size) / 2)[mesh.triangles]
    is_facing = (normals * (corners[:, 0] + [0, camera.DISTANCE, 0])).sum(axis=1) < 0

    image = Image.new("RGB", tuple(size.tolist()), pictures.BACKGROUND)
    pen = ImageDraw.Draw(image)
    for index in np.argsort(-corners[:, :, 1].mean(axis=1)):
        if is_facing[index]:
            pen.polygon(outlines[index].ravel().tolist(), tuple(shades[index].tolist()))
    return image.reduce(OVERSAMPLING)
