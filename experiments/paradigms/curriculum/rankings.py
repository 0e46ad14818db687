"""Reads the machines' rankings that a staged design may give its model as a head start."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from core.tables.stored import MAX_LENGTH, StoredTable
from stimuli.readers.class_names import comparison_key

from . import curricula

RANKINGS = StoredTable(("curriculum", "score"), ("source",), {})
RankingTable = Annotated[str, Field(max_length=MAX_LENGTH), RANKINGS]

MAX_SOURCES = 10
MAX_SOURCE_LENGTH = 200
# The rows that name no source make up one ranking, with this name.
UNNAMED_SOURCE = "machine"


@lru_cache(maxsize=4)
def read(text: str) -> Mapping[str, Mapping[str, float]]:
    """Returns each source's scores by curriculum, which is spelt as a condition."""
    if not text.strip():
        return {}
    table = RANKINGS.read("The table of machine rankings", text)
    scores = table.numbers([table.header.index("score")])[:, 0].tolist()
    rankings: dict[str, dict[str, float]] = {}
    # Vanilla and vanilla are one source, under its first spelling.
    sources: dict[str, str] = {}
    rows = table.texts("source", "curriculum")
    for (line, (source, spelling)), score in zip(rows, scores, strict=True):
        if not spelling:
            raise table.error_at(line, "it has no curriculum.")
        if len(source) > MAX_SOURCE_LENGTH:
            raise table.error_at(line, f"its source is past {MAX_SOURCE_LENGTH} characters.")
        name = source or UNNAMED_SOURCE
        ranking = rankings.setdefault(sources.setdefault(comparison_key(name), name), {})
        if len(rankings) > MAX_SOURCES:
            raise table.error_at(line, f"it is past the limit of {MAX_SOURCES} sources.")
        if (curriculum := curricula.write(curricula.parse(spelling))) in ranking:
            why = "Give one score for each source and curriculum."
            raise table.error_at(line, f"{spelling[:100]} has a score already. {why}")
        ranking[curriculum] = score
    return rankings


def check(text: str, conditions: Sequence[str]) -> None:
    """A ranking may lack some of the study's curricula, and may have others."""
    for source, ranking in read(text).items():
        unranked = {comparison_key(each): each for each in conditions if each not in ranking}
        for each in sorted(ranking.keys() - set(conditions)):
            if meant := unranked.get(comparison_key(each)):
                raise ValueError(f"The ranking {source} has {each[:100]}. Write it as {meant}.")
        scores = {ranking[each] for each in conditions if each in ranking}
        if not scores:
            raise ValueError(
                f"The ranking {source} names none of the study's curricula. It has "
                f"{next(iter(ranking))[:100]}, and they are written like {conditions[0]}."
            )
        if len(scores) == 1:
            raise ValueError(
                f"The ranking {source} has only one score among the study's curricula, so it "
                "cannot tell them apart."
            )
