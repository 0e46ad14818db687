"""Lists the instances of a set that is made to order.

All of them have the same colours, scale and viewpoints, so none of those can tell the class,
however a study divides the instances. Every view shows every appendage.
"""

import functools

from . import blueprints, catalogue, kit
from .blueprints import BODY_COLOUR, SITE_COLOURS, Shape
from .camera import Viewpoint
from .catalogue import Instance, Recipe, Role, View
from .meshes import Mesh

# From this high up, the body never hides an appendage.
ELEVATION_DEG = 65
TURNTABLE = [Viewpoint(azimuth, ELEVATION_DEG) for azimuth in range(0, 360, 15)]
# From here the first three sites are on the left, at the top and on the right.
SHEPARD_VIEWPOINT = Viewpoint(0, ELEVATION_DEG)
SITE_AZIMUTHS_DEG = (180, 90, 0, 270)
# Three instances show every shape, and a curriculum study can show six.
MIN_TRAINING_INSTANCES, MAX_TRAINING_INSTANCES = 3, 6


def instances(recipe: Recipe) -> list[Instance]:
    blueprint = blueprints.draw(recipe, recipe.seed)
    colours = [BODY_COLOUR, *(SITE_COLOURS[name] for name in blueprint.site_colours)]
    bodies, stems, tips = kit.bodies(), kit.stems(), kit.tips()

    @functools.cache
    def appendage(body: str, site: int, shape: Shape) -> Mesh:
        stem, tip = stems[shape.stem], tips[shape.tip]
        return kit.appendage(stem, tip, bodies[body], SITE_AZIMUTHS_DEG[site])

    found = []
    for family in blueprint.families:
        for number, choice in enumerate(family.instances, start=1):
            shapes = [site[shape] for site, shape in zip(family.sites, choice, strict=True)]
            parts = [appendage(family.body, site, shape) for site, shape in enumerate(shapes)]
            role: Role = "training" if number <= training_count(recipe) else "test"
            # Names are like B03_2131, but a Shepard object's class differs between people.
            prefix = "shj" if recipe.shepard_type else f"{family.name}{number:02}"
            name = f"{prefix}_{''.join(str(shape + 1) for shape in choice)}"
            views = [View(viewpoint, role, colours) for viewpoint in viewpoints(recipe)]
            found.append(
                Instance(name, family.name, role, [bodies[family.body], *parts], 0, views=views)
            )
    # Only curriculum studies use the solids, and a Shepard set has nothing for them to test.
    solids = [] if recipe.shepard_type else catalogue.solids()
    return solids + catalogue.scaled_to_fit(found)


def image_count(recipe: Recipe) -> int:
    solids = 0 if recipe.shepard_type else catalogue.SOLID_IMAGE_COUNT
    return recipe.families * recipe.instances * len(viewpoints(recipe)) + solids


def viewpoints(recipe: Recipe) -> list[Viewpoint]:
    return [SHEPARD_VIEWPOINT] if recipe.shepard_type else TURNTABLE


def training_count(recipe: Recipe) -> int:
    """Return how many of a family's instances are for training. The others are for tests."""
    if recipe.shepard_type:
        return recipe.instances
    return min(max(recipe.instances // 2, MIN_TRAINING_INSTANCES), MAX_TRAINING_INSTANCES)
