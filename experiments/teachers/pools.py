"""Splits labelled examples into a teaching pool and a test set, and fits the target hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.svm import LinearSVC

from .splitting import TEST_SHARE, hold_out

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

# This limits examples times hypothesis spaces. At this size `refined` needs about 2 GB.
MAX_POOL_CELLS = 250_000


@dataclass(frozen=True, eq=False)
class Examples:
    features: Floats
    classes: Sequence[str]
    # Examples of one group, such as views of one object, stay on one side of the split.
    groups: Sequence[str] | None = None
    # If the lab supplied its own split, this has "train", "test" or "" for each example.
    splits: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Subset:
    rows: Indices
    # The features are standardised on the pool, and a 1 is appended for the intercept.
    points: Floats
    classes: NDArray[np.str_]
    # The shape is (spaces, examples), with +1 for the space's own class and −1 for the rest.
    signs: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, wanted: NDArray[np.bool_] | Indices) -> "Subset":
        return Subset(
            self.rows[wanted], self.points[wanted], self.classes[wanted], self.signs[:, wanted]
        )


@dataclass(frozen=True, eq=False)
class Problem:
    """Each taught class is to be told from all the others, and has its own hypothesis space."""

    taught_classes: list[str]
    pool: Subset
    test: Subset
    # Each row is a space's target h*, which is right about every example left in the pool.
    targets: Floats
    dropped_count: int
    feature_scales: Floats
    # Draws of hypotheses often find the same cluster, and fitting its rule is the slowest step.
    cluster_rules: dict[object, Floats] = field(default_factory=dict, repr=False)


def build_problem(
    examples: Examples, target: str | None, rng: Generator, test_share: float = TEST_SHARE
) -> Problem:
    """Teach `target`, or all classes if it is None. Raise ValueError if that is impossible."""
    classes = np.asarray(examples.classes, dtype=str)
    names: list[str] = np.unique(classes).tolist()
    if len(names) < 2:
        raise ValueError(f"Teaching needs two or more classes, and there is only {names[0]!r}.")
    if target is not None and target not in names:
        raise ValueError(f"There is no class {target!r}. The classes are {', '.join(names[:30])}.")
    taught = names if target is None else [target]
    if len(taught) * len(classes) > MAX_POOL_CELLS:
        raise ValueError(
            f"{len(classes):,} examples times {len(taught):,} taught classes is past the limit of "
            f"{MAX_POOL_CELLS:,}."
        )

    is_test = hold_out(examples.classes, examples.groups, test_share, rng, examples.splits)
    known = examples.features[~is_test]
    # Rounding gives a constant feature a tiny spread, which must not be blown up.
    scales = np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), np.inf)
    points = np.column_stack(
        [(examples.features - known.mean(axis=0)) / scales, [1] * len(classes)]
    )
    signs = np.where(classes == np.array(taught)[:, None], 1.0, -1.0)
    everything = Subset(np.arange(len(classes)), points, classes, signs)

    candidates = everything.only(~is_test)
    targets = np.array([fit_linear_rule(candidates.points, row) for row in candidates.signs])
    pool = candidates.only((targets @ candidates.points.T * candidates.signs > 0).all(axis=0))
    for name, row in zip(taught, pool.signs, strict=True):
        if not ((row > 0).any() and (row < 0).any()):
            raise ValueError(
                f"The features cannot tell {name!r} from the rest: a linear rule gets every "
                "example on one side wrong."
            )
    return Problem(
        taught, pool, everything.only(is_test), targets, len(candidates) - len(pool), scales
    )


def fit_linear_rule(points: Floats, signs: Floats) -> Floats:
    """Fit a linear SVM with the primal solver, which uses no random numbers."""
    svm = LinearSVC(dual=False, fit_intercept=False).fit(points, signs)
    return np.asarray(svm.coef_[0])
