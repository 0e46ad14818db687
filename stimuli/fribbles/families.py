"""Draws NOD's five families and their instances from a seed."""

import itertools
from dataclasses import dataclass

import numpy as np

from . import shapes
from .meshes import Floats, Mesh, pointing, rotation, unit

# The middle letter is the body, so fa1 and fa2 differ only in their appendages.
FAMILY_NAMES = ("fa1", "fa2", "fb1", "fb3", "fc1")
SITES = 4
SHAPES_PER_SITE = 3
TEST_INSTANCES = 2
MIN_SITE_GAP_DEG = 70
ROOT_RADIUS = 0.3

Choice = tuple[int, ...]


@dataclass(frozen=True)
class Family:
    name: str
    body: Mesh
    # Each site has three shapes, which are already in place on the body.
    sites: list[list[Mesh]]
    training: list[Choice]
    test: list[Choice]

    def instance_name(self, choice: Choice) -> str:
        return f"{self.name}_{''.join(str(shape + 1) for shape in choice)}"

    def parts(self, choice: Choice) -> list[Mesh]:
        """Return the body, then one appendage for each site."""
        return [self.body, *(site[shape] for site, shape in zip(self.sites, choice, strict=True))]


def draw_families(rng: np.random.Generator) -> list[Family]:
    """A site keeps one stem and varies its tip. No stem and tip occur together twice."""
    bodies, stems, tips = shapes.bodies(), shapes.stems(), shapes.tips()
    unused_tips = {stem: list(rng.permutation(list(tips))) for stem in stems}
    # Cycling through one shuffled list gives neighbours, who may share a body, no common stem.
    stem_cycle = itertools.cycle(rng.permutation(list(stems)))
    families = []
    for name in FAMILY_NAMES:
        body = bodies[name[1]]
        sites = []
        for root, direction in _draw_sites(body, rng):
            stem = next(stem_cycle)
            facing = pointing(direction) @ rotation(2, rng.uniform(0, 360))
            site_tips = [tips[unused_tips[stem].pop()] for _ in range(SHAPES_PER_SITE)]
            sites.append([stems[stem].with_tip(t).turned(facing).moved(root) for t in site_tips])
        families.append(Family(name, body, sites, *_draw_instances(rng)))
    return families


def _draw_sites(body: Mesh, rng: np.random.Generator) -> list[tuple[Floats, Floats]]:
    """Draw points and normals on the body, far enough apart that appendages never touch."""
    points, normals = body.sample(150, rng)
    # Near an edge, a stem's root would break through the neighbouring face.
    under_root = np.linalg.norm(points[:, None] - points, axis=2) < ROOT_RADIUS
    on_edge = (under_root & (normals @ normals.T < 0.75)).any(axis=1)
    reach = unit(points + 0.7 * normals)
    # An appendage underneath would be hidden throughout the training turntable.
    candidates = np.flatnonzero(~on_edge & (reach[:, 2] > -0.75))
    pairs = np.triu_indices(SITES, 1)
    while True:
        sites = rng.choice(candidates, SITES)
        if (reach[sites] @ reach[sites].T)[pairs].max() < np.cos(np.radians(MIN_SITE_GAP_DEG)):
            return list(zip(points[sites], normals[sites], strict=True))


def _draw_instances(rng: np.random.Generator) -> tuple[list[Choice], list[Choice]]:
    """Draw training instances that show every shape once, and test instances unlike them all."""
    columns = [rng.permutation(SHAPES_PER_SITE).tolist() for _ in range(SITES)]
    chosen: list[Choice] = list(zip(*columns, strict=True))
    for candidate in rng.permutation(list(itertools.product(range(SHAPES_PER_SITE), repeat=SITES))):
        if (np.array(chosen) != candidate).sum(axis=1).min() >= 2:
            chosen.append(tuple(candidate.tolist()))
    return chosen[:SHAPES_PER_SITE], chosen[SHAPES_PER_SITE:][:TEST_INSTANCES]
