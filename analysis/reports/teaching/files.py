"""This module gives the results as tables of numbers, which a report writes to its folder."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis.stats.contrasts import Estimate

from .findings import Findings
from .tables import ERROR_RATE

ENDS = ["low", "high"]
TABLES = {
    "conditions": ["condition", "people", "accuracy", *ENDS],
    "scores": ["condition", "measure", "people", "mean", *ENDS],
    "differences": ["family", "contrast", "measure", "difference", *ENDS, "p_value", "p_corrected"],
    "learning-curves": [
        *("condition", "first_trial", "last_trial", "people", "still_answering", "percent_right"),
        *ENDS,
    ],
    "criterion": ["condition", "trials", "not_yet_reached", *ENDS],
}
Rows = Iterator[tuple[Any, ...]]


def tables(found: Findings) -> dict[str, pd.DataFrame]:
    """Tables of learning and of the criterion are left out if the design has none."""
    makers = _conditions, _scores, _differences, _learning_curves, _criterion
    made = {
        name: pd.DataFrame(make(found), columns=columns).astype(dict.fromkeys(ENDS, float))
        for (name, columns), make in zip(TABLES.items(), makers, strict=True)
    }
    return {name: each for name, each in made.items() if len(each) or name == "conditions"}


def _conditions(found: Findings) -> Rows:
    """Without a test, accuracy is one less the error rate during teaching."""
    outcome = found.outcomes[found.main]
    for arm, group in outcome.groups.items():
        value, *ends = (e if e is None else e / 100 for e in _within(outcome.mean(arm), (0, 100)))
        if found.main == ERROR_RATE:
            value, *ends = (e if e is None else 1 - e for e in (value, *ends[::-1]))
        yield str(arm), group.count, value, *ends


def _scores(found: Findings) -> Rows:
    for column, outcome in found.outcomes.items():
        for arm, group in outcome.groups.items():
            yield str(arm), column.title, group.count, *_within(outcome.mean(arm), column.limits)


def _differences(found: Findings) -> Rows:
    families = {"pairs": found.pairs, "effects": found.effects, "yoked": found.yoked_differences}
    for family, by_column in families.items():
        for column, estimates in by_column.items():
            for name, each in estimates.items():
                numbers = each.value, each.low, each.high, each.p_value, each.p_corrected
                yield family, name, column.title, *numbers


def _learning_curves(found: Findings) -> Rows:
    for arm, points in found.curves.items():
        for each in points:
            counts = each.first_trial, each.last_trial, each.people, each.answering
            yield str(arm), *counts, *_within(each.percent_right, (0, 100))


def _criterion(found: Findings) -> Rows:
    for arm, each in found.attainments.items():
        lines = each.curve.trials, each.curve.remaining, each.curve.low, each.curve.high
        yield from ((str(arm), *point) for point in zip(*lines, strict=True))


def _within(estimate: Estimate | None, limits: tuple[float, float]) -> list[float | None]:
    assert estimate
    values = estimate.value, estimate.low, estimate.high
    return [None if each is None else min(max(each, limits[0]), limits[1]) for each in values]
