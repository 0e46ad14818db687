"""The teachers' own learner weighs linear rules, and trusts a rule less when an example refutes it.

She has a space of rules for each class against the rest, or one space if there are two classes. She
draws a rule from each space until exactly one claims the image, and gives that class.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit

from experiments.teachers.hypotheses import DRAWN_HYPOTHESES
from experiments.teachers.pools import fit_linear_rule

from .sequences import Grid, Sequences

ALPHAS = 0.5 * 3.0 ** np.arange(-4, 3)
# Nobody's own rules are known, so predictions are averaged over this many draws of them.
DRAWS = 4
# A batch of people's weights then fits in the processor's cache.
WEIGHTS_PER_BATCH = 60_000
# These floors keep single precision clear of its slow, very small numbers.
MIN_FACTOR, MIN_WEIGHT, MIN_ODDS = 1e-12, 1e-20, 1e-6
Singles = NDArray[np.float32]


def is_applicable(sequences: Sequences) -> bool:
    """The target rules need every class in the pool, and each image to have one class."""
    taught = sequences.is_example
    has_one_class = sequences.pool_classes[sequences.image[taught]] == sequences.true_class[taught]
    in_pool = np.isin(np.arange(sequences.class_count), sequences.pool_classes)
    return bool(has_one_class.all() and in_pool.all())


def predict(sequences: Sequences, rng: Generator) -> Grid:
    spaces = np.arange(1 if sequences.class_count == 2 else sequences.class_count)
    points = np.column_stack([sequences.space.points, np.ones(len(sequences.space.points))])
    signs = np.where(sequences.pool_classes[:, None] == spaces, 1.0, -1.0)
    in_pool = sequences.pool_classes >= 0
    targets = [fit_linear_rule(points[in_pool], each) for each in signs[in_pool].T]
    shown, images = np.unique(sequences.image, return_inverse=True)
    found = np.zeros((len(ALPHAS), len(images)), np.float32)
    for _ in range(DRAWS):
        rules = rng.standard_normal((len(spaces), DRAWN_HYPOTHESES + 1, points.shape[1]))
        rules[:, -1] = targets
        scores = np.tensordot(points[shown], rules, (1, 2)).astype(np.float32)
        claims, margins = (
            (scores > 0).astype(np.float32),
            scores * signs[shown, :, None].astype("f4"),
        )
        for number, alpha in enumerate(ALPHAS):
            factors = np.where(margins > 0, 1, expit(float(alpha) * margins).clip(min=MIN_FACTOR))
            found[number] += _answer_probabilities(sequences, images, claims, factors) / DRAWS
    return Grid({"alpha": ALPHAS}, found[:, sequences.is_scored])


def _answer_probabilities(
    sequences: Sequences, images: NDArray[np.intp], claims: Singles, factors: Singles
) -> Singles:
    """`claims` and `factors` are (images, spaces, rules). Many people take each step together."""
    claimed = np.empty((len(images), claims.shape[1]), np.float32)
    # The added last row is for a trial that teaches nothing.
    factors = np.concatenate([factors, np.ones_like(factors[:1])])
    lessons = np.where(sequences.is_example, images, -1)
    lengths = np.diff(sequences.starts)
    longest_first = np.argsort(-lengths, kind="stable")
    batch_size = max(WEIGHTS_PER_BATCH // claims[0].size, 1)
    for first in range(0, len(lengths), batch_size):
        batch = longest_first[first : first + batch_size]
        weights = np.full((len(batch), *claims.shape[1:]), 1 / claims.shape[2], np.float32)
        for step in range(lengths[batch[0]]):
            trials = sequences.starts[batch[lengths[batch] > step]] + step
            weights = weights[: len(trials)]
            claimed[trials] = np.einsum("psr,psr->ps", weights, claims[images[trials]])
            if sequences.is_example[trials].any():
                weights *= factors[lessons[trials]]
                weights *= 1 / np.einsum("psr->ps", weights)[:, :, None]
                np.maximum(weights, MIN_WEIGHT, out=weights)
    claimed = claimed.clip(MIN_ODDS, 1 - MIN_ODDS)
    odds = np.hstack([claimed, 1 - claimed]) if claims.shape[1] == 1 else claimed / (1 - claimed)
    return np.asarray(odds[np.arange(len(odds)), sequences.response] / odds.sum(axis=1))
