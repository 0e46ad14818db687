"""Describes a staged study's progress. It gives no score, and no count by arm of the confirmation.

A score would invite stopping when the difference looks good. A count by arm would show, once a
flagged person was excluded, which arm they had been in.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from experiments.models import Design, Stage
from experiments.studies import stages


class Row(NamedTuple):
    title: str
    counts: Counter[str]
    # A stage that is still to come has not been decided.
    stage: Stage | None


class Progress(NamedTuple):
    rows: list[Row]
    current: Stage
    # Of the conditions still in, these have places in the current stage, and the others have none.
    tried: list[tuple[str, int]]
    untried: list[str]


def summarise(design: Design, counts_by_title: Mapping[str, Counter[str]]) -> Progress:
    decided = stages.decided(design)
    pairs = zip_longest(counts_by_title.items(), decided)
    rows = [Row(title, counts, stage) for (title, counts), stage in pairs]
    still_in, places = decided[-1].decision.still_in, decided[-1].decision.places
    tried = [(name, places[name]) for name in still_in if name in places]
    return Progress(rows, decided[-1], tried, [name for name in still_in if name not in places])


def describe_sizes(stage_sizes: Sequence[int]) -> str:
    *first, last, confirmation = (f"{size:,}" for size in stage_sizes)
    return (
        f"{sum(stage_sizes):,} people in all: stages of {', '.join(first)} and {last}, and a "
        f"confirmation of {confirmation}."
    )
