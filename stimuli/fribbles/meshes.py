"""Builds triangle meshes by revolving a profile, or by sweeping a circle along a path."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Floats
    triangles: NDArray[np.int64]

    def moved(self, offset: ArrayLike) -> "Mesh":
        return Mesh(self.vertices + np.asarray(offset), self.triangles)

    def scaled(self, factors: ArrayLike) -> "Mesh":
        return Mesh(self.vertices * np.asarray(factors), self.triangles)

    def turned(self, rotation: Floats) -> "Mesh":
        return Mesh(self.vertices @ rotation.T, self.triangles)

    def sample(self, per_unit_area: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draw points evenly over the surface, with the outward normal at each."""
        corners = self.vertices[self.triangles]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        areas = np.linalg.norm(normals, axis=1) / 2
        faces = rng.choice(len(areas), int(areas.sum() * per_unit_area), p=areas / areas.sum())
        weights = rng.dirichlet([1, 1, 1], len(faces))
        return np.einsum("nc,ncx->nx", weights, corners[faces]), unit(normals[faces])


def join(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([m.triangles + start for m, start in zip(meshes, starts, strict=True)]),
    )


def unit(vectors: ArrayLike) -> Floats:
    values = np.asarray(vectors, dtype=float)
    return np.asarray(values / np.linalg.norm(values, axis=-1, keepdims=True))


def rotation(axis: int, angle_deg: float) -> Floats:
    """Return the matrix of a right-handed turn about x (0), y (1) or z (2)."""
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[[first, first, second, second], [first, second, first, second]] = cos, -sin, sin, cos
    return matrix


def pointing(direction: ArrayLike) -> Floats:
    """Return a rotation that takes +z to `direction`."""
    x, y, z = unit(direction)
    return rotation(2, np.degrees(np.arctan2(y, x))) @ rotation(1, np.degrees(np.arccos(z)))


def rounded(corners: ArrayLike, radius: float) -> Floats:
    """Return a line through `corners`, with each inner corner replaced by a curve."""
    points = np.asarray(corners, dtype=float)
    line = [points[:1]]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        start, end = (
            corner + unit(other - corner) * min(radius, 0.48 * math.dist(other, corner))
            for other in (before, after)
        )
        # The short first and last steps keep a flat face's normals flat.
        t = np.array([0, 0.04, 0.27, 0.5, 0.73, 0.96, 1])[:, None]
        line.append((1 - t) ** 2 * start + 2 * t * (1 - t) * corner + t**2 * end)
    return np.concatenate([*line, points[-1:]])


def circle(sides: int = 24) -> Floats:
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def polygon(radii: Sequence[float], corner_radius: float = 0.15) -> Floats:
    """Return an outline with evenly spaced, rounded corners at these radii."""
    corners = circle(len(radii)) * np.asarray(radii)[:, None]
    return rounded([corners[-1], *corners, corners[0]], corner_radius)[1:-1]


def arc(from_deg: float, to_deg: float, steps: int = 14) -> Floats:
    angles = np.radians(np.linspace(from_deg, to_deg, steps))
    return np.column_stack([np.cos(angles), np.sin(angles)])


def lathe(profile: ArrayLike, outline: Floats | None = None) -> Mesh:
    """Turn (radius, height) points, listed bottom to top, about z."""
    radii, heights = np.asarray(profile, dtype=float).T
    section = circle() if outline is None else outline
    rings = np.empty((len(radii), len(section), 3))
    rings[..., :2] = radii[:, None, None] * section
    rings[..., 2] = heights[:, None]
    return _skin(rings)


def tube(path: ArrayLike, start_radius: float, end_radius: float | None = None) -> Mesh:
    """Make a closed pipe along `path`, which tapers if the radii differ."""
    centres = np.asarray(path, dtype=float)
    tangents = unit(np.gradient(centres, axis=0))
    along = np.cumsum([0, *np.linalg.norm(np.diff(centres, axis=0), axis=1)])
    radii = np.interp(along, [0, along[-1]], [start_radius, end_radius or start_radius])
    section = circle(14)
    across = pointing(tangents[0])[:, 0]
    rings = []
    for centre, tangent, radius in zip(centres, tangents, radii, strict=True):
        # Carrying the last ring's frame forward keeps the pipe from twisting.
        across = unit(across - tangent * (across @ tangent))
        rings.append(centre + radius * section @ np.array([across, np.cross(tangent, across)]))
    first_cap, last_cap = (np.tile(centres[end], (len(section), 1)) for end in (0, -1))
    return _skin(np.array([first_cap, *rings, last_cap]))


def ball(radius: float, sides: int = 24) -> Mesh:
    return lathe(radius * arc(-90, 90, sides // 2 + 1), circle(sides))


def _skin(rings: Floats) -> Mesh:
    """Join successive rings with triangles, welding poles and seams so they shade smoothly."""
    vertices, grid = np.unique(rings.reshape(-1, 3).round(8) + 0.0, axis=0, return_inverse=True)
    grid = grid.reshape(rings.shape[:2])
    beside = np.roll(grid, -1, axis=1)
    triangles = np.concatenate(
        [
            np.stack([grid[:-1], beside[:-1], beside[1:]], axis=-1).reshape(-1, 3),
            np.stack([grid[:-1], beside[1:], grid[1:]], axis=-1).reshape(-1, 3),
        ]
    )
    has_area = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    return Mesh(vertices, triangles[has_area])


def pack(parts: list[Mesh]) -> bytes:
    """Save plain arrays end to end. An npz would hold a date, which changes the hash."""
    packed = io.BytesIO()
    for part in parts:
        np.save(packed, part.vertices.astype(np.float32))
        np.save(packed, part.triangles.astype(np.int32))
    return packed.getvalue()


def unpack(content: bytes) -> list[Mesh]:
    packed, parts = io.BytesIO(content), []
    while packed.tell() < len(content):
        parts.append(Mesh(np.load(packed).astype(float), np.load(packed).astype(np.int64)))
    return parts
