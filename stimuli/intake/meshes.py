"""Reads a lab's folder of OBJ or glTF files."""

import io
import logging
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh

from stimuli.fribbles.catalogue import Role, solids
from stimuli.fribbles.meshes import Mesh, join, pack, rotation

from . import sources, tables
from .faults import BadInput

SUFFIXES = {".obj", ".gltf", ".glb"}
MAX_BYTES = 200 * 1024**2
MAX_MESHES = 1000
MAX_TRIANGLES = 2_000_000
MAX_PARTS = 12
TRAINING_SHARE = 0.6
SHARP_EDGE_DEG = 40

# It reports with a traceback what we report by name.
logging.getLogger("trimesh").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Found:
    name: str
    class_name: str
    role: Role
    packed: bytes


def read_folder(folder: Path) -> list[Found]:
    """A file's class is its folder or, with no folders, its name up to the first underscore."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder.")
    with sources.opened(folder) as files:
        files = [file for file in files if file.path.suffix.lower() in SUFFIXES]
    if not 0 < len(files) <= MAX_MESHES:
        raise BadInput(f"{folder} has {len(files)} OBJ or glTF files, and needs 1 to {MAX_MESHES}.")
    classes: dict[str, dict[str, bytes]] = defaultdict(dict)
    faults, solid_names = [], {solid.name for solid in solids()}
    for file in files:
        name, is_in_folder = str(file.path.with_suffix("")), len(file.path.parts) > 1
        class_name = tables.tidy(file.path.parts[0] if is_in_folder else name.split("_")[0])
        # A set also has solids, whose instances have plain names such as cube.
        name = str(file.path) if name in solid_names else name
        try:
            if name in classes[class_name]:
                raise BadInput("another mesh has the same name.")
            if len(name) > 90 or not class_name:
                raise BadInput("its name must give a class, in at most 90 characters.")
            classes[class_name][name] = pack(_parts(file, folder))
        except BadInput as error:
            faults.append(f"{file.path}: {error}")
    if faults:
        raise BadInput("\n  ".join(["These meshes cannot be used:", *faults]))
    if lone := [name for name, members in classes.items() if len(members) < 2]:
        raise BadInput(
            f"The class {lone[0]!r} has one mesh, and needs one for training and another for "
            "testing. Put each class in a folder, or name its files CLASS_1.obj, CLASS_2.obj."
        )
    return [
        Found(
            name, class_name, "training" if i < round(TRAINING_SHARE * len(each)) else "test", mesh
        )
        for class_name, each in classes.items()
        for i, (name, mesh) in enumerate(each.items())
    ]


def _parts(file: sources.File, folder: Path) -> list[Mesh]:
    """Upright, centred, and just inside the unit sphere."""
    content = io.BytesIO(file.read(MAX_BYTES))
    try:
        scene = trimesh.load_scene(
            content,
            file.path.suffix.lower()[1:],
            trimesh.resolvers.FilePathResolver(str(folder / file.path)),
            skip_materials=True,
            split_objects=True,
            group_material=False,
        )
        pieces = [each for each in scene.dump() if isinstance(each, trimesh.Trimesh) and each.area]
    # Its parsers raise whatever a damaged file happens to cause.
    except Exception as error:
        raise BadInput(f"it cannot be read as a mesh ({type(error).__name__}: {error}).") from error
    if not 0 < (count := sum(len(piece.faces) for piece in pieces)) <= MAX_TRIANGLES:
        raise BadInput(f"it has {count:,} triangles, and needs 1 to {MAX_TRIANGLES:,}.")
    parts = []
    for piece in pieces:
        welded = trimesh.Trimesh(piece.vertices, piece.faces)
        shaded = trimesh.graph.smooth_shade(welded, np.radians(SHARP_EDGE_DEG), facet_minarea=None)
        # Both formats have y up, where our camera has z.
        parts.append(
            Mesh(np.array(shaded.vertices), np.array(shaded.faces)).turned(rotation(0, 90))
        )
    points = np.concatenate([part.vertices for part in parts])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    radius = np.linalg.norm(points - centre, axis=1).max()
    parts = [part.moved(-centre).scaled(1 / radius) for part in parts]
    return parts if len(parts) <= MAX_PARTS else [join(parts)]
