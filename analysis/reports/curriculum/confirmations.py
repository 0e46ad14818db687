"""A confirmation compares a search's winner with the control, on its own people alone."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import stats

from analysis.stats.effectiveness import Floats
from analysis.stats.permutations import is_significant
from experiments.paradigms.common.stages import CONTROL, WINNER
from experiments.paradigms.curriculum.search.confirmation import Comparison, compare

from .searches import Search
from .sources import FILLS_A_PLACE, Source

Status = Literal["searching", "confirming", "stopped_early", "complete"]
Verdict = Literal["better", "worse", "unclear", "untested"]


@dataclass(frozen=True)
class Arm:
    began: int
    # This counts those who fill a place, even if they have no score.
    usable: int
    lost: int
    scores: Floats


@dataclass(frozen=True)
class Confirmation:
    search: Search
    status: Status
    winner: Arm
    control: Arm
    # This is None while more people may come, since stopping on a good look misleads.
    comparison: Comparison | None

    @property
    def usable(self) -> int:
        return self.winner.usable + self.control.usable

    @property
    def verdict(self) -> Verdict:
        if self.comparison is None or self.comparison.p_value is None:
            return "untested"
        if not is_significant(self.comparison.p_value):
            return "unclear"
        return "better" if self.comparison.difference > 0 else "worse"

    @property
    def p_attrition(self) -> float:
        """This is Fisher's exact test of whether one arm lost more people than the other."""
        counts = np.array([[arm.usable, arm.lost] for arm in (self.winner, self.control)])
        return float(stats.fisher_exact(counts).pvalue)


def confirm(source: Source, status: Status | None = None) -> Confirmation:
    """The analysis with the excluded gives the `status`, since they fill no places."""
    assert source.search
    winner, control = _arm(source, WINNER), _arm(source, CONTROL)
    status = status or _status(source.search, winner, control)
    is_over = status in ("complete", "stopped_early")
    can_compare = is_over and len(winner.scores) and len(control.scores)
    comparison = compare(winner.scores.tolist(), control.scores.tolist()) if can_compare else None
    return Confirmation(source.search, status, winner, control, comparison)


def count_usable(source: Source, stage: int) -> int:
    assert source.roster is not None
    return int((source.roster.outcome.isin(FILLS_A_PLACE) & (source.roster.stage == stage)).sum())


def _arm(source: Source, name: str) -> Arm:
    assert source.roster is not None
    outcomes = source.roster.outcome[source.roster.arm == name]
    usable, under_way = outcomes.isin(FILLS_A_PLACE).sum(), (outcomes == "under_way").sum()
    scores = np.asarray(source.finishers.score[source.finishers.arm == name])
    return Arm(len(outcomes), int(usable), int(len(outcomes) - usable - under_way), scores)


def _status(search: Search, *arms: Arm) -> Status:
    if not search.winner:
        return "searching"
    is_quiet = all(arm.began == arm.usable + arm.lost for arm in arms)
    if search.confirmation_size is None:
        return "complete" if is_quiet else "confirming"
    if sum(arm.usable for arm in arms) + search.erased_since >= search.confirmation_size:
        return "complete"
    return "stopped_early" if search.is_closed and is_quiet else "confirming"
