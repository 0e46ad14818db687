"""The camera looks along +y at an object that is scaled to fit the unit sphere."""

from dataclasses import dataclass

import numpy as np

from .meshes import Floats, Mesh, rotation

DISTANCE = 6.0
# This is the tangent of half the vertical field of view, with a margin round the unit sphere.
HALF_HEIGHT = 1.04 / (DISTANCE**2 - 1) ** 0.5

GRID_CELLS = 96
# An appendage counts as shown when it covers this share of the frame's central square.
MIN_SHOWN_SHARE = 0.004


@dataclass(frozen=True)
class Viewpoint:
    azimuth_deg: int
    elevation_deg: int

    def rotation(self) -> Floats:
        """The object turns and the camera stays, so the lighting is the same in every view."""
        return rotation(0, self.elevation_deg) @ rotation(2, self.azimuth_deg)


def project(points: Floats) -> Floats:
    """Return rightward and upward positions in the image, whose top and bottom are at ±1."""
    return np.asarray(points[:, [0, 2]] / ((DISTANCE + points[:, [1]]) * HALF_HEIGHT))


class Visibility:
    """Finds which parts a view shows before it is rendered, with a coarse depth buffer."""

    def __init__(self, parts: list[Mesh]) -> None:
        rng = np.random.default_rng(0)
        clouds = [part.sample(GRID_CELLS**2 * 0.8, rng)[0] for part in parts]
        self._points = np.concatenate(clouds)
        self._part_of_point = np.repeat(range(len(parts)), [len(cloud) for cloud in clouds])
        self._part_count = len(parts)

    def appendages_shown(self, viewpoint: Viewpoint) -> int:
        points = self._points @ viewpoint.rotation().T
        cells = ((project(points) + 1) / 2 * GRID_CELLS).astype(int) @ (GRID_CELLS, 1)
        nearest = np.full(GRID_CELLS**2, np.inf)
        np.minimum.at(nearest, cells, points[:, 1])
        in_front = self._part_of_point[points[:, 1] == nearest[cells]]
        shares = np.bincount(in_front, minlength=self._part_count) / GRID_CELLS**2
        return int((shares[1:] >= MIN_SHOWN_SHARE).sum())
