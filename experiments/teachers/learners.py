"""Models how examples change a learner's weights on her hypotheses. Weights are kept as logs.

A, B and C are the ALTA paper's terms for consistency, contrast and repeated looks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, softmax

from .hypotheses import Hypotheses
from .parameters import Parameters
from .pools import Floats, Indices

# `active` is the model in ALTA's released code, and `printed` the one in its paper.
Model = Literal["passive", "active", "printed"]
Mask = NDArray[np.bool_] | bool
TINY = np.finfo(float).tiny
# Weights are rescaled only once their sum is this small, since doing so at each look is slow.
MIN_TOTAL = 1e-6


@dataclass(frozen=True, eq=False)
class Learner:
    hypotheses: Hypotheses
    parameters: Parameters
    model: Model = "passive"

    def log_a(self, examples: Indices | None = None) -> Floats:
        """Return log A as (spaces, hypotheses, examples), by default for the whole pool."""
        pool = self.hypotheses.problem.pool
        scaled = self.hypotheses.margins(pool if examples is None else pool.only(examples))
        scaled *= self.parameters.alpha
        is_wrong = scaled <= 0
        # This form of log σ is several times faster than scipy's log_expit.
        log_a = np.minimum(scaled, 0)
        log_a -= np.log1p(np.exp(np.negative(np.abs(scaled, out=scaled), out=scaled), out=scaled))
        if self.model != "printed":
            log_a *= is_wrong
        return log_a

    def look_factors(self, examples: Indices | None = None) -> Floats:
        """Return what one look multiplies the weights by, as (examples, all hypotheses)."""
        log_a = self.log_a(examples)
        factors = np.ascontiguousarray(log_a.reshape(-1, log_a.shape[-1]).T)
        factors /= self.parameters.eta
        return np.asarray(np.exp(factors, out=factors))

    def log_b(self, squared_distances: Floats, is_same_label: Mask) -> Floats:
        beta = self.parameters.beta
        if not self.parameters.uses_b:
            return np.zeros_like(squared_distances)
        if self.model != "printed":
            return np.asarray(np.log(2) + log_expit(-beta * squared_distances))
        scaled = beta * np.sqrt(squared_distances)
        # 1 − 2σ(−z) is tanh(z/2), which keeps its digits when z is small.
        across = np.log(np.maximum(np.tanh(scaled / 2), TINY))
        return np.where(is_same_label, np.log(2) + log_expit(-scaled), across)

    def log_c(self, earlier_looks: Indices) -> Floats:
        gamma = self.parameters.gamma
        gain = np.exp(-gamma * earlier_looks) - np.exp(-gamma * (earlier_looks + 1))
        return np.asarray(np.log1p(-gain) * self.parameters.uses_c)

    def log_weights_after(self, sets: Sequence[Sequence[int]]) -> Floats:
        """Return (sets, spaces, hypotheses) log weights. Each set starts from the prior."""
        sizes = np.array([len(each) for each in sets])
        is_shown = np.arange(sizes.max()) < sizes[:, None]
        padded = np.zeros(is_shown.shape, np.int64)
        padded[is_shown] = np.concatenate(sets)
        distinct, indices = np.unique(padded, return_inverse=True)
        indices = indices.reshape(padded.shape)
        if self.model == "passive":
            shares = is_shown.astype(float)
        else:
            looks = LookSimulation(self, padded, self.look_factors(distinct)[indices])
            for look in range(sizes.max() * self.parameters.eta):
                looks.look(looks.best(is_shown), look < sizes * self.parameters.eta)
            shares = looks.counts / self.parameters.eta
        log_a = self.log_a(distinct).transpose(2, 0, 1)[indices]
        return np.asarray(np.einsum("se,sekh->skh", shares, log_a))


class LookSimulation:
    """Simulates which examples an active learner looks at, for many teaching sets at once."""

    def __init__(self, learner: Learner, sets: Indices, factors: Floats) -> None:
        """`factors` has the `look_factors` of each example of each set."""
        self._eta, self._factors = learner.parameters.eta, factors
        pool, errors = learner.hypotheses.problem.pool, learner.hypotheses.pool_errors
        self._log_c = learner.log_c(np.arange(sets.shape[1] * self._eta + 1))

        points, signs = pool.points[sets], pool.signs.T[sets]
        products = points @ points.transpose(0, 2, 1)
        norms = products.diagonal(axis1=1, axis2=2)
        squared = np.maximum(norms[:, :, None] + norms[:, None] - 2 * products, 0)
        self._log_b = learner.log_b(squared, (signs[:, :, None] == signs[:, None]).all(axis=-1))

        self._rows = np.arange(len(sets))
        self._previous_log_b = np.zeros(sets.shape)
        # This holds weight(h)·err(h), rescaled to add up to `_totals`. The scale is a log.
        self._weighted_errors = np.tile(errors.ravel() / max(errors.sum(), TINY), (len(sets), 1))
        self._totals = np.ones(len(sets))
        self._sums, self._log_steps = np.ones(sets.shape), np.zeros(sets.shape)
        self.log_remaining_error = np.zeros(len(sets))
        self.counts = np.zeros(sets.shape, np.int64)

    def best(self, is_available: Mask = True) -> Indices:
        """Find, in each set, the index of the example that would minimise Σ weight·err."""
        steering = (self._previous_log_b + self._log_c[self.counts]) / self._eta
        self._sums = np.maximum(self._sums_after_each(), TINY)
        self._log_steps = np.log(self._sums / self._totals[:, None]) + steering
        return np.asarray(np.where(is_available, self._log_steps, np.inf).argmin(axis=1))

    def look(self, indices: Indices, is_counted: Mask = True) -> None:
        """Look at one example of each set. Call `best` first, since this uses its costs."""
        self.log_remaining_error += self._log_steps[self._rows, indices]
        self._weighted_errors *= self._factors_of(indices)
        self._totals = self._sums[self._rows, indices]
        if self._totals.min() < MIN_TOTAL:
            self._weighted_errors /= self._totals[:, None]
            self._totals = np.ones(len(indices))
        self._previous_log_b = self._log_b[self._rows, indices]
        self.counts[self._rows, indices] += is_counted

    def _sums_after_each(self) -> Floats:
        return np.asarray(self._factors @ self._weighted_errors[:, :, None])[:, :, 0]

    def _factors_of(self, indices: Indices) -> Floats:
        return np.asarray(self._factors[self._rows, indices])


def expected_error(log_weights: Floats, errors: Floats) -> Floats:
    """Average the posterior mean of `errors` over the spaces."""
    return np.asarray((softmax(log_weights, axis=-1) * errors).sum(axis=-1).mean(axis=-1))
