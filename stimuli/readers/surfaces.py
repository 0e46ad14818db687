"""Turns a mesh file's faces into triangles that Blender draws as a viewer would."""

from dataclasses import dataclass

import mapbox_earcut
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from trimesh.grouping import unique_rows

from core.errors import InputError
from stimuli.fribbles.meshes import Floats, Mesh

Integers = NDArray[np.int64]

MAX_TRIANGLES = 2_000_000
# An object of more parts than this gets one colour.
MAX_PARTS = 12
SHARP_EDGE_DEG = 40
# Vertices of an object of radius 1 are the same if they agree to this many decimals.
WELD_DECIMALS = 6


@dataclass(frozen=True)
class Faces:
    """Polygons may have any size. `corners` lists their vertex numbers, one after another."""

    vertices: Floats
    corners: Integers
    sizes: Integers
    part_numbers: Integers


def to_meshes(faces: Faces) -> list[Mesh]:
    """Return a mesh for each part, with the whole centred and just inside the unit sphere."""
    count = int(np.maximum(faces.sizes - 2, 0).sum())
    if not 0 < count <= MAX_TRIANGLES:
        hint = " It has only points or lines." if len(faces.vertices) and not count else ""
        raise InputError(f"it has {count:,} triangles, and needs 1 to {MAX_TRIANGLES:,}.{hint}")
    if faces.corners.min() < 0 or faces.corners.max() >= len(faces.vertices):
        raise InputError("one of its faces names a vertex that it does not have.")
    faces = _normalise_and_weld(faces)
    triangles, part_numbers = _triangulate(faces)
    is_kept = np.linalg.norm(_normals(faces.vertices[triangles]), axis=1) > 0
    if not is_kept.any():
        raise InputError("none of its faces has any area.")
    kept = np.flatnonzero(is_kept)[_distinct_faces(triangles[is_kept])]
    triangles, part_numbers = triangles[kept], part_numbers[kept]
    if len(np.unique(part_numbers)) > MAX_PARTS:
        part_numbers[:] = 0
    return [
        _split_sharp_edges(faces.vertices, _unify_winding(triangles[part_numbers == number]))
        for number in np.unique(part_numbers)
    ]


def _normalise_and_weld(faces: Faces) -> Faces:
    used, corners = np.unique(faces.corners, return_inverse=True)
    points = faces.vertices[used]
    if not np.isfinite(points).all():
        raise InputError("one of its vertices is not a finite number.")
    points = points - (points.min(axis=0) + points.max(axis=0)) / 2
    points /= np.linalg.norm(points, axis=1).max() or 1
    distinct, numbers = unique_rows(points, digits=WELD_DECIMALS)  # type: ignore[no-untyped-call]
    return Faces(points[distinct], numbers[corners], faces.sizes, faces.part_numbers)


def _distinct_faces(polygons: Integers) -> Integers:
    """Return the indices of the polygons that do not repeat an earlier one.

    Exporters store a face again, wound the other way, so that it shows from behind. Blender draws
    both sides anyway, and the two copies would cancel each other's normals.
    """
    return np.sort(np.unique(np.sort(polygons, axis=1), axis=0, return_index=True)[1])


def _triangulate(faces: Faces) -> tuple[Integers, Integers]:
    """Return the triangles, and the number of the part that each belongs to."""
    starts, triangles, part_numbers = np.cumsum(faces.sizes) - faces.sizes, [], []
    for size in np.unique(faces.sizes[faces.sizes >= 3]).tolist():
        polygons = faces.corners[starts[faces.sizes == size, None] + np.arange(size)]
        numbers = faces.part_numbers[faces.sizes == size]
        if size > 3:
            # Copies go before they are cut, since each might be cut along other diagonals.
            kept = _distinct_faces(polygons)
            polygons, numbers = polygons[kept], numbers[kept]
        fans = polygons[:, [[0, i, i + 1] for i in range(1, size - 1)]]
        fan_normals = _normals(faces.vertices[fans])
        normals = fan_normals.sum(axis=1)
        # A fan covers just its polygon, unless one triangle folds back over the others.
        is_folded = (np.einsum("pbx,px->pb", fan_normals, normals) < 0).any(axis=1)
        triangles.append(fans[~is_folded].reshape(-1, 3))
        part_numbers.append(numbers[~is_folded].repeat(size - 2))
        for index in np.flatnonzero(is_folded):
            flat = np.delete(faces.vertices[polygons[index]], np.abs(normals[index]).argmax(), 1)
            ears = mapbox_earcut.triangulate_float64(
                np.ascontiguousarray(flat), np.array([size], np.uint32)
            )
            triangles.append(polygons[index][ears].reshape(-1, 3))
            part_numbers.append(np.full(len(ears) // 3, numbers[index]))
    return np.concatenate(triangles), np.concatenate(part_numbers)


def _unify_winding(triangles: Integers) -> Integers:
    """Turn triangles over until neighbours agree. Which side is out makes no difference."""
    starts, ends, count = triangles.ravel(), np.roll(triangles, -1, axis=1).ravel(), len(triangles)
    first, second = _matches(*[np.sort([starts, ends], axis=0)] * 2)
    # Where three faces or more meet at an edge, no winding suits them all.
    is_pair = (np.bincount(first)[first] == 2) & (first < second)
    first, second = first[is_pair], second[is_pair]
    # Each triangle has two sides, numbered `count` apart. A side joins one of its neighbour's.
    turn = count * (starts[first] == starts[second])
    sides = _components(
        np.concatenate([first // 3, first // 3 + count]),
        np.concatenate([second // 3 + turn, second // 3 + count - turn]),
        2 * count,
    )
    return np.where((sides[:count] > sides[count:])[:, None], triangles[:, ::-1], triangles)


def _split_sharp_edges(vertices: Floats, triangles: Integers) -> Mesh:
    """Blender shades smoothly across a shared vertex, so a sharp edge gets one for each side."""
    starts = triangles.ravel()
    following = np.roll(np.arange(len(starts)).reshape(-1, 3), -1, axis=1).ravel()
    edges = np.array([starts, starts[following]])
    first, second = _matches(edges, edges[::-1])
    normals = _normals(vertices[triangles])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    cosines = np.einsum("ex,ex->e", normals[first // 3], normals[second // 3])
    is_smooth = cosines > np.cos(np.radians(SHARP_EDGE_DEG))
    numbers = _components(first[is_smooth], following[second[is_smooth]], len(starts))
    return Mesh(vertices[starts[np.unique(numbers, return_index=True)[1]]], numbers.reshape(-1, 3))


def _normals(triangles: Floats) -> Floats:
    """Each normal's length is twice its triangle's area."""
    a, b, c = np.moveaxis(triangles, -2, 0)
    return np.asarray(np.cross(b - a, c - a))


def _matches(edges: Integers, others: Integers) -> tuple[Integers, Integers]:
    """Return the indices of all equal edges in two arrays of shape (start and end, edge)."""
    both, count = np.concatenate([edges, others], axis=1), edges.shape[1]
    numbers = np.unique(both[0] * (both.max() + 1) + both[1], return_inverse=True)[1]
    table = sparse.csr_array((np.ones(2 * count, bool), (np.arange(2 * count), numbers)))
    first, second = (table[:count] @ table[count:].T).nonzero()
    return first.astype(np.int64), second.astype(np.int64)


def _components(first: Integers, second: Integers, count: int) -> Integers:
    links = sparse.csr_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return sparse.csgraph.connected_components(links, directed=False)[1].astype(np.int64)
