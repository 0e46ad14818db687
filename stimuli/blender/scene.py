"""Blender runs this script, which draws objects with a fixed camera and studio light.

It reads pickled calls of `Scene`'s methods on stdin, and writes a pickled BMP for each render. A
Blender program has a Python of its own, which may have none of our packages, not even numpy.
"""

import math
import os
import pickle
import sys
import tempfile
from pathlib import Path

import bpy

EXPOSURE_STOPS = 0.3

Rows = list[list[float]]


class Scene:
    def __init__(self, camera_distance: float, background_level: int) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self._objects: list[bpy.types.Object] = []
        self._copies: list[bpy.types.Object] = []
        self.blender = scene = bpy.context.scene

        lens = bpy.data.cameras.new("camera")
        lens.sensor_fit = "VERTICAL"
        scene.camera = bpy.data.objects.new("camera", lens)
        scene.camera.location = (0, -camera_distance, 0)
        scene.camera.rotation_euler = (math.pi / 2, 0, 0)
        scene.collection.objects.link(scene.camera)

        scene.world = bpy.data.worlds.new("grey")
        linear_grey = ((background_level / 255 + 0.055) / 1.055) ** 2.4
        scene.world.color = [linear_grey / 2**EXPOSURE_STOPS] * 3
        scene.view_settings.exposure = EXPOSURE_STOPS
        scene.view_settings.view_transform = "Standard"
        scene.display.render_aa = "FXAA"
        scene.display.shading.color_type = "OBJECT"
        scene.display.shading.studio_light = "outdoor.sl"
        scene.render.engine = "BLENDER_WORKBENCH"
        scene.render.dither_intensity = 0

    def frame(self, size_px: list[int], half_height: float, shift: list[float]) -> None:
        """`half_height` is the tangent of half the field of view, and `shift` is in heights."""
        self.blender.render.resolution_x, self.blender.render.resolution_y = size_px
        lens = self.blender.camera.data
        lens.lens = lens.sensor_height / 2 / half_height
        lens.shift_x, lens.shift_y = shift

    def frame_without_perspective(self, size_px: list[int], height: float) -> None:
        self.blender.render.resolution_x, self.blender.render.resolution_y = size_px
        self.blender.camera.data.type, self.blender.camera.data.ortho_scale = "ORTHO", height

    def place(self, parts: list[tuple[Rows, list[list[int]]]]) -> None:
        for old in self._objects:
            bpy.data.meshes.remove(old.data)
        self._objects = []
        for vertices, triangles in parts:
            mesh = bpy.data.meshes.new("part")
            mesh.from_pydata(vertices, [], triangles)
            mesh.polygons.foreach_set("use_smooth", [True] * len(triangles))
            self._objects.append(bpy.data.objects.new("part", mesh))
            self.blender.collection.objects.link(self._objects[-1])

    def pose(self, matrix_columns: Rows, colours: Rows) -> None:
        for part, colour in zip(self._objects, colours, strict=True):
            part.matrix_world = matrix_columns
            part.color = (*colour, 1)

    def scatter(self, copies: list[tuple[int, Rows, list[float]]]) -> None:
        """Show copies of the parts in their stead. Each has a part's index, a pose and a colour."""
        for part in self._objects:
            part.hide_render = True
        bpy.data.batch_remove(self._copies)
        self._copies = []
        for index, matrix_columns, colour in copies:
            copy = bpy.data.objects.new("copy", self._objects[index].data)
            copy.matrix_world, copy.color = matrix_columns, (*colour, 1)
            self.blender.collection.objects.link(copy)
            self._copies.append(copy)

    def render(self, path: Path) -> bytes:
        self.blender.render.image_settings.file_format = "BMP"
        self.blender.render.filepath = str(path)
        bpy.ops.render.render(write_still=True)
        return path.read_bytes()


def main() -> None:
    # Blender prints to stdout, so the images get a descriptor of their own.
    images = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    marker, *settings = pickle.load(sys.stdin.buffer)
    images.write(b"\n" + marker)
    scene = Scene(*settings)
    with tempfile.TemporaryDirectory(prefix="psychlab-render-") as scratch:
        while call := pickle.load(sys.stdin.buffer):
            method, *arguments = call
            if method == "render":
                # If the parent has died this write fails, which ends the process.
                pickle.dump(scene.render(Path(scratch, "view.bmp")), images)
                images.flush()
            else:
                getattr(scene, method)(*arguments)


if __name__ == "__main__":
    main()
