"""Reads a lab's folder of meshes into classes, and accounts for every file in it."""

import posixpath
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from core.errors import InputError
from core.tables import reading
from stimuli.fribbles.catalogue import Role, solids
from stimuli.fribbles.meshes import pack, rotation

from . import mesh_formats, sources, surfaces
from .mesh_formats import NAMES, SUFFIXES

MAX_BYTES = 200 * 1024**2
MAX_MESHES = 1000
TRAINING_SHARE = 0.6
MATERIAL_SUFFIXES = {".mtl", ".png", ".jpg", ".jpeg", ".tga", ".bmp", ".webp", ".ktx2"}
MAX_NOTES_IN_ERROR = 20


@dataclass(frozen=True)
class Found:
    name: str
    class_name: str
    role: Role
    packed: bytes


def read_folder(folder: Path, notes: list[str], up: str, skips_unusable: bool) -> list[Found]:
    """A file's class is its folder or, with no folders, its name up to the first underscore.

    Each file that is left out is added to `notes`, with the cause.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    with sources.opened(folder, notes=notes) as files:
        reader = _Reader(files, notes, up)
    if len(reader.meshes) > MAX_MESHES:
        raise InputError(
            f"{folder} has {len(reader.meshes)} meshes, and the limit is {MAX_MESHES}."
        )
    classes, faults = reader.read_all()
    if faults and not skips_unusable:
        lines = "\n  ".join(["These meshes cannot be used:", *faults])
        raise InputError(f"{lines}\nMend them, or go on without them by adding --skip-unusable.")
    notes[:0] = [f"Skipped {fault}" for fault in faults]
    left_out = notes[:MAX_NOTES_IN_ERROR]
    if not classes:
        raise InputError("\n  ".join([f"{folder} has no usable {NAMES} files.", *left_out]))
    if lone := [name for name, members in classes.items() if len(members) < 2]:
        problem = (
            f"The class {lone[0]!r} has one mesh, and needs one for training and another for "
            "testing. Put each class in a folder, or name its files CLASS_1.obj, CLASS_2.obj."
        )
        raise InputError("\n  ".join([problem, *left_out]))
    return [
        Found(
            name, class_name, "training" if i < round(TRAINING_SHARE * len(each)) else "test", mesh
        )
        for class_name, each in classes.items()
        for i, (name, mesh) in enumerate(each.items())
    ]


class _Reader:
    def __init__(self, files: list[sources.File], notes: list[str], up: str) -> None:
        self._files, self._notes, self._up = {file.path: file for file in files}, notes, up
        self.meshes = [file for file in files if file.path.suffix.lower() in SUFFIXES]
        self._unread = self._files.keys() - {file.path for file in self.meshes}

    def read_all(self) -> tuple[dict[str, dict[str, bytes]], list[str]]:
        """Each class's packed meshes by name, and a line for each file that cannot be used."""
        classes: dict[str, dict[str, bytes]] = defaultdict(dict)
        faults, solid_names = [], {solid.name for solid in solids()}
        for stem, (file, *copies) in self._meshes_by_stem().items():
            self._notes += [
                f"{copy.path}: left out, as {file.path} in another format." for copy in copies
            ]
            is_in_folder = len(file.path.parts) > 1
            class_name = reading.tidy(file.path.parts[0] if is_in_folder else stem.split("_")[0])
            # A set also has solids, whose instances have plain names such as cube.
            name = str(file.path) if stem in solid_names else stem
            try:
                if len(name) > 90 or not class_name:
                    raise InputError("its name must give a class, in at most 90 characters.")
                classes[class_name][name] = self._packed(file)
            except InputError as error:
                faults.append(f"{file.path}: {error}")
        for path in sorted(self._unread):
            is_material = path.suffix.lower() in MATERIAL_SUFFIXES
            cause = "materials and images are not used" if is_material else f"not {NAMES}"
            self._notes.append(f"{path}: left out, as {cause}.")
        return classes, faults

    def _meshes_by_stem(self) -> dict[str, list[sources.File]]:
        """One object in two formats must not be taught and then tested as new."""
        by_stem = defaultdict(list)
        for file in self.meshes:
            by_stem[str(file.path.with_suffix(""))].append(file)
        for files in by_stem.values():
            files.sort(key=lambda file: SUFFIXES.index(file.path.suffix.lower()))
        return by_stem

    def _packed(self, file: sources.File) -> bytes:
        suffix = file.path.suffix.lower()
        faces = mesh_formats.read(file.read(MAX_BYTES), suffix, partial(self._read_beside, file))
        # Our camera has z up. glTF always has y, and the other formats do not say.
        is_y_up = self._up == "y" or suffix in (".gltf", ".glb")
        upright = rotation(0, 90 if is_y_up else 0)
        return pack([part.turned(upright) for part in surfaces.parts(faces)])

    def _read_beside(self, file: sources.File, name: str) -> bytes:
        name = unicodedata.normalize("NFC", name)
        for candidate in (name, posixpath.basename(name)):
            path = PurePosixPath(posixpath.normpath(file.path.parent / candidate))
            if path in self._files:
                self._unread.discard(path)
                return self._files[path].read(MAX_BYTES)
        raise InputError(f"its data is in {name}, which is missing.")
