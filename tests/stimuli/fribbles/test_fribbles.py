import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stimuli.fribbles import camera, catalogue, shapes
from stimuli.fribbles.catalogue import Recipe
from stimuli.fribbles.families import draw_families

seeds = st.integers(0, 2**32 - 1)
few = settings(max_examples=5)


def is_inside(points, mesh):
    """By the solid angle that the surface makes round each point."""
    a, b, c = (mesh.vertices[mesh.triangles][:, k] - points[:, None] for k in range(3))
    la, lb, lc = (np.linalg.norm(v, axis=2) for v in (a, b, c))
    spread = la * lb * lc + (a * b).sum(2) * lc + (b * c).sum(2) * la + (c * a).sum(2) * lb
    return np.arctan2((a * np.cross(b, c)).sum(2), spread).sum(1) > np.pi


@few
@given(seeds)
def test_training_shows_every_shape_and_tests_are_new_combinations(seed):
    families = draw_families(np.random.default_rng(seed))
    assert [family.name for family in families] == ["fa1", "fa2", "fb1", "fb3", "fc1"]
    assert families[0].body is families[1].body is not families[2].body
    for family in families:
        assert all(sorted(site) == [0, 1, 2] for site in zip(*family.training, strict=True))
        assert len(set(family.training + family.test)) == 5


@settings(max_examples=3)
@given(seeds)
def test_appendages_are_rooted_in_the_body_stand_out_of_it_and_never_touch(seed):
    rng = np.random.default_rng(seed)
    for family in draw_families(rng):
        outside = []
        for part in family.parts(family.test[0])[1:]:
            points = part.sample(60, rng)[0]
            buried = is_inside(points, family.body)
            assert 0 < buried.mean() < 0.6
            outside.append(points[~buried])
        for one, other in itertools.combinations(outside, 2):
            assert np.linalg.norm(one[:, None] - other, axis=2).min() > 0.05


@pytest.mark.parametrize("stock", [shapes.bodies, shapes.solids, shapes.tips])
def test_every_form_is_a_closed_surface(stock):
    for name, mesh in stock().items():
        edges = Counter(
            (a, b) for t in mesh.triangles.tolist() for a, b in zip(t, t[1:] + t[:1], strict=True)
        )
        assert all(edges[b, a] == count for (a, b), count in edges.items()), name


@few
@given(seeds, st.integers(0, 359), st.integers(0, 359))
def test_no_view_is_cropped(seed, azimuth_deg, elevation_deg):
    turn = camera.Viewpoint(azimuth_deg, elevation_deg).rotation()
    vertices = np.concatenate([p.vertices for i in catalogue.instances(seed) for p in i.parts])
    assert np.abs(camera.project(vertices @ turn.T)).max() < 0.97


def test_a_seed_fixes_the_objects():
    def vertices(seed):
        return catalogue.instances(seed)[-1].parts[1].vertices.tolist()

    assert vertices(1) == vertices(1) != vertices(2)


def test_nod_is_part_of_the_full_grid():
    instances, full = catalogue.instances(0), Recipe(preset="nod-full")
    assert sum(catalogue.view_count(i, full) for i in instances if i.kind != "solid") == 32_400
    for instance in instances[-3:-1]:
        some, every = catalogue.views(instance, Recipe()), catalogue.views(instance, full)
        assert len({view.viewpoint for view in every}) == 36 * 36
        assert len(some) == catalogue.view_count(instance, Recipe())
        assert all(view in every for view in some)


@pytest.mark.parametrize(("recolour", "test_colourings"), [(False, 1), (True, 48)])
def test_recolouring_changes_test_views_and_never_a_turntable(recolour, test_colourings):
    training, test = catalogue.instances(0)[-3:-1]

    def colourings(instance):
        return len({tuple(v.colours) for v in catalogue.views(instance, Recipe(recolour=recolour))})

    assert (colourings(training), colourings(test)) == (1, test_colourings)


@few
@given(seeds)
def test_the_body_s_hue_says_nothing_of_its_family(seed):
    hues = {}
    for each in catalogue.instances(seed)[4:]:
        hues.setdefault(each.class_name, set()).add((each.kind, each.body_hue))
    assert len(hues["fa1"]) == 5
    assert all(family == hues["fa1"] for family in hues.values())
