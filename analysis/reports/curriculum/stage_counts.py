"""This module counts what happened to each order in each stage of a search."""

import numpy as np
import pandas as pd

from analysis.stats.catalogue import Catalogue
from experiments.paradigms.common.stages import WINNER

from .searches import CONFIRMATION
from .sources import FILLS_A_PLACE, Source

COLUMNS = ["stage", "confirmation_arm", "curriculum", "began", "usable", "mean", "kept"]


def by_order(source: Source, catalogue: Catalogue, *, shows_confirmation: bool) -> pd.DataFrame:
    """Give each stage a row for every order that it held, whether or not anyone had it."""
    assert source.search
    assert source.roster is not None
    stages = source.search.stages
    people = source.roster.assign(
        curriculum=np.array(catalogue.texts, object)[source.roster.curriculum_index],
        confirmation_arm=source.roster.arm,
        usable=source.roster.outcome.isin(FILLS_A_PLACE),
        score=source.finishers.score,
    )
    counts = people.groupby(COLUMNS[:3]).agg(
        began=("usable", "size"), usable=("usable", "sum"), mean=("score", "mean")
    )
    held = [
        (number, WINNER * (number == CONFIRMATION), text)
        for number, stage in enumerate(stages, start=1)
        for text in stage.still_in
    ]
    index = pd.MultiIndex.from_tuples(sorted({*held, *counts.index}), names=COLUMNS[:3])
    table = counts.reindex(index).fillna({"began": 0, "usable": 0}).reset_index()
    table["mean"] = table["mean"].where((table.stage < CONFIRMATION) | shows_confirmation)
    is_held = {(number, text) for number, _, text in held}
    table["kept"] = [
        int((number + 1, text) in is_held) if number < len(stages) else np.nan
        for number, text in zip(table.stage, table.curriculum, strict=True)
    ]
    return table.astype({"began": int, "usable": int})
