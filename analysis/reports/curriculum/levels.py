"""A source's level is where its accuracy stands between chance and 1."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from analysis.stats.catalogue import Catalogue
from analysis.stats.effectiveness import TIE_DECIMALS, Floats

# α is at a limit if it is this close to it on most orders, and near it if on half of them.
MARGIN = 0.02
MOST, HALF = 0.9, 0.5
Level = Literal["at floor", "at ceiling", "near floor", "near ceiling", ""]
AT_A_LIMIT = ("at floor", "at ceiling")


@dataclass(frozen=True, eq=False)
class Chance:
    """These are the accuracies of guessing among the answers taught so far."""

    # This has `accuracy_seen` and `accuracy_first` with the shape (tasks, 2), over all curricula.
    by_task: Floats
    alpha: float


def chance_of(rows: pd.DataFrame, catalogue: Catalogue) -> Chance:
    """Take chance from the results' own column, or else from their scenario and curricula."""
    task_count = catalogue.task_counts.max()
    taught = np.stack([(catalogue.task_of <= task).sum(axis=1) for task in range(task_count)], 1)
    indices, tasks = rows.curriculum_index.to_numpy(), rows.task.to_numpy(int)
    among_all = 1 / taught[indices, tasks - 1]
    # In the other scenarios an image is scored among the classes of its own task.
    usual = np.where(rows.scenario == "class", among_all, tasks * among_all)
    chances = pd.Series(np.where(rows.chance.isna(), usual, rows.chance))
    seen = chances.groupby(tasks).mean().reindex(range(1, task_count + 1)).to_numpy()
    # Only where all classes compete do later tasks add choices for the first task's images.
    first = seen if np.allclose(chances, among_all, atol=1e-3) else np.full(task_count, seen[0])
    is_last = tasks == catalogue.task_counts[indices]
    return Chance(np.column_stack([seen, first]), float(chances[is_last].mean()))


def level_of(alphas: Floats, chance: Chance) -> Level:
    """Scores below chance count as the floor too."""
    if not len(alphas := alphas[~np.isnan(alphas)]):
        return ""
    low, high = (
        (gap.round(TIE_DECIMALS) <= MARGIN).mean() for gap in (alphas - chance.alpha, 1 - alphas)
    )
    if max(low, high) >= MOST:
        return "at floor" if low >= MOST else "at ceiling"
    return "near floor" if low >= HALF else "near ceiling" if high >= HALF else ""
