"""Draws scenes as data. Each is a row of five places, of which two to five hold a solid."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

SHAPES = ("ball", "cone", "cube", "cylinder")
COLOURS = ("blue", "green", "red", "yellow")
# A solid lies within a circle of this radius. Any small one looks smaller than any large one.
RADII_PX = {"large": 14.5, "small": 8.0}
SIZES = tuple(RADII_PX)

PLACES, PLACE_WIDTH_PX, HEIGHT_PX = 5, 32, 40
WIDTH_PX = PLACES * PLACE_WIDTH_PX
# Solids keep this far from the edges of their place, so no two touch.
MARGIN_PX = 1
MIN_SOLIDS = 2
# Every fifth scene is kept for the test.
TEST_EVERY = 5
MIN_SCENES, MAX_SCENES = 500, 50_000


class Recipe(BaseModel):
    scenes: int = Field(
        default=5000,
        ge=MIN_SCENES,
        le=MAX_SCENES,
        description="A fifth of them are kept for the test.",
    )
    seed: int = Field(
        default=0, ge=0, lt=2**32, description="The same seed gives the same scenes and questions."
    )


class Solid(NamedTuple):
    scene: int
    shape: str
    colour: str
    size: str
    x_px: float
    y_px: float


@dataclass(frozen=True, eq=False)
class Scenes:
    """Each array has a row for each scene, and a column for each place from left to right."""

    # These three hold an empty string where a place is empty.
    shapes: NDArray[np.str_]
    colours: NDArray[np.str_]
    sizes: NDArray[np.str_]
    # A solid's centre is measured from the top left of its scene.
    x_px: NDArray[np.float64]
    y_px: NDArray[np.float64]
    turns_deg: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.shapes)

    def solids(self) -> Iterator[Solid]:
        filled = self.shapes != ""
        columns = self.shapes, self.colours, self.sizes, self.x_px.round(1), self.y_px.round(1)
        return map(
            Solid, filled.nonzero()[0].tolist(), *(each[filled].tolist() for each in columns)
        )


def is_test(numbers: NDArray[np.int64]) -> NDArray[np.bool_]:
    return np.asarray(numbers % TEST_EVERY == TEST_EVERY - 1)


def draw(recipe: Recipe) -> Scenes:
    """No scene has two solids that are wholly alike, and no two scenes are the same."""
    rng = np.random.default_rng(recipe.seed)
    solids = np.array([*itertools.product(SHAPES, COLOURS, SIZES), ("", "", "")])
    empty, rows = len(solids) - 1, dict[tuple[int, ...], None]()
    while len(rows) < recipe.scenes:
        row, count = np.full(PLACES, empty), rng.integers(MIN_SOLIDS, PLACES + 1)
        row[:count] = rng.choice(empty, count, replace=False)
        rows[tuple(rng.permutation(row).tolist())] = None
    shapes, colours, sizes = solids[np.array(list(rows))].transpose(2, 0, 1)
    reach_px = MARGIN_PX + np.where(sizes == "large", RADII_PX["large"], RADII_PX["small"])
    x_px = rng.uniform(reach_px, PLACE_WIDTH_PX - reach_px) + PLACE_WIDTH_PX * np.arange(PLACES)
    y_px = rng.uniform(reach_px, HEIGHT_PX - reach_px)
    # Seen square on, a cube would look like a cylinder.
    return Scenes(shapes, colours, sizes, x_px, y_px, rng.uniform(20, 70, sizes.shape))
