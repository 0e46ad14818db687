"""A search is a staged study's record of which orders each stage held, and which one won."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from analysis.stats.formatting import listing
from experiments.paradigms.common.stages import CONTROL, WINNER

# The stages before this one search. Stage 0 stands for a design that has no stages.
CONFIRMATION = 5


class Stage(NamedTuple):
    still_in: Sequence[str]
    # This counts the usable finishers that the stage was to have. A table does not say.
    places: int | None = None


@dataclass(frozen=True)
class Search:
    # These are the stages that have been decided.
    stages: Sequence[Stage]
    # This is empty if each person in the control arm got a random order.
    control: str = ""
    confirmation_size: int | None = None
    # Nobody more can join a study that is closed.
    is_closed: bool = False
    # This counts the confirmation's usable people who were erased after the report was first made.
    erased_since: int = 0
    # A search that is worked out from a table knows only of the orders that someone was given.
    is_inferred: bool = False

    @property
    def winner(self) -> str:
        return self.stages[-1].still_in[0] if len(self.stages) == CONFIRMATION else ""

    def respelt(self, spell: Callable[[str], str]) -> "Search":
        stages = [each._replace(still_in=list(map(spell, each.still_in))) for each in self.stages]
        return replace(self, stages=stages, control=self.control and spell(self.control))


def infer(name: str, rows: pd.DataFrame) -> Search:
    """Work out a search from its people's results, or raise ValueError if they are of several."""
    is_winner, is_control = (rows.confirmation_arm == arm for arm in (WINNER, CONTROL))
    winners, controls = sorted(set(rows.curriculum[is_winner])), set(rows.curriculum[is_control])
    if len(winners) > 1:
        raise ValueError(
            f"The confirmation of {name} has more than one winner ({listing(winners, 3)}). Give "
            "each staged study a table or a source of its own."
        )
    kept = rows[~is_control]
    last_stages = kept.groupby("curriculum").stage.max()
    stages = [
        Stage(list(last_stages.index[last_stages >= number]))
        for number in range(1, int(max(last_stages, default=0)) + 1)
    ]
    size = int(rows.confirmation_size.max()) or None
    if winners:
        stages[-1] = Stage(winners, size)
    control = controls.pop() if len(controls) == 1 else ""
    return Search(stages, control, size, is_inferred=True)


def version_order(version: str) -> tuple[int, str]:
    return len(version), version


def latest_versions(rows: pd.DataFrame) -> list[str]:
    """List the design versions of the latest search, since simulated people may have had several.

    Within one search, nobody begins in an earlier stage than someone of an earlier version did.
    """
    spans = rows.groupby("design_version").stage.agg(["min", "max"])
    versions: list[str] = []
    for version in sorted(spans.index, key=version_order):
        if versions and spans["min"][version] < spans["max"][versions[-1]]:
            versions = []
        versions.append(version)
    return versions
