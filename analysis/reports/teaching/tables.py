"""This module writes the estimates as the page's tables, and says which columns a design has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean
from typing import Any

from analysis.stats import formatting
from analysis.stats.contrasts import Estimate
from experiments.paradigms.teaching.arms import Arm
from experiments.paradigms.teaching.settings import Settings

from .criterion import Attainment
from .results import Outcome
from .yoking import Comparison

Table = dict[str, Any]
Cell = dict[str, str]


@dataclass(frozen=True)
class Column:
    measure: str
    title: str
    decimals: int = 1
    limits: tuple[float, float] = (-inf, inf)

    def write(self, estimate: Estimate | None, *, is_difference: bool = False) -> Cell:
        if estimate is None:
            return {"value": "no data"}
        least, most = (-inf, inf) if is_difference else self.limits
        value, interval = formatting.number(estimate.value, self.decimals), "no interval"
        if estimate.low is not None and estimate.high is not None:
            low, high = max(estimate.low, least), min(estimate.high, most)
            interval = formatting.span(low, high, self.decimals)
        return {"value": value, "interval": interval, "p": formatting.p_value(estimate.p_corrected)}


PERCENT, POSITIVE = (0, 100), (0, inf)
NEW = Column("accuracy", "New images (%)", limits=PERCENT)
TAUGHT = Column("old_test_accuracy", "Taught images (%)", limits=PERCENT)
PRETEST = Column("pretest_accuracy", "Pre-test (%)", limits=PERCENT)
GAIN = Column("gain", "Gain (points)", limits=(-100, 100))
D_PRIME, BIAS = Column("d_prime", "d′", 2), Column("criterion", "Bias (c)", 2)
TRIALS = Column("teaching_trials_taken", "Teaching trials taken", limits=POSITIVE)
ERRORS = Column("errors", "Errors", limits=POSITIVE)
ERROR_RATE = Column("error_percent", "Error rate (%)", limits=PERCENT)
TIME = Column("teaching_time_s", "Teaching time (s)", limits=POSITIVE)
REVIEWING = [
    Column("review_time_s", "Of which reviewing (s)", limits=POSITIVE),
    Column("reviews", "Reviews", limits=POSITIVE),
]
TESTS = (NEW, TAUGHT)


def score_columns(versions: Sequence[Settings]) -> list[Column]:
    """List the scores that any of the versions has. The first is the study's main outcome."""
    columns = {
        NEW: any(each.test_trials for each in versions),
        TAUGHT: any(each.old_test_trials for each in versions),
    }
    if not any(columns.values()):
        columns = {ERROR_RATE: True, ERRORS: True}
    has_target = any(each.test_trials and each.target_class for each in versions)
    columns |= {
        PRETEST: any(each.pretest_trials for each in versions),
        GAIN: any(each.pretest_trials and each.test_trials for each in versions),
        D_PRIME: has_target,
        BIAS: has_target,
        TRIALS: any(each.criterion_trials for each in versions),
    }
    return [column for column, is_given in columns.items() if is_given]


def means(outcomes: Mapping[Column, Outcome], counts: Mapping[Arm, int]) -> Table:
    rows = [
        {
            "name": str(arm),
            "people": count,
            "cells": [
                None if column in REVIEWING and not arm.review else column.write(outcome.mean(arm))
                for column, outcome in outcomes.items()
            ],
        }
        for arm, count in counts.items()
    ]
    return {"columns": list(outcomes), "rows": rows}


def differences(estimates: Mapping[Column, Mapping[str, Estimate]]) -> Table:
    names = dict.fromkeys(name for each in estimates.values() for name in each)
    rows = {
        name: [column.write(own.get(name), is_difference=True) for column, own in estimates.items()]
        for name in names
    }
    return {"columns": list(estimates), "rows": rows}


def yoked(
    compared: Sequence[Comparison], estimates: Mapping[Column, Mapping[str, Estimate]]
) -> Table:
    main, rows = next(iter(estimates)), []
    for each in compared:
        scores = each.scores(main.measure)
        sides = [formatting.number(fmean(side), 1) for side in zip(*scores, strict=True)]
        rows.append(
            {
                "name": each.name,
                "pairs": len(scores),
                "left_out": each.donor_unusable + each.donor_in_other_version,
                "sides": sides or ["no data"] * 2,
                "cells": [
                    column.write(own.get(each.name), is_difference=True)
                    for column, own in estimates.items()
                ],
            }
        )
    return {"columns": list(estimates), "rows": rows}


def to_criterion(attained: Mapping[Arm, Attainment], tests: Mapping[Column, Outcome]) -> Table:
    rows = [
        {
            "name": str(arm),
            "attainment": each,
            "cells": [median(each), *(c.write(outcome.mean(arm)) for c, outcome in tests.items())],
        }
        for arm, each in attained.items()
    ]
    return {"columns": list(tests), "rows": rows}


def median(attainment: Attainment) -> Cell:
    beyond = f"over {attainment.curve.trials[-1]:,.0f}"
    value, low, high = (beyond if t is None else f"{t:,.0f}" for t in attainment.curve.median)
    # Like a mean, a median has no interval where nobody differs.
    has_interval = attainment.reached and len(attainment.curve.trials) > 1 and low != beyond
    return {"value": value, "interval": f"{low} to {high}" if has_interval else "no interval"}
