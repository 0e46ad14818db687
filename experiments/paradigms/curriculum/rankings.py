"""Reads the machines' rankings that a staged design may give its model as a head start."""

from typing import Annotated

from pydantic import Field

from core.tables.stored import MAX_LENGTH, StoredTable

RANKINGS = StoredTable(("curriculum", "score"), ("source",), {})
RankingTable = Annotated[str, Field(max_length=MAX_LENGTH), RANKINGS]
