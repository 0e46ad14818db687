"""Draws the bodies, appendages and colours of Fribbles that are made to order, by their names."""

import itertools
import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import kit, structures
from .categories import Categories
from .families import SHAPES_PER_SITE, SITES, Choice

# The colours are linear RGB.
SITE_COLOURS = {
    "red": (0.8, 0.07, 0.03),
    "yellow": (0.95, 0.75, 0.04),
    "blue": (0.04, 0.2, 0.9),
    "green": (0.08, 0.72, 0.4),
}
# The body is dark, so that the appendages stand out and its shading hardly changes the brightness.
BODY_COLOUR = (0.06, 0.06, 0.07)


class Shape(NamedTuple):
    stem: str
    tip: str


@dataclass(frozen=True)
class Family:
    name: str
    body: str
    # Each site lists the shapes that it can have.
    sites: list[list[Shape]]
    instances: list[Choice]


@dataclass(frozen=True)
class Blueprint:
    families: list[Family]
    # A site has one colour in every object of the set.
    site_colours: list[str]
    # Only the structure one-appendage has such a site.
    deciding_site: int | None


def draw(categories: Categories, seed: int) -> Blueprint:
    """Sets with the same seed have the same colours and first body, so they can be compared."""
    rng = np.random.default_rng(seed)
    colours, site = rng.permutation(list(SITE_COLOURS)).tolist(), int(rng.integers(SITES))
    bodies, stems, tips = (
        _from_anywhere(list(make()), rng) for make in (kit.bodies, kit.stems, kit.tips)
    )
    members = _members(categories, site, rng)
    if categories.structure == "families":
        sites = [_own_shapes(categories, own, stems, tips) for own in range(len(members))]
    else:
        shape_counts = np.max(members, axis=(0, 1)) + 1
        sites = [_shared_shapes(categories, shape_counts.tolist(), stems, tips)] * len(members)
    sharing = {"own-bodies": 1, "paired-bodies": 2}.get(categories.likeness, len(members))
    families = [
        Family(string.ascii_uppercase[own], bodies[own // sharing], sites[own], instances)
        for own, instances in enumerate(members)
    ]
    deciding_site = site if categories.structure == "one-appendage" else None
    return Blueprint(families, colours[: len(sites[0])], deciding_site)


def _from_anywhere(names: list[str], rng: np.random.Generator) -> list[str]:
    """The kit's order keeps similar shapes apart, so it is only rotated and perhaps reversed."""
    start, direction = rng.integers(len(names)), rng.choice([-1, 1])
    return [*names[start:], *names[:start]][::direction]


def _members(categories: Categories, site: int, rng: np.random.Generator) -> list[list[Choice]]:
    families, instances = categories.families, categories.instances
    if categories.shepard_type:
        return structures.shepard(categories.shepard_type)
    if categories.structure == "one-appendage":
        return structures.one_appendage(families, instances, site, rng)
    if categories.structure == "resemblance":
        return structures.resemblance(families, instances)
    return [structures.varied(SITES, instances, rng) for _ in range(families)]


def _own_shapes(
    categories: Categories, family: int, stems: Sequence[str], tips: Sequence[str]
) -> list[list[Shape]]:
    """A site keeps one stem and varies its tip. No other family has those shapes at that site."""
    # Neighbours share no stem. From the sixth family on, the stems move along by a site.
    first_stem = 0 if categories.likeness == "same-stems" else SITES * family + family // 5
    triples = np.reshape(tips, (SITES, SHAPES_PER_SITE)).tolist()
    return [
        [
            Shape(stems[(first_stem + site) % len(stems)], tip)
            for tip in triples[(family + site) % SITES]
        ]
        for site in range(SITES)
    ]


def _shared_shapes(
    categories: Categories, shape_counts: list[int], stems: Sequence[str], tips: Sequence[str]
) -> list[list[Shape]]:
    """A site's shapes differ in their tips, and unless they have the same stems, in those too."""
    next_stems = itertools.cycle(stems)
    next_tips = itertools.cycle(tips)
    keeps_stem = categories.likeness == "same-stems"
    return [
        [
            Shape(stems[site] if keeps_stem else next(next_stems), next(next_tips))
            for _ in range(count)
        ]
        for site, count in enumerate(shape_counts)
    ]
