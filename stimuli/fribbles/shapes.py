"""Builds the Fribbles' parts. An appendage is a stem along +z with a tip on each of its ends."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .meshes import (
    Floats,
    Mesh,
    arc,
    ball,
    circle,
    join,
    lathe,
    pointing,
    polygon,
    rotation,
    rounded,
    tube,
)

# Stems start this far inside the body, so no gap shows on a curved surface.
ROOT = -0.25
SQUARE = polygon([2**0.5] * 4) @ rotation(2, 45)[:2, :2]


def revolved(corners: ArrayLike, outline: Floats | None = None, bevel: float = 0.025) -> Mesh:
    return lathe(rounded(corners, bevel), outline)


def prism(radius: float, height: float, outline: Floats | None = None, bevel: float = 0.03) -> Mesh:
    return revolved([(0, 0), (radius, 0), (radius, height), (0, height)], outline, bevel)


def ring(radius: float, thickness: float, sides: int) -> Mesh:
    return lathe(thickness * arc(0, 360, sides // 2 + 1) + (radius, 0), circle(sides))


def lying(mesh: Mesh) -> Mesh:
    return mesh.turned(rotation(1, 90))


def bodies() -> dict[str, Mesh]:
    """Return a barrel, a brick and a pear, centred and of about equal volume."""
    width, height = arc(-90, 90, 56).T
    pear = np.column_stack([width * (0.62 - 0.2 * np.tanh(3 * height - 0.4)), 0.86 * height])
    brick_outline = polygon([2**0.5] * 4, 0.25) @ rotation(2, 45)[:2, :2]
    return {
        "a": lying(prism(0.52, 1.7, circle(56), bevel=0.16).moved((0, 0, -0.85))),
        "b": prism(1, 0.78, brick_outline * (0.76, 0.52), bevel=0.14).moved((0, 0, -0.39)),
        "c": lathe(pear, circle(48)),
    }


def solids() -> dict[str, Mesh]:
    """Return shapes that anyone can name, for practice and catch trials."""
    return {
        "cube": prism(0.8, 1.6, SQUARE, bevel=0.1).moved((0, 0, -0.8)),
        "ball": ball(1.05, 72),
        "cone": revolved([(0, -0.9), (0.95, -0.9), (0, 1.3)], circle(72), bevel=0.05),
        "ring": ring(0.95, 0.32, 64),
    }


def tips() -> dict[str, Mesh]:
    """Each tip is solid at the origin, where it stands, so that a stem's end is buried in it."""
    cup = [(0, 0), (0.13, 0), (0.27, 0.32), (0.22, 0.32), (0.1, 0.1), (0, 0.1)]
    spool = [(0, 0), (0.22, 0), (0.22, 0.06), (0.07, 0.2), (0.22, 0.34), (0.22, 0.4), (0, 0.4)]
    wedge = prism(0.31, 0.17, polygon([1] * 3)).moved((0, 0, -0.085))
    return {
        "ball": ball(0.22).moved((0, 0, 0.19)),
        "cone": revolved([(0, 0), (0.22, 0), (0, 0.5)]),
        "cube": prism(0.17, 0.34, SQUARE),
        "ring": lying(ring(0.18, 0.075, 24)).moved((0, 0, 0.22)),
        "disc": prism(0.29, 0.11),
        "cup": revolved(cup),
        "pyramid": revolved([(0, 0), (0.23, 0), (0, 0.38)], SQUARE),
        "star": prism(0.33, 0.13, polygon([1, 0.48] * 5, 0.08), bevel=0.02),
        "spool": revolved(spool),
        "dome": revolved([(0, 0), *(0.27 * arc(0, 90, 7))]),
        "hammer": lying(prism(0.12, 0.56).moved((0, 0, -0.28))).moved((0, 0, 0.09)),
        "wedge": wedge.turned(rotation(1, -90)).moved((0, 0, 0.15)),
    }


@dataclass(frozen=True)
class Stem:
    mesh: Mesh
    # Each end has the position of a tip and the direction in which it points.
    ends: list[tuple[Floats, Floats]]
    tip_scale: float = 1.0

    def with_tip(self, tip: Mesh) -> Mesh:
        seated = tip.scaled(self.tip_scale).moved((0, 0, -0.04))
        return join([self.mesh, *(seated.turned(pointing(way)).moved(at) for at, way in self.ends)])


def _pipes(paths: list[Floats], radius: float, tip_scale: float = 1.0) -> Stem:
    ends = [(path[-1], path[-1] - path[-2]) for path in paths]
    return Stem(join([tube(path, radius) for path in paths]), ends, tip_scale)


def _branching(left_fork_right: ArrayLike) -> Stem:
    arms = rounded(left_fork_right, 0.06)
    trunk = tube([(0, 0, ROOT), arms[len(arms) // 2]], 0.075, 0.055)
    ends = [(arms[0], arms[0] - arms[1]), (arms[-1], arms[-1] - arms[-2])]
    return Stem(join([trunk, tube(arms, 0.065)]), ends, tip_scale=0.8)


def _upright(mesh: Mesh, height: float) -> Stem:
    return Stem(mesh, [(np.array([0, 0, height]), np.array([0, 0, 1.0]))])


def stems() -> dict[str, Stem]:
    root = (0, 0, ROOT)
    horn = rounded([root, (0, 0, 0.1), (0.05, 0, 0.42), (0.36, 0, 0.56)], 0.3)
    turns = np.linspace(0, 5 * np.pi, 44)
    coil = np.column_stack([0.13 * np.cos(turns), 0.13 * np.sin(turns), 0.025 * turns - 0.02])
    beads = [ball(radius).moved((0, 0, z)) for radius, z in [(0.19, 0.06), (0.14, 0.32)]]
    pedestal = [(0, ROOT), (0.2, ROOT), (0.29, -0.08), (0.07, 0.46), (0, 0.46)]
    steps = [prism(0.24, 0.42, SQUARE).moved(root), prism(0.085, 0.46)]
    zigzag = [root, (0, 0, 0.08), (0.26, 0, 0.18), (-0.12, 0, 0.36), (-0.12, 0, 0.52)]
    return {
        "elbow": _pipes([rounded([root, (0, 0, 0.56), (0.34, 0, 0.56)], 0.16)], 0.085),
        "twins": _pipes(
            [np.array([(x, 0, ROOT), (1.3 * x, 0, 0.44)]) for x in (-0.2, 0.2)], 0.06, 0.8
        ),
        "fork": _branching([(-0.24, 0, 0.5), (0, 0, 0.24), (0.24, 0, 0.5)]),
        "crossbar": _branching([(-0.22, 0, 0.5), (0, 0, 0.5), (0.22, 0, 0.5)]),
        "zigzag": _pipes([rounded(zigzag, 0.08)], 0.06),
        "spring": _pipes(
            [np.array([root, *coil, (-0.04, -0.05, 0.41), (0, 0, 0.46), (0, 0, 0.52)])], 0.045
        ),
        "horn": Stem(tube(horn, 0.22, 0.06), [(horn[-1], horn[-1] - horn[-2])]),
        "beads": _upright(join(beads), 0.45),
        "pedestal": _upright(revolved(pedestal), 0.46),
        "steps": _upright(join(steps), 0.46),
    }
