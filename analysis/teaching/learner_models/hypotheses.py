"""The teachers' own learner weighs linear rules, and trusts a rule less when an example refutes it.

She has a space of rules for each class against the rest, or one space if there are two classes. She
draws a rule from each space until exactly one claims the image, and gives that class.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit

from experiments.teachers import newton_svm
from experiments.teachers.hypotheses import DRAWN_HYPOTHESES
from experiments.teachers.pools import MAX_POOL_CELLS

from .sequences import Grid, Sequences

ALPHAS = 0.5 * 4.0 ** np.arange(-3, 3)
# Nobody's own rules are known, so predictions are averaged over this many draws of them.
DRAWS = 3
# The target rules are fitted to an even sample of a larger pool.
MAX_POOL = 5000
# A batch of people's weights then fits in the processor's cache.
WEIGHTS_PER_BATCH = 60_000
# Weights are rescaled after this many steps. Until then, the floors keep them from underflowing.
STEPS_PER_RESCALING = 4
MIN_FACTOR, MIN_WEIGHT, MIN_ODDS = 1e-5, 1e-15, 1e-6
Singles = NDArray[np.float32]


def is_applicable(sequences: Sequences) -> bool:
    """The target rules need every class in the pool, and each image to have one class."""
    taught = sequences.is_example
    has_one_class = sequences.pool_classes[sequences.image[taught]] == sequences.true_class[taught]
    in_pool = np.isin(np.arange(sequences.class_count), sequences.pool_classes)
    is_small = len(np.unique(sequences.image)) * sequences.class_count <= MAX_POOL_CELLS
    return bool(has_one_class.all() and in_pool.all() and is_small)


def predict(sequences: Sequences, rng: Generator) -> Grid:
    spaces = np.arange(1 if sequences.class_count == 2 else sequences.class_count)
    points = np.column_stack([sequences.space.points, np.ones(len(sequences.space.points))])
    signs = np.where(sequences.pool_classes[:, None] == spaces, 1.0, -1.0)
    pool = np.flatnonzero(sequences.pool_classes >= 0)
    pool = pool[np.argsort(sequences.pool_classes[pool])][:: -(-len(pool) // MAX_POOL)]
    targets = [newton_svm.fit(points[pool], each) for each in signs[pool].T]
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
            totals = np.einsum("psr->ps", weights)
            if step % STEPS_PER_RESCALING == 0:
                weights = np.maximum(weights * (1 / totals[:, :, None]), MIN_WEIGHT)
                totals[:] = 1
            claimed[trials] = np.einsum("psr,psr->ps", weights, claims[images[trials]]) / totals
            if sequences.is_example[trials].any():
                weights *= factors[lessons[trials]]
    claimed = claimed.clip(MIN_ODDS, 1 - MIN_ODDS)
    odds = np.hstack([claimed, 1 - claimed]) if claims.shape[1] == 1 else claimed / (1 - claimed)
    return np.asarray(odds[np.arange(len(odds)), sequences.response] / odds.sum(axis=1))
