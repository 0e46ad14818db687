import functools
import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stimuli.fribbles import camera, catalogue, shapes
from stimuli.fribbles.catalogue import Recipe
from stimuli.fribbles.families import draw_families

SEEDS = [0, 1, 2, 77_777, 2**32 - 1]
# Drawing a seed's objects is the slow part, so the tests share them.
instances_of = functools.cache(catalogue.instances)


@functools.cache
def families_of(seed):
    return draw_families(np.random.default_rng(seed))


def is_inside(points, mesh):
    """A point is inside if the surface's solid angle around it is a whole sphere."""

    def dot(first, second):
        return np.einsum("xpt,xpt->pt", first, second)

    corners = np.ascontiguousarray(mesh.vertices[mesh.triangles].T, np.float32)
    origins = np.ascontiguousarray(points.T, np.float32)
    a, b, c = (corners[:, k, None] - origins[:, :, None] for k in range(3))
    la, lb, lc = (np.sqrt(dot(v, v)) for v in (a, b, c))
    spread = la * lb * lc + dot(a, b) * lc + dot(b, c) * la + dot(c, a) * lb
    return np.arctan2(dot(a, np.cross(b, c, axis=0)), spread).sum(1) > np.pi


@pytest.mark.parametrize("seed", SEEDS)
def test_training_shows_every_shape_and_tests_are_new_combinations(seed):
    families = families_of(seed)
    assert [family.name for family in families] == ["fa1", "fa2", "fb1", "fb3", "fc1"]
    assert families[0].body is families[1].body is not families[2].body
    for family in families:
        assert all(sorted(site) == [0, 1, 2] for site in zip(*family.training, strict=True))
        assert len(set(family.training + family.test)) == 5


@pytest.mark.parametrize("seed", SEEDS[-3:])
def test_appendages_are_rooted_in_the_body_stand_out_of_it_and_never_touch(seed):
    rng = np.random.default_rng(seed)
    for family in families_of(seed):
        outside = []
        for part in family.parts(family.test[0])[1:]:
            points = part.sample(60, rng)[0]
            buried = is_inside(points, family.body)
            assert 0 < buried.mean() < 0.6
            outside.append(points[~buried])
        for one, other in itertools.combinations(outside, 2):
            assert np.linalg.norm(one[:, None] - other, axis=2).min() > 0.05


@pytest.mark.parametrize("make_shapes", [shapes.bodies, shapes.solids, shapes.tips])
def test_every_shape_is_a_closed_surface(make_shapes):
    for name, mesh in make_shapes().items():
        edges = Counter(
            (a, b) for t in mesh.triangles.tolist() for a, b in zip(t, t[1:] + t[:1], strict=True)
        )
        assert all(edges[b, a] == count for (a, b), count in edges.items()), name


@given(st.sampled_from(SEEDS), st.integers(0, 359), st.integers(0, 359))
def test_no_view_is_cropped(seed, azimuth_deg, elevation_deg):
    turn = camera.Viewpoint(azimuth_deg, elevation_deg).rotation()
    vertices = np.concatenate([p.vertices for i in instances_of(seed) for p in i.parts])
    assert np.abs(camera.project(vertices @ turn.T)).max() < 0.97


def test_a_seed_fixes_the_objects():
    def vertices(instances):
        return instances[-1].parts[1].vertices.tolist()

    assert (
        vertices(catalogue.instances(1)) == vertices(instances_of(1)) != vertices(instances_of(2))
    )


def test_nod_is_part_of_the_full_grid():
    instances, full = instances_of(0), Recipe(preset="nod-full")
    assert sum(catalogue.view_count(i, full) for i in instances if i.kind != "solid") == 32_400
    for instance in instances[-3:-1]:
        some, every = catalogue.views(instance, Recipe()), catalogue.views(instance, full)
        assert len({view.viewpoint for view in every}) == 36 * 36
        assert len(some) == catalogue.view_count(instance, Recipe())
        assert all(view in every for view in some)


@pytest.mark.parametrize(("recolour", "test_colourings"), [(False, 1), (True, 48)])
def test_recolouring_changes_test_views_and_never_a_turntable(recolour, test_colourings):
    training, test = instances_of(0)[-3:-1]

    def colourings(instance):
        return len({tuple(v.colours) for v in catalogue.views(instance, Recipe(recolour=recolour))})

    assert (colourings(training), colourings(test)) == (1, test_colourings)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_body_s_hue_says_nothing_of_its_family(seed):
    hues = {}
    for each in instances_of(seed)[4:]:
        hues.setdefault(each.class_name, set()).add((each.kind, each.body_hue))
    assert len(hues["fa1"]) == 5
    assert all(family == hues["fa1"] for family in hues.values())
