"""This module measures how alike people and a machine are, and how alike people are.

A measure takes weights as (samples, people). The first sample is the people themselves, and the
others are bootstrap samples.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import sparse

from analysis.stats import bootstrap, permutations
from analysis.stats.contrasts import Estimate
from analysis.stats.effectiveness import Floats

from .tallies import Answers, ratio

RESAMPLES, SHUFFLES = 200, 1999
SPLITS, SPLITS_PER_RESAMPLE = 200, 8
# With fewer people than this, a bootstrap's intervals are far too narrow.
MIN_PEOPLE = 10
MIN_CELLS = 5


@dataclass(frozen=True)
class Likeness:
    # Its p is from shuffling the machine's values among the images, or among the kinds of error.
    machine: Estimate | None
    # People's agreement with each other sets this.
    ceiling: Estimate | None
    # This counts the images, or the kinds of error, that were compared.
    cells: int


def draw_weights(people_count: int, rng: Generator) -> Floats:
    drawn = rng.multinomial(people_count, np.full(people_count, 1 / people_count), RESAMPLES)
    return np.vstack([np.ones(people_count), drawn[: RESAMPLES * (people_count >= MIN_PEOPLE)]])


def error_consistency(answers: Answers, weights: Floats, rng: Generator) -> Likeness:
    """Give the mean of Cohen's κ on right and wrong, for person and machine and for two people.

    A pair's κ is (agreement − chance) / (1 − chance). The mean weights it by that denominator and
    by the images that the pair shares, so a pair that is always right has no weight. The sums over
    all pairs then follow from sums over people. Chance comes from all of each one's answers, since
    the few images that two people may share would pull their κ towards 0.
    """
    cell = np.unique(answers.person * len(answers.images) + answers.image, return_inverse=True)[1]
    # An image that someone answered several times counts once, with their share right.
    shares = 1 / np.bincount(cell)[cell]

    def accuracy(is_right: Floats) -> Floats:
        totals = np.bincount(answers.person, shares * is_right)
        return np.asarray((totals / np.bincount(answers.person, shares))[answers.person])

    def parts(is_right: Floats) -> list[sparse.csr_array]:
        own = accuracy(is_right)
        return [answers.by_image(shares * each) for each in (is_right - own, own, 1 - own)]

    surplus, right, wrong = parts(answers.is_right)
    its_surplus, its_right, its_wrong = parts(answers.at_true_class(answers.machine_choices))
    with_machine = ratio(
        weights @ (2 * surplus * its_surplus).sum(axis=1),
        weights @ (right * its_wrong + wrong * its_right).sum(axis=1),
    )

    def over_pairs(one: sparse.csr_array, other: sparse.csr_array) -> Floats:
        # Someone who was drawn twice must not be paired with themselves.
        with_self = weights**2 @ (one * other).sum(axis=1)
        return np.asarray(((weights @ one) * (weights @ other)).sum(axis=1) - with_self)

    between_people = ratio(over_pairs(surplus, surplus), over_pairs(right, wrong))
    its_means = its_surplus.sum(axis=0) / answers.images.people.to_numpy()
    p_value = _shuffled_p(surplus.sum(axis=0), its_means, rng)
    # A machine that is always right, or always wrong, has a κ of 0 with anyone.
    varies = np.abs(its_surplus.data).max() > 1e-9
    found = _estimate(with_machine, p_value) if varies else None
    return Likeness(found, _estimate(between_people), len(answers.images))


def of_rates(
    people: sparse.csr_array,
    machine: sparse.csr_array,
    totals: sparse.csr_array,
    weights: Floats,
    rng: Generator,
) -> Likeness:
    """Correlate people's rates with the machine's. Each argument holds sums as (people, cells).

    The ceiling is the square root of the split-half reliability of people's rates, after the
    Spearman–Brown correction. It is what a machine that knew their true rates would get.
    """
    people_count, cell_count = totals.shape
    if cell_count < MIN_CELLS:
        return Likeness(None, None, cell_count)

    def rates(sums: sparse.csr_array, chosen: Floats) -> Floats:
        return ratio(chosen @ sums, chosen @ totals)

    def split_half(chosen: Floats) -> Floats:
        halves = np.tile(np.arange(people_count) % 2, (len(chosen), 1))
        first = chosen * rng.permuted(halves, axis=1)
        # A half in which every rate is the same counts as a correlation of 0.
        return np.nan_to_num(_correlation(rates(people, first), rates(people, chosen - first)))

    theirs, its = rates(people, weights), rates(machine, weights)
    found = _estimate(_correlation(theirs, its), _shuffled_p(theirs[0], its[0], rng))
    if people_count < 2 or np.ptp(theirs[0]) < 1e-9:
        return Likeness(found, None, cell_count)
    halves = np.mean([split_half(weights) for _ in range(SPLITS_PER_RESAMPLE)], axis=0)
    halves[0] = split_half(np.ones((SPLITS, people_count))).mean()
    reliability = _estimate(halves)
    assert reliability
    ends = reliability.value, reliability.low, reliability.high
    value, low, high = (None if each is None else _ceiling(each) for each in ends)
    return Likeness(found, Estimate(value or 0.0, low, high), cell_count)


def _ceiling(split_half: float) -> float:
    return float((2 * split_half / (1 + split_half)) ** 0.5) if split_half > 0 else 0.0


def _correlation(one: Floats, other: Floats) -> Floats:
    """Give Pearson's r for each row, over the cells that both have."""
    is_shared = ~np.isnan(one + other)
    counts = is_shared.sum(axis=1, keepdims=True).clip(min=1)
    one, other = (
        np.where(is_shared, each - each.sum(axis=1, keepdims=True, where=is_shared) / counts, 0)
        for each in (one, other)
    )
    spreads = np.sqrt((one**2).sum(axis=1) * (other**2).sum(axis=1))
    return ratio((one * other).sum(axis=1), spreads)


def _shuffled_p(theirs: Floats, its: Floats, rng: Generator) -> float | None:
    shuffled = [theirs @ rng.permutation(its) for _ in range(SHUFFLES)]
    return permutations.p_value(np.array([theirs @ its, *shuffled]))


def _estimate(samples: Floats, p_value: float | None = None) -> Estimate | None:
    if np.isnan(value := float(samples[0])):
        return None
    ends = bootstrap.interval(value, samples[1:], (-1, 1)) if len(samples) > 1 else None
    low, high = ends or (None, None)
    return Estimate(value, low, high, p_value)
