"""This module follows the teachers' equations literally, one candidate and one look at a time.

The tests hold the product to it, and the benchmark times it. Weights are plain products here, so it
suits only sets small enough that they do not underflow.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from experiments.teachers.hypotheses import Hypotheses
from experiments.teachers.parameters import Parameters
from experiments.teachers.pools import Floats, Subset


class Literal:
    """Arrays have a row for each taught class's space, and a column for each hypothesis."""

    def __init__(self, hypotheses: Hypotheses, parameters: Parameters) -> None:
        self.rules, self.p, self.pool = hypotheses.rules, parameters, hypotheses.problem.pool
        self.err, self.test_err = self.errors(self.pool), self.errors(hypotheses.problem.test)
        self.prior = np.full(self.err.shape, 1 / self.err.shape[1])

    def margin(self, subset: Subset, x: int) -> Floats:
        return np.asarray(self.rules @ subset.points[x] * subset.signs[:, x, None])

    def errors(self, subset: Subset) -> Floats:
        return np.asarray(
            np.mean([self.margin(subset, x) <= 0 for x in range(len(subset))], axis=0)
        )

    def a(self, x: int, model: str = "passive") -> Floats:
        margin = self.margin(self.pool, x)
        a = expit(self.p.alpha * margin)
        return np.asarray(a if model == "printed" else np.where(margin > 0, 1, a))

    def b(self, x: int, previous: int | None, model: str) -> float:
        if previous is None or not self.p.uses_b:
            return 1
        d = math.dist(self.pool.points[x], self.pool.points[previous])
        if model != "printed":
            return float(2 * expit(-self.p.beta * d**2))
        b = float(2 * expit(-self.p.beta * d))
        return b if all(self.pool.signs[:, x] == self.pool.signs[:, previous]) else 1 - b

    def c(self, k: int) -> float:
        gain = math.exp(-self.p.gamma * (k - 1)) - math.exp(-self.p.gamma * k)
        return 1 - gain if self.p.uses_c else 1

    def weights(self, shown: Sequence[int], model: str = "passive") -> Floats:
        weights = self.prior
        if model == "passive":
            for x in shown:
                weights = weights * self.a(x)
            return weights
        looks: list[int] = []
        for _ in range(self.p.eta * len(shown)):
            previous, after = looks[-1] if looks else None, {}
            for x in shown:
                abc = self.a(x, model) * self.b(x, previous, model) * self.c(looks.count(x) + 1)
                after[x] = weights * abc ** (1 / self.p.eta)
            looks.append(shown[int(np.argmin([self.remaining(after[x]) for x in shown]))])
            weights = after[looks[-1]]
        return weights

    def remaining(self, weights: Floats) -> float:
        return float((weights * self.err).sum(axis=1).mean())

    def expected(self, weights: Floats, errors: Floats) -> float:
        return float(((weights * errors).sum(axis=1) / weights.sum(axis=1)).mean())

    def greedy(self, size: int, cost: Callable[[list[int], int], float]) -> list[int]:
        chosen: list[int] = []
        for _ in range(size):
            candidates = [x for x in range(len(self.pool)) if x not in chosen]
            chosen.append(min(candidates, key=lambda x: cost(chosen, x)))
        return chosen

    def strict_sum(self, chosen: list[int], x: int) -> float:
        return self.remaining(self.weights([*chosen, x]))

    def strict(self, size: int) -> list[int]:
        return self.greedy(size, self.strict_sum)

    def alta(self, size: int) -> list[int]:
        def cost(chosen: list[int], x: int) -> float:
            return self.b(x, chosen[-1] if chosen else None, "active") * self.strict_sum(chosen, x)

        return self.greedy(size, cost)

    def alta_printed(self, size: int) -> list[int]:
        """F is the prior's sum less this one, and the subtraction would round small sums away."""
        return self.greedy(size, lambda s, x: self.remaining(self.weights([*s, x], "printed")))

    def explain(self, size: int, entropies: Floats | None = None) -> list[int]:
        points, outlierness, difficulty = self.pool.points, [], []
        for x, name in enumerate(self.pool.classes):
            own = self.pool.classes == name
            outlierness.append(((points[own] - points[x]) ** 2).sum(axis=1).mean())
            difficulty.append(0 if entropies is None else entropies[x] - entropies[own].mean())
        factor = expit(_rescaled(difficulty)) * expit(_rescaled(outlierness))
        return self.greedy(size, lambda chosen, x: factor[x] * self.strict_sum(chosen, x))


def refined(spaces: Sequence[Literal], size: int, min_relative_gain: float) -> list[int]:
    def error(shown: list[int]) -> float:
        return float(np.mean([each.expected(each.weights(shown), each.err) for each in spaces]))

    chosen, before = spaces[0].alta(size), None
    while chosen != before:
        before = chosen
        for place in range(size):
            unused = [x for x in range(len(spaces[0].pool)) if x not in chosen]
            best = min(([*chosen[:place], x, *chosen[place + 1 :]] for x in unused), key=error)
            if error(best) < error(chosen) * (1 - min_relative_gain):
                chosen = best
    return chosen


def _rescaled(values: list[float]) -> Floats:
    return np.asarray((np.array(values) - min(values)) / (max(values) - min(values) or 1))
