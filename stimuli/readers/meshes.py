"""Reads a lab's folder of meshes into classes, and accounts for every file in it."""

import posixpath
import unicodedata
from collections import defaultdict
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from core.errors import InputError
from core.tables import reading
from stimuli.fribbles.catalogue import solids
from stimuli.fribbles.meshes import pack, rotation

from . import class_names, mesh_formats, sources, splits, surfaces
from .mesh_formats import FORMAT_NAMES, SUFFIXES

MAX_BYTES = 200 * 1024**2
MAX_MESHES = 1000
TRAINING_SHARE = 0.6
MATERIAL_SUFFIXES = {".mtl", ".png", ".jpg", ".jpeg", ".tga", ".bmp", ".webp", ".ktx2"}
MAX_NOTES_IN_ERROR = 20


class SourceMesh(NamedTuple):
    name: str
    class_name: str
    role: str
    packed: bytes


def read_folder(folder: Path, notes: list[str], up: str, skips_unusable: bool) -> list[SourceMesh]:
    """A file's class is its folder or, with no folders, its name up to the first underscore.

    Each file that is left out is added to `notes`, with the cause.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    with sources.open_files(folder, notes=notes) as files:
        reader = _Reader(files, notes, up)
    if (count := len(reader.meshes)) > MAX_MESHES:
        raise InputError(f"{folder} has {count} meshes, and the limit is {MAX_MESHES}.")
    classes, errors = reader.read_all()
    if errors and not skips_unusable:
        lines = "\n  ".join(["These meshes cannot be used:", *errors])
        raise InputError(f"{lines}\nCorrect them, or go on without them by adding --skip-unusable.")
    notes[:0] = [f"Skipped {error}" for error in errors]
    left_out = notes[:MAX_NOTES_IN_ERROR]
    if not classes:
        raise InputError("\n  ".join([f"{folder} has no usable {FORMAT_NAMES} files.", *left_out]))
    labels = [mesh.class_name for each in classes.values() for mesh in each]
    notes[:0] = [*class_names.check(labels), *class_names.curriculum_warnings(labels)]
    if lone := [name for name, members in classes.items() if len(members) < 2]:
        problem = (
            f"The class {lone[0]!r} has one mesh, and needs one for training and another for "
            "testing. Put each class in a folder, or name its files CLASS_1.obj, CLASS_2.obj."
        )
        raise InputError("\n  ".join([problem, *left_out]))
    if split_classes := [name for name, members in classes.items() if _has_both_roles(members)]:
        notes.insert(
            0, f"Your folders' split is kept for {class_names.format_list(split_classes)}."
        )
    return [mesh for members in classes.values() for mesh in _with_roles(members)]


def _has_both_roles(members: list[SourceMesh]) -> bool:
    return {mesh.role for mesh in members} == {"training", "test"}


def _with_roles(members: list[SourceMesh]) -> list[SourceMesh]:
    if _has_both_roles(members):
        return members
    count = round(TRAINING_SHARE * len(members))
    return [m._replace(role="training" if i < count else "test") for i, m in enumerate(members)]


class _Reader:
    def __init__(self, files: list[sources.File], notes: list[str], up: str) -> None:
        self._files, self._notes, self._up = {file.path: file for file in files}, notes, up
        self.meshes = [file for file in files if file.path.suffix.lower() in SUFFIXES]
        self._unread = self._files.keys() - {file.path for file in self.meshes}

    def read_all(self) -> tuple[dict[str, list[SourceMesh]], list[str]]:
        """Return each class's meshes, and a message for each file that cannot be used."""
        classes: dict[str, list[SourceMesh]] = defaultdict(list)
        errors, solid_names = [], {solid.name for solid in solids()}
        paths = [file.path for file in self.meshes]
        by_folder = dict(zip(paths, splits.from_folders(paths), strict=True))
        for stem, (file, *copies) in self._meshes_by_stem().items():
            self._notes += [
                f"{copy.path}: left out, as {file.path} in another format." for copy in copies
            ]
            folder_class, split = by_folder[file.path]
            class_name = folder_class or reading.tidy(file.path.stem.split("_")[0])
            role = "test" if split == splits.TEST else "training"
            # A set also has solids, whose instances have plain names such as cube.
            name = str(file.path) if stem in solid_names else stem
            try:
                if len(name) > 90 or not class_name:
                    raise InputError("its name must give a class, in at most 90 characters.")
                mesh = SourceMesh(name, class_name, role, self._packed(file))
                classes[class_name].append(mesh)
            except InputError as error:
                errors.append(f"{file.path}: {error}")
        for path in sorted(self._unread):
            is_material = path.suffix.lower() in MATERIAL_SUFFIXES
            cause = "materials and images are not used" if is_material else f"not {FORMAT_NAMES}"
            self._notes.append(f"{path}: left out, as {cause}.")
        return classes, errors

    def _meshes_by_stem(self) -> dict[str, list[sources.File]]:
        """Group files by name, or one object in two formats could be taught and then tested."""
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
        return pack([part.turned(upright) for part in surfaces.to_meshes(faces)])

    def _read_beside(self, file: sources.File, name: str) -> bytes:
        name = unicodedata.normalize("NFC", name)
        for candidate in (name, posixpath.basename(name)):
            path = PurePosixPath(posixpath.normpath(file.path.parent / candidate))
            if path in self._files:
                self._unread.discard(path)
                return self._files[path].read(MAX_BYTES)
        raise InputError(f"its data is in {name}, which is missing.")
