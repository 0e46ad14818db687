"""Builds the parts of Fribbles that are made to order, which are always seen from above.

Every appendage reaches equally far, and the bodies cover the same area, so that an object's size
says nothing about which parts it has.
"""

import functools

import numpy as np
from numpy.typing import ArrayLike

from . import shapes
from .meshes import Mesh, arc, ball, circle, join, polygon, rotation, rounded, tube
from .shapes import ROOT, SQUARE, lying, prism, revolved, ring

STEM_LENGTH = 0.62
# Every appendage ends about this far from the centre.
REACH = 1.8
# Every body covers this area when it is seen from above.
BODY_AREA = 1.1


@functools.cache
def bodies() -> dict[str, Mesh]:
    nod = shapes.bodies()
    unscaled = {
        "barrel": nod["a"],
        "wheel": _slab(circle(48) * 0.6),
        "brick": nod["b"],
        "pear": lying(nod["c"]),
        "doughnut": ring(0.44, 0.24, 40),
        "cushion": _slab(polygon([0.85, 0.42] * 4, 0.15) @ rotation(2, 45)[:2, :2]),
    }
    return {
        name: body.scaled((BODY_AREA / _area_from_above(body)) ** 0.5)
        for name, body in unscaled.items()
    }


def _area_from_above(body: Mesh) -> float:
    first, second, third = body.vertices[body.triangles].swapaxes(0, 1)
    return float(np.cross(second - first, third - first)[:, 2].clip(0).sum() / 2)


def _slab(outline: ArrayLike) -> Mesh:
    return prism(1, 0.5, np.asarray(outline), bevel=0.1).moved((0, 0, -0.25))


def _flat(corners: ArrayLike, radius: float, bend: float = 0.05) -> Mesh:
    """Make a pipe through (x, z) corners, in the plane that faces the camera."""
    return tube(np.insert(rounded(corners, bend), 1, 0, axis=1), radius)


@functools.cache
def stems() -> dict[str, Mesh]:
    """Each stem runs along +z. Any few that follow each other here are easy to tell apart."""
    end = STEM_LENGTH
    thin = _flat([(0, ROOT), (0, end)], 0.05)
    turns = np.linspace(0, 6 * np.pi, 54)
    coil = np.column_stack([0.14 * np.cos(turns), 0.14 * np.sin(turns), 0.027 * turns])
    sides = (-1, 1)
    return {
        "rod": _flat([(0, ROOT), (0, end)], 0.1),
        "spring": tube([(0, 0, ROOT), *coil, (0.02, 0.03, end - 0.06), (0, 0, end)], 0.042),
        "funnel": revolved([(0, ROOT), (0.2, ROOT), (0.23, 0.04), (0.05, end), (0, end)]),
        "loop": join(
            [_flat([(0, ROOT), (0, 0), (0.2 * x, end / 2), (0, end)], 0.05) for x in sides]
        ),
        "string of beads": join(
            [thin, *(ball(0.125).moved((0, 0, z)) for z in (0.05, 0.27, 0.49))]
        ),
        "zigzag": _flat(
            [(0, ROOT), (0, 0.04), (0.2, 0.17), (-0.2, 0.37), (0, 0.5), (0, end)], 0.06
        ),
        "stack of discs": join(
            [thin, *(prism(0.2, 0.05).moved((0, 0, z)) for z in (0.12, 0.29, 0.46))]
        ),
        "bow": _flat([(0, ROOT), (0, 0), (0.3, 0.12), (0.3, 0.48), (0, end)], 0.07, bend=0.2),
        "thorny twig": join(
            [thin, *(_thorn(x).moved((0, 0, z)) for x in sides for z in (0.08, 0.32))]
        ),
        "ladder": join(
            [
                *(_flat([(0.15 * x, ROOT), (0.15 * x, 0.52), (0, end)], 0.04) for x in sides),
                *(_flat([(-0.15, z), (0.15, z)], 0.035) for z in (0.14, 0.36)),
            ]
        ),
    }


def _thorn(side: int) -> Mesh:
    return tube([(0, 0, 0), (0.26 * side, 0, 0.17)], 0.075, 0.01)


@functools.cache
def tips() -> dict[str, Mesh]:
    """Each tip is centred on the z axis. As with the stems, neighbours are easy to tell apart."""
    spool = [(0, 0), (0.3, 0), (0.3, 0.06), (0.06, 0.3), (0.3, 0.54), (0.3, 0.6), (0, 0.6)]
    star = prism(0.4, 0.15, polygon([1, 0.45] * 5, 0.08), bevel=0.02).moved((0, 0, -0.075))
    neck = _flat([(0, 0), (0, 0.4)], 0.07)
    return {
        "ball": ball(0.29).moved((0, 0, 0.29)),
        "star": star.turned(rotation(0, 90) @ rotation(2, 90)).moved((0, 0, 0.18)),
        "cube": prism(0.21, 0.46, SQUARE),
        "ring": ring(0.27, 0.085, 28).turned(rotation(0, 90)).moved((0, 0, 0.33)),
        "cone": revolved([(0, 0), (0.3, 0), (0, 0.66)]),
        "fork": join(
            [
                _flat([(-0.25, 0.6), (-0.25, 0.06), (0.25, 0.06), (0.25, 0.6)], 0.065),
                _flat([(0, 0), (0, 0.6)], 0.065),
            ]
        ),
        "spool": revolved(spool).scaled((0.9, 0.9, 1)),
        "pair of balls": join(
            [
                _flat([(-0.22, 0.4), (0, 0.02), (0.22, 0.4)], 0.055),
                *(ball(0.18).moved((x, 0, 0.42)) for x in (-0.22, 0.22)),
            ]
        ),
        "mushroom": revolved([(0, 0), *(0.37 * arc(0, 90, 9))]),
        "horseshoe": tube(np.insert(0.28 * arc(130, 410, 20) + (0, 0.34), 1, 0, axis=1), 0.09),
        "hammer": join(
            [neck, lying(prism(0.13, 0.62, SQUARE).moved((0, 0, -0.31))).moved((0, 0, 0.44))]
        ),
        "cup": revolved([(0, 0), (0.12, 0), (0.32, 0.52), (0.26, 0.52), (0.08, 0.12), (0, 0.12)]),
    }


def appendage(stem: Mesh, tip: Mesh, body: Mesh, azimuth_deg: float) -> Mesh:
    """Make an appendage on the body's waist, flat side up. The stem stretches to give its reach."""
    turn = rotation(2, azimuth_deg)
    root = _surface_along_x(body.turned(turn.T)) - 0.02
    # A tip with a wide end sits a little further in, since its corners stick out as it turns.
    seat = REACH - root - (tip.vertices[:, 2] + 0.2 * np.abs(tip.vertices[:, 0])).max()
    upright = join([stem.scaled((1, 1, (seat + 0.06) / STEM_LENGTH)), tip.moved((0, 0, seat))])
    return upright.turned(rotation(1, 90) @ rotation(2, 90)).moved((root, 0, 0)).turned(turn)


def _surface_along_x(body: Mesh) -> float:
    points = body.sample(1500, np.random.default_rng(0))[0]
    return float(points[np.hypot(points[:, 1], points[:, 2]) < 0.08, 0].max())
