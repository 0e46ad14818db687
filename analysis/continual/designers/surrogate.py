"""A Gaussian process predicts an accuracy for any curriculum, from the runs made so far.

Two runs are similar if they teach each class at about the same position, with the same seed. How
much each kind of difference matters is fitted, by the marginal likelihood under weak priors.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from analysis.continual.orders import Indices, Orders, membership
from analysis.stats.effectiveness import Floats

# These are the priors' medians for the weights of the six differences that `differences` gives,
# for the weight of another seed, and for the noise's share of the variance.
PRIOR_MEDIANS = (0.2, 0.2, 0.2, 0.1, 0.1, 0.2, 0.05, 0.01)
PRIOR_LOG_SD = 1.5
MAX_FIT_STEPS = 20
# Fitting takes cubic time, so it uses a sample of the runs if there are more than this.
MAX_FITTED_RUNS = 200


def positions(orders: Orders) -> Indices:
    """Return the task in which each class is taught, with the shape (curricula, classes)."""
    orders = orders.compact()
    members = membership(orders.tasks, 1 + max(map(max, orders.tasks)))
    return np.asarray(sum(task * members[column] for task, column in enumerate(orders.rows.T)))


def differences(these: Indices, those: Indices, task_count: int) -> Floats:
    """Return six differences between each pair of curricula, each about 1 if they are unrelated.

    They are the share of classes that moved, how far those moved, and the change in the classes
    of each of the first two tasks and the last two.
    """
    found = [cdist(these, those, "hamming"), cdist(these, those, "cityblock")]
    found[1] *= 3 / task_count / these.shape[1]
    for task in (0, 1, task_count - 2, task_count - 1):
        here, there = (these == task).astype(float), (those == task).astype(float)
        changed = here.sum(axis=1)[:, None] + there.sum(axis=1) - 2 * here @ there.T
        found.append(changed * (task_count / these.shape[1] / 2))
    return np.array(found)


class Surrogate:
    """It predicts the mean over `seed_count` seeds, from runs that each had one of them."""

    def __init__(self, apart: Floats, seeds: Indices, accuracies: Floats, seed_count: int) -> None:
        """`apart` has the `differences` between the runs."""
        # On this scale an accuracy near 1 varies about as much as one near a half.
        angles = np.arcsin(np.sqrt(accuracies))
        self._mean, spread = angles.mean(), angles.std()
        values = (angles - self._mean) / (spread or 1)
        apart = np.concatenate([apart, [seeds[:, None] != seeds]])
        fitted = slice(None, None, -(-len(values) // MAX_FITTED_RUNS))
        *weights, noise = _fit(apart[:, fitted, fitted], values[fitted])
        kernel = np.exp(-np.tensordot(weights, apart, 1)) + noise * np.eye(len(values))
        self._lower = cho_factor(kernel, lower=True)[0]
        solved = cho_solve((self._lower, True), values)
        self._weights, self._coefficients = weights[:-1], spread * solved
        self._variance = spread**2 * (values @ solved) / len(values)
        # This is the similarity of one seed's run to the mean over all the seeds.
        self._share = (1 + (seed_count - 1) * np.exp(-weights[-1])) / seed_count
        # A run always repeats exactly, so its noise is a real part of its curriculum's mean.
        self._own_share = noise / seed_count

    def predict(self, apart: Floats, deviations: float = 0) -> Floats:
        """Return the predicted accuracies plus so many of their standard deviations.

        `apart` has the `differences` from the curricula to the runs.
        """
        similarity = self._share * np.exp(-np.tensordot(self._weights, apart, 1))
        similarity += self._own_share * (apart[0] == 0)
        angles = self._mean + similarity @ self._coefficients
        if deviations and self._variance:
            known = (solve_triangular(self._lower, similarity.T, lower=True) ** 2).sum(axis=0)
            unknown = (self._share + self._own_share - known).clip(0)
            angles += deviations * np.sqrt(self._variance * unknown)
        return np.asarray(np.sin(angles.clip(0, np.pi / 2)) ** 2)

    def effects(self, apart: Floats, runs: Indices, task_count: int) -> Floats:
        """Return what teaching each class in each task adds to the accuracy, near one curriculum.

        `apart` has that curriculum's `differences` to the runs, and `runs` has their `positions`.
        """
        tasks = np.arange(task_count)[:, None]
        per_move = np.tensordot(self._weights, differences(tasks, tasks, task_count), 1)
        pulls = self._share * np.exp(-np.tensordot(self._weights, apart, 1)[0]) * self._coefficients
        totals = np.array([np.bincount(column, pulls, task_count) for column in runs.T])
        slope = np.sin(2 * (self._mean + pulls.sum())).clip(0)
        return np.asarray(-slope * totals @ per_move / runs.shape[1])


def _fit(apart: Floats, values: Floats) -> Floats:
    """Return the most probable weights and noise. The variance has a closed form."""
    centres, count = np.log(PRIOR_MEDIANS), len(values)
    if not values.any():
        return np.array(PRIOR_MEDIANS)

    def loss_and_gradient(logs: Floats) -> tuple[float, Floats]:
        weights, noise = np.exp(logs[:-1]), np.exp(logs[-1])
        kernel = np.exp(-np.tensordot(weights, apart, 1))
        factor = cho_factor(kernel + noise * np.eye(count))
        inverse = cho_solve(factor, np.eye(count))
        solved = inverse @ values
        variance = values @ solved / count
        slopes = (inverse - np.outer(solved, solved) / variance) / 2
        gradient = np.r_[-weights * np.tensordot(apart, slopes * kernel), noise * slopes.trace()]
        off = (logs - centres) / PRIOR_LOG_SD
        loss = count * np.log(variance) / 2 + np.log(factor[0].diagonal()).sum() + off @ off / 2
        return loss, gradient + off / PRIOR_LOG_SD

    bounds = [(centre - 5 * PRIOR_LOG_SD, centre + 3 * PRIOR_LOG_SD) for centre in centres]
    found = minimize(
        loss_and_gradient,
        centres,
        jac=True,
        bounds=bounds,
        options={"maxiter": MAX_FIT_STEPS, "ftol": 1e-4},
    )
    return np.asarray(np.exp(found.x))
