"""This module fits a model to some people, and gives the likelihood of anyone's answers.

Every model has the same mixture of abilities. A person has one of three, which with their condition
sets how often they follow the model. Otherwise they guess. A person's likelihood is over all their
answers, which is the same as predicting each from what their earlier ones say of their ability.
"""

from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logsumexp

from experiments.teachers.pools import Floats, Indices

from .sequences import Grid, Sequences

# These are the log odds of following the model, from which the search starts.
START_ABILITIES = np.array([-2.0, 0.0, 2.0])
ABILITIES = len(START_ABILITIES)
# A weak normal prior keeps the log odds finite where a few people are always right.
PRIOR_SD = 3
MAX_LOG_ODDS = 6


class Mixture:
    """A fit is a vector: the place on the grid, abilities, their log shares, and the conditions."""

    def __init__(self, grid: Grid, sequences: Sequences) -> None:
        """Every person must have an answer."""
        self._grid, self._chance = grid, 1 / sequences.class_count
        self._conditions = sequences.conditions
        self._shape = grid.probabilities.shape[:-1]
        self._points = grid.probabilities.reshape(-1, grid.probabilities.shape[-1])
        self.answer_counts = np.bincount(sequences.person[sequences.is_scored])
        self._starts = self.answer_counts.cumsum() - self.answer_counts
        start = np.tile(expit(START_ABILITIES)[:, None], len(self._conditions))
        self._at_start = np.array(
            [logsumexp(self._by_ability(each, start)[0], axis=0) for each in self._points]
        )

    def fit(self, is_used: NDArray[np.bool_]) -> Floats:
        place = np.unravel_index(self._at_start[:, is_used].sum(axis=1).argmax(), self._shape)
        others = np.zeros(ABILITIES + self._conditions.max() + 1)
        start = np.concatenate([place, START_ABILITIES, others])
        bounds = [(-0.5, size - 0.5) for size in self._shape]
        bounds += [(-MAX_LOG_ODDS, MAX_LOG_ODDS)] * (len(start) - len(bounds))
        options = {"ftol": 1e-8, "maxiter": 200}
        found = minimize(
            self.loss, start, (is_used,), "L-BFGS-B", True, bounds=bounds, options=options
        )  # type: ignore[call-overload]
        return np.asarray(found.x)

    def log_likelihoods(self, fit: Floats) -> Floats:
        """Give each person's."""
        place, log_shares, follows = self._unpack(fit)
        by_ability = self._by_ability(self._between_points(place)[0], follows)[0]
        return np.asarray(logsumexp(by_ability + log_shares[:, None], axis=0))

    def describe(self, fit: Floats) -> dict[str, float]:
        """Give the model's own parameters, and the mean rate of guessing."""
        place, log_shares, follows = self._unpack(fit)
        described = {
            name: float(np.exp(np.interp(own, np.arange(len(values)), np.log(values))))
            for own, (name, values) in zip(place, self._grid.parameters.items(), strict=True)
        }
        return described | {"guessing": float(1 - np.exp(log_shares) @ follows.mean(axis=1))}

    def loss(self, fit: Floats, is_used: NDArray[np.bool_]) -> tuple[float, Floats]:
        """Give the negative log posterior for each person who is used, and its gradient."""
        place, log_shares, follows = self._unpack(fit)
        predicted, *slopes = self._between_points(place)
        by_ability, probabilities = self._by_ability(predicted, follows)
        joint = by_ability + log_shares[:, None]
        totals = logsumexp(joint, axis=0)
        members = np.exp(joint - totals) * is_used
        inverse = np.reciprocal(probabilities, out=probabilities)
        by_prediction = np.einsum("at,at->t", self._per_answer(members * follows), inverse)
        by_odds = self._per_person(inverse * (predicted - self._chance))
        by_odds *= members * follows * (1 - follows)
        gradient = np.concatenate(
            [
                [each @ by_prediction for each in slopes],
                by_odds.sum(axis=1),
                members.sum(axis=1) - is_used.sum() * np.exp(log_shares),
                np.bincount(self._conditions, by_odds.sum(axis=0)),
            ]
        )
        from_prior = np.concatenate([0 * place, fit[len(place) :]]) / PRIOR_SD
        loss = from_prior @ from_prior / 2 - totals[is_used].sum()
        return float(loss / is_used.sum()), (from_prior / PRIOR_SD - gradient) / is_used.sum()

    def _unpack(self, fit: Floats) -> tuple[Floats, Floats, Floats]:
        """The last part is how often each person would follow the model, as (abilities, people)."""
        sizes = np.cumsum([len(self._shape), ABILITIES, ABILITIES])
        place, abilities, shares, conditions = np.split(fit, sizes)
        return place, log_softmax(shares), expit(abilities[:, None] + conditions[self._conditions])

    def _by_ability(self, predicted: Floats, follows: Floats) -> tuple[Floats, Floats]:
        """Give log likelihoods as (abilities, people), and probabilities by answer."""
        probabilities = self._per_answer(follows)
        probabilities *= predicted - self._chance
        probabilities += self._chance
        return self._per_person(np.log(probabilities)), probabilities

    def _between_points(self, place: Floats) -> Floats:
        """Give the probabilities at a place between the grid's points, and then their slopes.

        A quadratic spline blends the three nearest points on each axis. Its weights are positive
        and add up to 1, so the blend is a probability too.
        """
        indices: list[Indices] = []
        weights, slopes = [], []
        for own, size in zip(place, self._shape, strict=True):
            off = own - (nearest := round(own))
            indices.append(np.clip([nearest - 1, nearest, nearest + 1], 0, size - 1))
            weights.append(np.array([(0.5 - off) ** 2 / 2, 0.75 - off**2, (0.5 + off) ** 2 / 2]))
            slopes.append(np.array([off - 0.5, -2 * off, off + 0.5]))
        blends = [weights]
        blends += [[*weights[:axis], own, *weights[axis + 1 :]] for axis, own in enumerate(slopes)]
        rows = np.ravel_multi_index(np.ix_(*indices), self._shape).ravel()
        return np.asarray(np.array([reduce(np.kron, each) for each in blends]) @ self._points[rows])

    def _per_answer(self, values: Floats) -> Floats:
        return np.repeat(values, self.answer_counts, axis=1)

    def _per_person(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._starts, axis=1)
