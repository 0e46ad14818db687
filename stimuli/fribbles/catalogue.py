"""Lists the instances and views of a stimulus set from its recipe."""

import colorsys
import itertools
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from . import shapes
from .camera import Viewpoint, Visibility
from .categories import Categories
from .families import SHAPES_PER_SITE, TEST_INSTANCES, draw_families
from .meshes import Mesh

GRID_DEG = range(0, 360, 10)
TURNTABLE_ELEVATION_DEG = 20
MIN_APPENDAGES_SHOWN = 2
# A family's two test instances have 96 views, of which the default study shows up to 40.
TEST_VIEWS_PER_INSTANCE = 48
# From these angles each solid is unmistakable.
SOLID_VIEWPOINTS = [Viewpoint(a, e) for a in (20, 40, 60) for e in (20, 30, 40)]
SOLID_IMAGE_COUNT = 4 * len(SOLID_VIEWPOINTS)

Colour = tuple[float, float, float]
Role = Literal["training", "test", "solid", "spare"]


class Recipe(Categories):
    preset: Literal["nod", "nod-full"] = Field(
        default="nod",
        description="nod renders what a study shows. nod-full renders all 32,400 views.",
    )
    seed: int = Field(
        default=0, ge=0, lt=2**32, description="The same seed gives the same objects."
    )
    recolour: bool = Field(
        default=False,
        title="Recolour every test view",
        description="Test objects recur in every round. This stops people knowing them by colour.",
    )
    height_px: int = Field(default=480, ge=60, le=2160, title="Height (pixels)")
    width_px: int = Field(default=640, ge=60, le=3840, title="Width (pixels)")

    @model_validator(mode="after")
    def _fits_the_objects(self) -> Self:
        if self.width_px < self.height_px:
            raise ValueError("The width must be at least the height, or objects would be cropped.")
        return self

    @model_validator(mode="after")
    def _fits_the_structure(self) -> Self:
        if self.is_to_order and self.preset == "nod-full":
            raise ValueError(
                "The preset nod-full needs the structure nod. In any other, many of its views "
                "would hide a part that decides."
            )
        if self.is_to_order and self.recolour:
            raise ValueError(
                "Recolouring needs the structure nod. In any other, all objects have the same "
                "colours, so nobody can know one by them."
            )
        return self

    @model_serializer(mode="wrap")
    def _without_fixed_options(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A protocol's fingerprint covers the recipe, so that of nod must stay as it is."""
        fixed = () if self.is_to_order else Categories.model_fields
        return {name: value for name, value in serialize(self).items() if name not in fixed}


@dataclass(frozen=True)
class View:
    viewpoint: Viewpoint
    # Spare views complete the grid of nod-full; no study shows them.
    role: Role
    colours: list[Colour]


@dataclass(frozen=True, eq=False)
class Instance:
    name: str
    class_name: str
    kind: Role
    parts: list[Mesh]
    body_hue: float
    # A lab's own mesh has no parts that we know to be appendages.
    has_appendages: bool = True
    # An object that is made to order comes with its views.
    views: list[View] | None = None

    def view_name(self, view: View) -> str:
        return f"{self.name}_az{view.viewpoint.azimuth_deg:03}_el{view.viewpoint.elevation_deg:03}"


def instances(seed: int) -> list[Instance]:
    """Return the 25 Fribbles and the solids, all at one scale, inside the unit sphere."""
    rng = np.random.default_rng(seed)
    found, families, first_hue = _unscaled_solids(), draw_families(rng), rng.random()
    for family in families:
        # Independent draws would tie a colour to some family by chance, for every participant. So
        # each family shuffles the same three training hues and the same two test hues.
        hues = first_hue + np.array([*rng.permutation([0, 0.4, 0.8]), *rng.permutation([0.2, 0.6])])
        found += [
            Instance(
                family.instance_name(choice),
                family.name,
                "training" if choice in family.training else "test",
                family.parts(choice),
                hue,
            )
            for choice, hue in zip(family.training + family.test, hues, strict=True)
        ]
    return scaled_to_fit(found)


def solids() -> list[Instance]:
    return scaled_to_fit(_unscaled_solids())


def _unscaled_solids() -> list[Instance]:
    return [Instance(name, name, "solid", [mesh], 0) for name, mesh in shapes.solids().items()]


def scaled_to_fit(found: list[Instance]) -> list[Instance]:
    radius = max(np.linalg.norm(p.vertices, axis=1).max() for each in found for p in each.parts)
    return [replace(each, parts=[p.scaled(1 / radius) for p in each.parts]) for each in found]


def image_count(recipe: Recipe) -> int:
    """Count the images of the structure nod, without the time that it takes to draw its objects."""
    family = SHAPES_PER_SITE * len(GRID_DEG) + TEST_INSTANCES * TEST_VIEWS_PER_INSTANCE
    if recipe.preset == "nod-full":
        family = recipe.instances * len(GRID_DEG) ** 2
    return recipe.families * family + SOLID_IMAGE_COUNT


def view_count(instance: Instance, recipe: Recipe) -> int:
    if instance.views:
        return len(instance.views)
    if instance.kind == "solid":
        return len(SOLID_VIEWPOINTS)
    if recipe.preset == "nod-full":
        return len(GRID_DEG) ** 2
    return len(GRID_DEG) if instance.kind == "training" else TEST_VIEWS_PER_INSTANCE


def views(instance: Instance, recipe: Recipe) -> list[View]:
    """Each view of `nod` is also in `nod-full`, and looks the same there."""
    if instance.views:
        return instance.views
    rng = np.random.default_rng([recipe.seed, zlib.crc32(instance.name.encode())])
    colours = _draw_colours(instance, instance.body_hue, rng)
    roles = _viewpoints(instance, rng)
    if recipe.preset == "nod":
        shown = (each for each in roles if each[1] != "spare")
        roles = itertools.islice(shown, view_count(instance, recipe))
    recolour = instance.kind == "solid" or (recipe.recolour and instance.kind == "test")
    return [
        View(viewpoint, role, _draw_colours(instance, rng.random(), rng) if recolour else colours)
        for viewpoint, role in roles
    ]


def _viewpoints(instance: Instance, rng: np.random.Generator) -> Iterator[tuple[Viewpoint, Role]]:
    grid = [Viewpoint(azimuth, elevation) for elevation in GRID_DEG for azimuth in GRID_DEG]
    if instance.kind == "solid":
        yield from ((viewpoint, "solid") for viewpoint in SOLID_VIEWPOINTS)
    elif instance.kind == "training":
        for viewpoint in grid:
            on_turntable = viewpoint.elevation_deg == TURNTABLE_ELEVATION_DEG
            yield viewpoint, "training" if on_turntable else "spare"
    elif not instance.has_appendages:
        yield from ((grid[index], "test") for index in rng.permutation(len(grid)))
    else:
        visibility = Visibility(instance.parts)
        for index in rng.permutation(len(grid)):
            usable = visibility.appendages_shown(grid[index]) >= MIN_APPENDAGES_SHOWN
            yield grid[index], "test" if usable else "spare"


def _draw_colours(instance: Instance, body_hue: float, rng: np.random.Generator) -> list[Colour]:
    """Return linear RGB, with hues spread so that each part stands out from the body."""
    count = len(instance.parts)
    steps = np.array([0, *rng.permutation(range(1, count))]) + rng.uniform(-0.15, 0.15, count)
    hues = (body_hue + steps / count) % 1
    return [colorsys.hsv_to_rgb(h, rng.uniform(0.72, 0.92), rng.uniform(0.7, 0.95)) for h in hues]
