"""This module defines what a teaching report is made from, whether that is a study or a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from analysis.stats.effectiveness import Floats
from core.words import counted

from .findings import Findings


class Features(NamedTuple):
    # This names them within a sentence.
    name: str
    files: Sequence[str]
    labels: Sequence[str]
    vectors: Floats


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    found: Findings
    # This says where the data came from, and who counts.
    method: str
    cautions: Sequence[str] = ()
    is_simulated: bool = False


def other_versions(shown: Sequence[int], people_count: int) -> list[str]:
    """Give the caution for a report that leaves out people who had other versions of the design."""
    sentence = (
        f"Only version {max(shown)} of the design is here, which leaves out "
        f"{counted(people_count, 'usable finisher')}. You can choose another, or pool them all."
    )
    return [sentence] * bool(people_count)


def live_left_out(people_count: int) -> list[str]:
    sentence = (
        f"Simulated participants are never mixed with live ones, so this leaves out "
        f"{counted(people_count, 'live participant')}."
    )
    return [sentence] * bool(people_count)
