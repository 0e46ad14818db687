"""A source is one ranking of curricula: a group of people's, a learner's or a designer's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.stats import rankings
from analysis.stats.catalogue import Catalogue
from analysis.stats.effectiveness import MEASURES, Floats, Indices, alpha_and_beta
from analysis.stats.runs import Runs, means_by

from .inputs import ACCURACIES, MAX_ROWS

Kind = Literal["people", "learner", "designer"]
PEOPLE = re.compile(r"(?<![a-z])(humans?|people|participants?|simulated|preview)(?![a-z])", re.I)
# A run has the first of these outcomes that applies to it.
OUTCOMES = ("excluded", "under_way", "unfinished", "unscored", "usable")


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    kind: Kind
    # Each measure has a score for every curriculum. A designer's score stands for both F and α.
    scores: Mapping[str, Floats]
    # This marks the curricula that the source was meant to cover.
    is_planned: NDArray[np.bool_]
    runs: Runs | None = None
    # The mean `accuracy_seen` and `accuracy_first` have the shape (curricula, tasks, 2).
    curves: Floats | None = None
    # Every run that began has a row, with its `curriculum_index`, `block` and `outcome`.
    roster: pd.DataFrame | None = None
    # This is None unless some excluded runs could be scored.
    runs_with_excluded: Runs | None = None
    trials_left_out: int = 0
    # Each named group of curricula, such as best or worst, has their indices here.
    groups: Mapping[str, Indices] = field(default_factory=dict)
    # The counts have a row for each true class and a column for each answer.
    confusions: pd.DataFrame | None = None
    # This names the head that was trained, if the inputs say.
    head: str = ""

    @property
    def is_simulated(self) -> bool:
        return self.kind == "people" and "simulated" in self.name.casefold()

    @property
    def is_ablation(self) -> bool:
        return self.kind == "designer" and self.name.startswith("designer-")

    @property
    def is_secondary(self) -> bool:
        return self.is_ablation or (self.kind, self.name) == ("designer", "random")

    def covered(self, measure: str = "alpha") -> Indices:
        return np.flatnonzero(~np.isnan(self.scores[measure]))

    def ranks(self, measure: str) -> bool:
        return not rankings.all_tie(self.scores[measure])


def kind_of(name: str, is_scores: bool) -> Kind:
    return "designer" if is_scores else "people" if PEOPLE.search(name) else "learner"


def from_scores(name: str, rows: pd.DataFrame, catalogue: Catalogue) -> Source:
    if rows.curriculum_index.duplicated().any():
        raise ValueError(f"{name} cannot be pooled: two inputs score the same curriculum.")
    scores = np.full(len(catalogue), np.nan)
    scores[rows.curriculum_index] = rows.score
    return Source(
        name, "designer", dict.fromkeys(MEASURES, scores), _has(rows.curriculum_index, catalogue)
    )


def from_results(name: str, kind: Kind, rows: pd.DataFrame, catalogue: Catalogue) -> Source:
    """Build a source from rows with a `curriculum_index`, and the `part` of pooled inputs."""
    # On a column of plain text, pandas would take each run's `max` slowly in Python.
    rows = rows.astype({"status": pd.CategoricalDtype(ordered=True)})
    # A finisher who returned the study is a dropout, even in the analysis with the excluded.
    is_only_excluded = rows.excluded & rows.unusable_reason.isin(["", "excluded"])
    rows["has_left"] = ~(rows.usable | is_only_excluded)
    # Runs are numbered in sorted order, so that the order of the rows changes no random draw.
    by_run = rows.groupby(["curriculum_index", "run", "part"])
    numbers, tasks = by_run.ngroup().to_numpy(), rows.task.to_numpy(int) - 1
    roster = by_run.agg(
        excluded=("excluded", "any"),
        has_left=("has_left", "any"),
        status=("status", "max"),
        left_out=("trials_left_out", "sum"),
    ).reset_index()
    if len(roster) * catalogue.task_counts.max() > MAX_ROWS:
        raise ValueError(f"{name} is past the limit of {MAX_ROWS:,} for runs × tasks.")
    accuracies = np.full((len(roster), catalogue.task_counts.max(), 2), np.nan)
    accuracies[numbers, tasks] = rows[ACCURACIES]
    _check_once(name, kind, roster, accuracies)

    indices = roster.curriculum_index.to_numpy()
    last = catalogue.task_counts[indices] - 1
    ends = np.stack([accuracies[:, 0], accuracies[np.arange(len(roster)), last]], axis=1)
    values = np.column_stack(alpha_and_beta(ends))
    is_finished = (roster.status == "finished") & (by_run.task.max().to_numpy() == last + 1)
    is_finished &= ~roster.has_left
    is_scored = is_finished & ~np.isnan(values).any(axis=1)
    tests = [roster.excluded, roster.status == "in_progress", ~is_finished, ~is_scored]
    roster["outcome"] = np.select(tests, OUTCOMES[:-1], OUTCOMES[-1])
    has_seeds = kind == "learner" and roster.run.nunique() <= len(roster) / 2
    roster["block"] = pd.factorize(roster.run if has_seeds else roster.part, sort=True)[0]

    def runs_of(chosen: pd.Series) -> Runs:
        blocks = pd.factorize(roster.block[chosen], sort=True)[0]
        return Runs(len(catalogue), indices[chosen], values[chosen], blocks, has_seeds)

    is_usable = roster.outcome == "usable"
    runs = runs_of(is_usable)
    return Source(
        name,
        kind,
        runs.scores,
        _has(roster.curriculum_index, catalogue),
        runs,
        means_by(runs.curricula, accuracies[is_usable], len(catalogue)),
        roster[["curriculum_index", "block", "outcome"]],
        runs_of(is_scored) if (is_scored & roster.excluded).any() else None,
        int(roster.left_out[is_usable].sum()),
    )


def _check_once(name: str, kind: Kind, roster: pd.DataFrame, accuracies: Floats) -> None:
    """Refuse a run given twice. Two labs may both have a P0001, but not with the same answers."""
    identities = roster[["curriculum_index", "run"]]
    if kind == "people":
        identities = identities.join(pd.DataFrame(accuracies.reshape(len(roster), -1).round(9)))
    is_twice = identities.duplicated() & ~np.isnan(accuracies).all(axis=(1, 2))
    for run in roster.run[is_twice][:1]:
        raise ValueError(f"{name} cannot be pooled: two inputs have its run {run}.")


def _has(indices: pd.Series, catalogue: Catalogue) -> NDArray[np.bool_]:
    return np.isin(np.arange(len(catalogue)), indices)
