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
            yield _project(assumed, people, conditions, effects, count, rng)


def notes(assumed: Assumptions) -> Iterator[str]:
    yield (
        "Power is the chance that the results page finds the best condition to differ from a "
        "given other one, after correcting for every pair."
    )
    if assumed.options.teaching_sets == 1:
        yield "With one set to a teacher, the test counts the luck of the sets as an effect."


def _project(
    assumed: Assumptions, people: int, conditions: int, effects: Floats, count: int, rng: Generator
) -> Projection:
    """The power is for the best condition against one other, as the results page tests it."""
    sizes = group_sizes(people, conditions)
    set_count = min(assumed.options.teaching_sets, sizes.min())
    per_set = np.array([group_sizes(size, set_count) for size in sizes])
    sds = np.sqrt(assumed.set_sd**2 + assumed.person_sd**2 / per_set)
    # Both arrays have the shape (simulations, conditions, sets).
    noise, repeated = rng.normal(size=(2, count, *sds.shape)) * sds
    leads = effects[:, None, None] * (np.arange(conditions) == 0)
    means = leads + noise.mean(axis=2)

    a, b = np.triu_indices(conditions, 1)
    if set_count > 1:
        dof = set_count - 1
        variances = (noise[:, a] - noise[:, b]).var(axis=2, ddof=1) / set_count
    else:
        dof = sizes[a] + sizes[b] - 2
        squares = assumed.person_sd**2 * rng.chisquare(sizes - 1, (count, conditions))
        own = squares / (sizes - 1) / sizes
        variances = own[:, a] + own[:, b]
    p_values = 2 * stats.t.sf(np.abs(means[..., a] - means[..., b]) / np.sqrt(variances), dof)
    power = (holm_along_rows(p_values)[..., 0] <= SIGNIFICANCE).mean(axis=1)
    reliability = replication_correlation(means, leads + repeated.mean(axis=2))
    return Projection(f"{conditions} conditions", people, conditions, power, reliability)
