"""This module simulates teaching studies in which one condition is better than the rest."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy import stats

from analysis.stats.contrasts import holm_along_rows
from analysis.stats.effectiveness import Floats
from analysis.stats.permutations import SIGNIFICANCE

from .assumptions import Assumptions
from .projections import Projection, group_sizes, replication_correlation


def simulate(
    assumed: Assumptions, effects: Floats, count: int, rng: Generator
) -> Iterator[Projection]:
    for people in assumed.participants:
        for conditions in dict.fromkeys([assumed.conditions, 2]):
            if assumed.has_unpaired_comparison:
                yield _project(assumed, people, conditions, effects, count, rng)
            if assumed.yoked_controls:
                yield _project_yoked(assumed, people, conditions, effects, count, rng)


def notes(assumed: Assumptions) -> Iterator[str]:
    if assumed.has_unpaired_comparison:
        yield (
            "Power is the chance that the results page finds the best condition to differ from a "
            "given other one, after correcting for every pair."
        )
    if assumed.yoked_controls:
        yield (
            "Power for yoked pairs is the chance that the results page finds an adaptive teacher "
            "to differ from its yoked control. Each donor is taken to be used once. A donor who is "
            "excluded later costs a pair."
        )
    if assumed.teaching_sets == 1:
        yield "With one set to a teacher, the test counts the luck of the sets as an effect."


def _project(
    assumed: Assumptions, people: int, conditions: int, effects: Floats, count: int, rng: Generator
) -> Projection:
    """The power is for the best condition against one other, as the results page tests it."""
    sizes = group_sizes(people, conditions)
    set_count = min(assumed.teaching_sets, sizes.min())
    # Where nobody shares a set, the differences between sets are differences between people.
    person_sd, set_sd = (assumed.person_sd, assumed.set_sd) if set_count else (assumed.total_sd, 0)
    per_set = np.array([group_sizes(size, set_count or 1) for size in sizes])
    sds = np.sqrt(set_sd**2 + person_sd**2 / per_set)
    # Both arrays have the shape (simulations, conditions, sets).
    noise, repeated = rng.normal(size=(2, count, *sds.shape)) * sds
    leads = effects[:, None, None] * (np.arange(conditions) == 0)
    means = leads + noise.mean(axis=2)

    a, b = np.triu_indices(conditions, 1)
    if conditions > 2:
        # The last conditions are the first ones' yoked controls, and those pairs are tested apart.
        is_unpaired = (a + b != conditions - 1) | (a >= assumed.yoked_controls)
        a, b = a[is_unpaired], b[is_unpaired]
    if set_count > 1:
        dof = set_count - 1
        variances = (noise[:, a] - noise[:, b]).var(axis=2, ddof=1) / set_count
    else:
        dof = sizes[a] + sizes[b] - 2
        squares = person_sd**2 * rng.chisquare(sizes - 1, (count, conditions))
        own = squares / (sizes - 1) / sizes
        variances = own[:, a] + own[:, b]
    p_values = 2 * stats.t.sf(np.abs(means[..., a] - means[..., b]) / np.sqrt(variances), dof)
    power = (holm_along_rows(p_values)[..., 0] <= SIGNIFICANCE).mean(axis=1)
    reliability = replication_correlation(means, leads + repeated.mean(axis=2))
    return Projection(f"{conditions} conditions", people, conditions, power, reliability)


def _project_yoked(
    assumed: Assumptions, people: int, conditions: int, effects: Floats, count: int, rng: Generator
) -> Projection:
    """The power is for the paired t test of one teacher, corrected for the other yoked ones."""
    pairs, tests = people // conditions, min(assumed.yoked_controls, conditions // 2)
    error = assumed.total_sd * (2 * (1 - assumed.pair_correlation) / pairs) ** 0.5
    noise, repeated = rng.normal(0, error, (2, count, tests))
    leads = effects[:, None, None] * (np.arange(tests) == 0)
    errors = error * np.sqrt(rng.chisquare(pairs - 1, (count, tests)) / (pairs - 1))
    p_values = 2 * stats.t.sf(np.abs(leads + noise) / errors, pairs - 1)
    power = (holm_along_rows(p_values)[..., 0] <= SIGNIFICANCE).mean(axis=1)
    one, other = ((leads + each)[..., :1] * [1, 0] for each in (noise, repeated))
    design = f"{conditions} conditions, yoked pairs"
    reliability = replication_correlation(one, other)
    return Projection(design, people, conditions, power, reliability, is_yoked=True)
