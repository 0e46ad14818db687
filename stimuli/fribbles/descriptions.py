"""Tells the researcher, in words, what a set that is made to order is like."""

from dataclasses import dataclass

from . import blueprints
from .blueprints import Blueprint, Shape
from .catalogue import Recipe

LIKENESSES = {
    "own-bodies": "Each family has a body of its own.",
    "paired-bodies": "The families share bodies in pairs.",
    "one-body": "The families share one body, and differ in stems and tips.",
    "same-stems": "The families share one body and its stems, and differ only in tips.",
}
# The numbers stand for the colours of the three parts.
SHEPARD_RULES = {
    1: "type I. The {0} part decides alone.",
    2: "type II. The {0} and {1} parts decide together, by exclusive or.",
    3: "type III. The {0} part decides, with two exceptions, and so does the {1} part.",
    4: "type IV. The majority of the three parts decides.",
    5: "type V. The {0} part decides, with two exceptions that need all three parts.",
    6: "type VI. All three parts decide together: a change in any one changes the family.",
}


@dataclass(frozen=True)
class Description:
    summary: str
    # The table lists the shapes, in the order of the digits in the instances' names.
    header: list[str]
    rows: list[list[str]]


def describe(recipe: Recipe) -> Description:
    blueprint = blueprints.draw(recipe, recipe.seed)
    summary = (
        f"There are {recipe.families} families of {recipe.instances} instances. "
        f"{_rule(recipe, blueprint)} {LIKENESSES[recipe.likeness]}"
    )
    # Under any other structure, all the families draw on the same shapes.
    is_each_own = recipe.structure == "families"
    rows = [
        [
            family.name if is_each_own else "All",
            family.body,
            *(
                "\n".join(f"{digit}: {_in_words(shape)}" for digit, shape in enumerate(site, 1))
                for site in family.sites
            ),
        ]
        for family in blueprint.families[: None if is_each_own else 1]
    ]
    colours = [f"{colour.capitalize()} part" for colour in blueprint.site_colours]
    return Description(summary, ["Family", "Body", *colours], rows)


def _rule(recipe: Recipe, blueprint: Blueprint) -> str:
    if recipe.shepard_type:
        rule = SHEPARD_RULES[recipe.shepard_type].format(*blueprint.site_colours)
        return (
            f"They follow Shepard, Hovland and Jenkins's {rule} That is one assignment of roles "
            "to parts: a teaching study draws another for each person."
        )
    if (site := blueprint.deciding_site) is not None:
        shapes = ", ".join(
            f"{family.name} has the {_in_words(family.sites[site][own])}"
            for own, family in enumerate(blueprint.families)
        )
        return (
            f"The {blueprint.site_colours[site]} appendage decides: {shapes}. The other three "
            "vary in the same way in every family."
        )
    if recipe.structure == "resemblance":
        return (
            "They have a family resemblance: each instance has its family's shape at three of its "
            "four sites, and no site decides alone. Shape 1 is A's, shape 2 is B's, and so on."
        )
    return "Each family has three shapes of its own at each site, so any appendage decides."


def _in_words(shape: Shape) -> str:
    return f"{shape.tip} on a {shape.stem}"
