"""Says which shape each instance has at each site, under each structure of categories.

Each function returns a list of instances for each family. A curriculum study shows only the first
few of a list, so the structure also holds among the first three.
"""

import itertools

import numpy as np

from .families import SHAPES_PER_SITE, SITES, Choice

# A neutral shape belongs to no family.
MAX_NEUTRAL_SHAPES = 2
# These are the first category of each of Shepard, Hovland and Jenkins's types. The other four
# objects are the second.
SHEPARD_TYPES = {
    1: ("000", "001", "010", "011"),
    2: ("000", "001", "110", "111"),
    3: ("000", "001", "010", "101"),
    4: ("000", "001", "010", "100"),
    5: ("000", "001", "010", "111"),
    6: ("000", "011", "101", "110"),
}


def varied(site_count: int, count: int, rng: np.random.Generator) -> list[Choice]:
    """Draw different instances, in rounds of three that show every shape at every site."""
    grid = rng.permutation(list(itertools.product(range(SHAPES_PER_SITE), repeat=site_count)))
    chosen = grid[:0]
    while len(chosen) < count:
        differences = (grid[:, None] != chosen).sum(axis=2)
        most_unlike = grid[differences.min(axis=1, initial=site_count).argmax()]
        steps = np.arange(SHAPES_PER_SITE)[:, None]
        chosen = np.concatenate([chosen, (most_unlike + steps) % SHAPES_PER_SITE])
    return [tuple(choice) for choice in chosen[:count].tolist()]


def one_appendage(
    families: int, instances: int, site: int, rng: np.random.Generator
) -> list[list[Choice]]:
    """Every family has the same combinations at the other sites, so those say nothing."""
    others = varied(SITES - 1, instances, rng)
    return [[(*rest[:site], own, *rest[site:]) for rest in others] for own in range(families)]


def resemblance(families: int, instances: int) -> list[list[Choice]]:
    """The odd site has each other family's shape in turn, and after those a neutral one."""

    def instance(own: int, number: int) -> Choice:
        step = number // SITES + 1
        odd_shape = (own + step) % families if step < families else step
        # Families start at different sites, or the last site would decide among the first three.
        odd_site = (own + number) % SITES
        return tuple(odd_shape if site == odd_site else own for site in range(SITES))

    return [[instance(own, number) for number in range(instances)] for own in range(families)]


def shepard(type_number: int) -> list[list[Choice]]:
    first = [tuple(map(int, values)) for values in SHEPARD_TYPES[type_number]]
    return [first, [each for each in itertools.product((0, 1), repeat=3) if each not in first]]
