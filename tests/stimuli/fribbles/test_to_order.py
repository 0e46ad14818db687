import hashlib
import itertools

import numpy as np
import pydantic
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from stimuli.fribbles import blueprints, camera, catalogue, descriptions, kit, to_order
from stimuli.fribbles.catalogue import Recipe

LIKENESSES = ["own-bodies", "paired-bodies", "one-body", "same-stems"]


@st.composite
def recipes(draw):
    structure = draw(st.sampled_from(["families", "one-appendage", "resemblance"]))
    try:
        return Recipe(
            structure=structure,
            families=draw(st.integers(2, 10 if structure == "families" else 6)),
            instances=draw(st.sampled_from([4, 5, 8, 12, 24])),
            likeness=draw(st.sampled_from(LIKENESSES[0 if structure == "families" else 2 :])),
            seed=draw(st.integers(0, 2**32 - 1)),
        )
    except pydantic.ValidationError:
        reject()


def objects_of(**options):
    return [each for each in to_order.instances(Recipe(**options)) if each.kind != "solid"]


def test_the_default_recipe_is_stored_as_ever():
    stored = {"preset": "nod", "seed": 3, "recolour": False, "height_px": 480, "width_px": 640}
    assert Recipe(**stored).model_dump() == Recipe(seed=3).model_dump() == stored
    assert not Recipe(**stored).is_to_order


def test_nod_keeps_its_names_views_and_colours():
    drawn = [
        (each.view_name(view), view.role, np.round(view.colours, 6).tolist())
        for each in catalogue.instances(0)[::7]
        for view in catalogue.views(each, Recipe())
    ]
    assert hashlib.sha256(repr(drawn).encode()).hexdigest()[:12] == "529e4a14a1df"


def test_a_seed_keeps_its_meaning():
    """A set's page describes it from its recipe, so a change here would misdescribe stored sets."""
    names = ["families", "one-appendage", "resemblance", "shepard-3"]
    drawn = [blueprints.draw(Recipe(structure=name), seed) for name in names for seed in (0, 1)]
    assert hashlib.sha256(repr(drawn).encode()).hexdigest()[:12] == "693318888225"


@given(recipes())
def test_every_recipe_gives_different_objects_whose_shapes_can_be_told_apart(recipe):
    assert Recipe(**recipe.model_dump()) == recipe
    families = blueprints.draw(recipe, recipe.seed).families
    looks = {
        tuple(site[shape] for site, shape in zip(family.sites, choice, strict=True))
        for family in families
        for choice in family.instances
    }
    assert len(looks) == recipe.families * recipe.instances
    for site in range(4):
        shapes = [shape for family in families for shape in family.sites[site]]
        if recipe.structure == "families":
            assert len(set(shapes)) == len(shapes)
        else:
            assert len({shape.tip for shape in shapes}) == len(families[0].sites[site])
            assert len({family.body for family in families}) == 1


@pytest.mark.parametrize("seed", range(3))
def test_more_alike_families_share_more(seed):
    def counts(likeness):
        families = blueprints.draw(Recipe(likeness=likeness), seed).families
        return len({f.body for f in families}), len({f.sites[0][0].stem for f in families})

    assert list(map(counts, LIKENESSES)) == [(4, 4), (2, 4), (1, 4), (1, 1)]


@pytest.mark.parametrize("structure", ["families", "one-appendage", "resemblance", "shepard-5"])
def test_only_the_shapes_differ_between_instances(structure):
    recipe = Recipe(structure=structure, seed=4)
    everything = to_order.instances(recipe)
    assert sum(len(catalogue.views(e, recipe)) for e in everything) == to_order.image_count(recipe)
    objects = [each for each in everything if each.kind != "solid"]
    assert len({repr([(v.viewpoint, v.colours) for v in each.views]) for each in objects}) == 1
    by_class = itertools.groupby(objects, lambda each: each.class_name)
    assert len({tuple(each.kind for each in members) for _, members in by_class}) == 1
    reaches = [np.linalg.norm(p.vertices, axis=1).max() for e in objects for p in e.parts[1:]]
    assert 0.93 < min(reaches) <= max(reaches) < 1.0001


def test_every_view_shows_every_tip_on_every_body():
    """The bodies are paired with all the tips, and it is the tips alone that must show."""
    tips, stem = itertools.cycle(kit.tips().values()), kit.stems()["rod"]
    for body in kit.bodies().values():
        parts = []
        for azimuth_deg in to_order.SITE_AZIMUTHS_DEG:
            whole = kit.appendage(stem, next(tips), body, azimuth_deg)
            parts.append(type(whole)(whole.vertices, whole.triangles[len(stem.triangles) :]))
        visibility = camera.Visibility([each.scaled(1 / kit.REACH) for each in [body, *parts]])
        assert {visibility.appendages_shown(each) for each in to_order.TURNTABLE} == {4}


@pytest.mark.parametrize("seed", range(4))
def test_the_description_names_the_appendage_that_decides(seed):
    recipe = Recipe(structure="one-appendage", seed=seed)
    first, second = objects_of(structure="one-appendage", seed=seed)[:: recipe.instances]
    [colour] = [
        colour
        for one, other, colour in zip(
            first.parts, second.parts, first.views[0].colours, strict=True
        )
        if not np.array_equal(one.vertices, other.vertices)
    ]
    [name] = [name for name, each in blueprints.SITE_COLOURS.items() if each == colour]
    assert f"The {name} appendage decides" in descriptions.describe(recipe).summary


@pytest.mark.parametrize("preset", ["nod", "nod-full"])
def test_the_count_of_nod_is_that_of_its_views(preset):
    recipe = Recipe(preset=preset)
    counts = (catalogue.view_count(each, recipe) for each in catalogue.instances(0))
    assert catalogue.image_count(recipe) == sum(counts)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"structure": "nod", "families": 3}, "nod is fixed"),
        ({"families": 11}, "less than or equal to 10"),
        ({"instances": 0}, "greater than or equal to 4"),
        ({"families": 7, "likeness": "own-bodies"}, "6 bodies"),
        ({"families": 5, "likeness": "same-stems"}, "At most 4 families"),
        ({"structure": "one-appendage", "families": 7}, "at most 6 families"),
        ({"structure": "one-appendage", "likeness": "own-bodies"}, "would give the family away"),
        ({"structure": "resemblance", "instances": 6}, "multiple of 4"),
        ({"structure": "resemblance", "instances": 16}, "at most 12 instances"),
        ({"structure": "shepard-2", "instances": 8}, "2 families of 4"),
        ({"structure": "shepard-7"}, "Input should be"),
        ({"structure": "shepard-2", "recolour": True}, "same colours"),
        ({"families": 3, "preset": "nod-full"}, "would hide a part"),
    ],
)
def test_what_cannot_be_made_is_refused_with_the_cause(options, cause):
    with pytest.raises(pydantic.ValidationError, match=cause):
        Recipe(**options)
