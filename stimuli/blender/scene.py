"""The Blender scene: one object, the fixed camera, and Workbench's studio light."""

from pathlib import Path

import bpy
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stimuli.fribbles import camera
from stimuli.fribbles.catalogue import View
from stimuli.fribbles.meshes import Mesh

BACKGROUND = (128, 128, 128)
EXPOSURE_STOPS = 0.3
# Room for FXAA to blend the outline.
BOX_MARGIN_PX = 3


class Scene:
    def __init__(self, width_px: int, height_px: int) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self._size_px = np.array([width_px, height_px])
        self._vertices = np.empty((0, 3))
        self._objects: list[bpy.types.Object] = []
        self.blender = scene = bpy.context.scene

        lens = bpy.data.cameras.new("camera")
        lens.sensor_fit = "VERTICAL"
        scene.camera = bpy.data.objects.new("camera", lens)
        scene.camera.location = (0, -camera.DISTANCE, 0)
        scene.camera.rotation_euler = (np.pi / 2, 0, 0)
        scene.collection.objects.link(scene.camera)

        scene.world = bpy.data.worlds.new("grey")
        linear_grey = ((BACKGROUND[0] / 255 + 0.055) / 1.055) ** 2.4
        scene.world.color = [linear_grey / 2**EXPOSURE_STOPS] * 3
        scene.view_settings.exposure = EXPOSURE_STOPS
        scene.view_settings.view_transform = "Standard"
        scene.display.render_aa = "FXAA"
        scene.display.shading.color_type = "OBJECT"
        scene.display.shading.studio_light = "outdoor.sl"
        scene.render.engine = "BLENDER_WORKBENCH"
        scene.render.dither_intensity = 0
        self.frame(np.zeros(2, int), self._size_px)

    def frame(self, low_px: NDArray[np.int64], high_px: NDArray[np.int64]) -> None:
        """Aim at a box within the full image, given by its lower left and upper right corners."""
        width_px, height_px = (high_px - low_px).tolist()
        self.blender.render.resolution_x, self.blender.render.resolution_y = width_px, height_px
        lens = self.blender.camera.data
        lens.lens = lens.sensor_height / 2 / camera.HALF_HEIGHT * self._size_px[1] / height_px
        lens.shift_x, lens.shift_y = (low_px + high_px - self._size_px) / 2 / height_px

    def place(self, parts: list[Mesh]) -> None:
        for old in self._objects:
            bpy.data.meshes.remove(old.data)
        self._objects = []
        for part in parts:
            mesh = bpy.data.meshes.new("part")
            mesh.from_pydata(part.vertices.tolist(), [], part.triangles.tolist())
            mesh.shade_smooth()
            self._objects.append(bpy.data.objects.new("part", mesh))
            self.blender.collection.objects.link(self._objects[-1])
        self._vertices = np.concatenate([part.vertices for part in parts])

    def pose(self, view: View) -> None:
        matrix = np.eye(4)
        matrix[:3, :3] = view.viewpoint.rotation()
        for part, colour in zip(self._objects, view.colours, strict=True):
            # Blender reads nested lists column by column.
            part.matrix_world = matrix.T.tolist()
            part.color = (*colour, 1)

    def render(self, view: View, scratch: Path) -> Image.Image:
        """Cost follows pixel count, so draw only the box round the object and paste it on grey."""
        self.pose(view)
        outline = camera.project(self._vertices @ view.viewpoint.rotation().T)
        outline_px = (outline * self._size_px[1] + self._size_px) / 2
        low = np.maximum(outline_px.min(axis=0).astype(int) - BOX_MARGIN_PX, 0)
        high = np.minimum(outline_px.max(axis=0).astype(int) + 1 + BOX_MARGIN_PX, self._size_px)

        # A narrower, shifted lens does it. Workbench would draw all of a bordered frame anyway.
        self.frame(low, high)
        render = self.blender.render
        render.image_settings.file_format = "BMP"
        render.filepath = str(scratch / "view.bmp")
        bpy.ops.render.render(write_still=True)

        frame = Image.new("RGB", tuple(self._size_px.tolist()), BACKGROUND)
        with Image.open(render.filepath) as box:
            frame.paste(box, (int(low[0]), int(self._size_px[1] - high[1])))
        return frame
