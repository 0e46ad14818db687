"""Reads the faces in an OBJ, PLY, STL or glTF file.

trimesh cuts every polygon into a fan as it reads, which fills in a concave one. So it reads only
the formats that hold nothing but triangles.
"""

import codecs
import io
import json
import logging
import re
import struct
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import numpy as np
import plyfile
import trimesh

from core.errors import InputError
from stimuli.fribbles.meshes import Mesh, join

from .surfaces import Faces

SUFFIXES = (".obj", ".gltf", ".glb", ".ply", ".stl")
FORMAT_NAMES = "OBJ, glTF, PLY or STL"
DRACO = "KHR_draco_mesh_compression"
# trimesh would pass over these in silence, and give a part of the object or none of it.
UNSUPPORTED_EXTENSIONS = {
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_meshopt_compression": "meshopt compression",
    "EXT_mesh_gpu_instancing": "GPU instancing",
}
GLTF_TRIANGLE_FAN = 6

# trimesh logs a traceback for each damaged file, which psychlab reports by name instead.
logging.getLogger("trimesh").setLevel(logging.CRITICAL)


def read(content: bytes, suffix: str, read_beside: Callable[[str], bytes]) -> Faces:
    """`read_beside` gives the content of a file that this one refers to."""
    try:
        reader = {".obj": _read_obj, ".ply": _read_ply, ".stl": _read_stl}.get(suffix)
        return reader(content) if reader else _read_gltf(content, read_beside)
    except InputError:
        raise
    # The parsers raise whatever a damaged file happens to cause.
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"it cannot be read as a mesh ({cause}).") from error


def _read_obj(content: bytes) -> Faces:
    """Only positions, faces and objects matter here, and those are ASCII in any encoding."""
    if re.search(rb"^surf\s", content, re.MULTILINE):
        raise InputError("it has NURBS surfaces. Export it again as polygons.")
    vertices: list[tuple[float, float, float]] = []
    corners, sizes, part_numbers = [], [], []
    part_number, parts = 0, {b"": 0}
    lines = re.sub(rb"\\\r?\n", b" ", content.removeprefix(codecs.BOM_UTF8)).splitlines()
    for line in lines:
        try:
            match line.partition(b"#")[0].split():
                case [b"v", *numbers]:
                    x, y, z = map(float, numbers[:3])
                    vertices.append((x, y, z))
                case [b"f", *words]:
                    for word in words:
                        number = int(word.partition(b"/")[0])
                        # A negative number counts back from the latest vertex.
                        corners.append(number - 1 if number >= 0 else len(vertices) + number)
                    sizes.append(len(words))
                    part_numbers.append(part_number)
                case [b"o", *name]:
                    part_number = parts.setdefault(b" ".join(name), len(parts))
        except ValueError as error:
            shown = line[:60].decode(errors="replace")
            raise InputError(f"its line {shown!r} is neither a vertex nor a face.") from error
    return _faces(vertices, corners, sizes, part_numbers)


def _read_ply(content: bytes) -> Faces:
    # Comments may be in any encoding, and plyfile takes only ASCII.
    header, end, body = content.partition(b"end_header")
    header = re.sub(rb"[\x80-\xff]", b"?", header.removeprefix(codecs.BOM_UTF8))
    ply = plyfile.PlyData.read(io.BytesIO(header + end + body))
    vertices = np.column_stack([ply["vertex"][axis] for axis in "xyz"])
    polygons = []
    if "face" in ply:
        name = "vertex_indices" if "vertex_indices" in ply["face"] else "vertex_index"
        polygons = list(ply["face"][name])
    corners = np.concatenate([[], *polygons])
    return _faces(vertices, corners, list(map(len, polygons)), [0] * len(polygons))


def _read_stl(content: bytes) -> Faces:
    if b"\0" not in content:
        # The file is text, in which only a solid's name can be other than ASCII.
        content = content.decode("ascii", errors="ignore").encode()
    elif len(content) != 84 + 50 * int.from_bytes(content[80:84], "little"):
        raise InputError("it is cut short or damaged: its length does not fit its count of faces.")
    return _scene_faces(_load_scene(content, "stl", {}))


def _read_gltf(content: bytes, read_beside: Callable[[str], bytes]) -> Faces:
    is_binary = content.startswith(b"glTF")
    text = content[20 : 20 + struct.unpack_from("<I", content, 12)[0]] if is_binary else content
    header = json.loads(text)
    if feature := _unsupported_feature(header):
        raise InputError(f"it uses glTF's {feature}, which is not read. Export it without that.")
    uris = [each.get("uri", "data:") for each in header.get("buffers", [])]
    buffers = {uri: read_beside(unquote(uri)) for uri in uris if not uri.startswith("data:")}
    scene = _load_scene(content, "glb" if is_binary else "gltf", buffers)
    # trimesh leaves zeros in place of what Draco could not decode.
    is_whole = all(piece.vertices.any() for piece in scene.geometry.values())
    if DRACO in header.get("extensionsUsed", []) and not is_whole:
        raise InputError("its Draco-compressed data is damaged. Export it again.")
    return _scene_faces(scene)


def _unsupported_feature(header: dict[str, Any]) -> str | None:
    for name in header.get("extensionsUsed", []):
        if name in UNSUPPORTED_EXTENSIONS:
            return UNSUPPORTED_EXTENSIONS[name]
    for mesh in header.get("meshes", []):
        for primitive in mesh["primitives"]:
            if primitive.get("mode") == GLTF_TRIANGLE_FAN:
                return "triangle fans"
            position = primitive["attributes"].get("POSITION")
            if position is not None and "sparse" in header["accessors"][position]:
                return "sparse accessors"
    return None


def _load_scene(content: bytes, file_type: str, buffers: dict[str, bytes]) -> trimesh.Scene:
    stream = io.BytesIO(content)
    return trimesh.load_scene(stream, file_type, buffers, skip_materials=True, process=False)


def _scene_faces(scene: trimesh.Scene) -> Faces:
    pieces = [each for each in scene.dump() if isinstance(each, trimesh.Trimesh)]
    if not pieces:
        return _faces([], [], [], [])
    whole = join([Mesh(piece.vertices, piece.faces) for piece in pieces])
    part_numbers = np.repeat(range(len(pieces)), [len(piece.faces) for piece in pieces])
    return _faces(whole.vertices, whole.triangles.ravel(), [3] * len(part_numbers), part_numbers)


def _faces(vertices: Any, *integers: Any) -> Faces:
    return Faces(np.array(vertices, float), *(np.array(each, np.int64) for each in integers))
