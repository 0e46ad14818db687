"""A source is one ranking of curricula: a group of people's, a learner's or a designer's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.stats import rankings
from analysis.stats.catalogue import Catalogue
from analysis.stats.effectiveness import MEASURES, Floats, Indices, alpha_and_beta
from analysis.stats.runs import Runs, means_by

from . import levels
from .inputs import ACCURACIES, MAX_ROWS, AskLearner, MachineRankings
from .searches import Search

Kind = Literal["people", "learner", "designer"]
PEOPLE = re.compile(r"(?<![a-z])(humans?|people|participants?|simulated|preview)(?![a-z])", re.I)
# A run has the first of these outcomes that applies to it.
OUTCOMES = ("excluded", "under_way", "unfinished", "unscored", "usable")
FILLS_A_PLACE = ["unscored", "usable"]
# `alpha` and `score` are NaN unless the run was finished, and is usable or merely excluded.
ROSTER = ["curriculum_index", "block", "outcome", "stage", "arm", "alpha", "score"]


@dataclass(frozen=True, eq=False)
class Source:
    """A staged study's `scores` and `runs` are those of its first stage alone.

    Later stages hold only the orders that luck, the truth or a machine's ranking favoured, and may
    drift, so no statistic of rankings is valid on them. `whole` describes all the stages.
    """

    name: str
    kind: Kind
    # Each measure has a score for every curriculum. A designer's score stands for both F and α.
    scores: Mapping[str, Floats]
    # This marks the curricula that the source was meant to cover.
    is_planned: NDArray[np.bool_]
    runs: Runs | None = None
    # The mean `accuracy_seen` and `accuracy_first` have the shape (curricula, tasks, 2).
    curves: Floats | None = None
    # Every run that began has a row, with the columns ROSTER.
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
    scenario: str = "class"
    # A designer has no accuracy, and so no chance level.
    chance: levels.Chance | None = None
    # People may have their answers in the last test, and a learner a way to ask for its own.
    answers: pd.DataFrame | None = None
    ask: AskLearner | None = None
    # The model of orders takes this score of each person, and these machines as a head start.
    search_score: str = "alpha"
    rankings: MachineRankings = field(default_factory=dict)
    # These two are None unless the source is the people of a staged study.
    search: Search | None = None
    all_stages: Runs | None = None
    # This is set for the analysis that puts the excluded back.
    counts_excluded: bool = False

    @cached_property
    def whole(self) -> "Source":
        """This has the raw means of all the runs, to describe them and not to test them."""
        runs = self.all_stages
        return self if runs is None else replace(self, runs=runs, scores=runs.scores)

    @cached_property
    def finishers(self) -> pd.DataFrame:
        """This has the roster's rows for those who count and have a score."""
        assert self.roster is not None
        counts = (self.roster.outcome != "excluded") | self.counts_excluded
        return self.roster[counts & self.roster.score.notna()]

    @cached_property
    def level(self) -> levels.Level:
        return levels.level_of(self.whole.scores["alpha"], self.chance) if self.chance else ""

    def is_one_of(self, learners: Sequence[str]) -> bool:
        """A learner's name may go on with its settings, or with the table that it came from."""
        return self.kind == "learner" and re.split(r"[: ]", self.name.casefold())[0] in learners

    @property
    def is_simulated(self) -> bool:
        return self.kind == "people" and "simulated" in self.name.casefold()

    @property
    def is_ablation(self) -> bool:
        return self.kind == "designer" and self.name.startswith("designer-")

    @property
    def is_secondary(self) -> bool:
        return self.is_ablation or self.is_random

    @property
    def is_random(self) -> bool:
        return (self.kind, self.name) == ("designer", "random")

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


def from_results(
    name: str, kind: Kind, rows: pd.DataFrame, catalogue: Catalogue, search: Search | None = None
) -> Source:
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
        stage=("stage", "max"),
        arm=("confirmation_arm", "first"),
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
    blocks = roster.run if has_seeds else roster.stage if search else roster.part
    roster["block"] = pd.factorize(blocks, sort=True)[0]
    search_score = "mean" if (rows.search_score == "mean").all() else "alpha"
    roster["alpha"] = roster["score"] = np.where(is_finished, values[:, 0], np.nan)
    if search_score == "mean":
        roster["score"] = np.where(
            is_finished, _mean_of_tests(accuracies, indices, catalogue), np.nan
        )

    def runs_of(chosen: pd.Series) -> Runs:
        blocks = pd.factorize(roster.block[chosen], sort=True)[0]
        return Runs(len(catalogue), indices[chosen], values[chosen], blocks, has_seeds)

    is_usable = roster.outcome == "usable"
    is_compared = (roster.stage == 1) | (search is None)
    runs, everyone = runs_of(is_usable & is_compared), runs_of(is_usable)
    return Source(
        name,
        kind,
        runs.scores,
        _has(roster.curriculum_index, catalogue),
        runs,
        means_by(everyone.curricula, accuracies[is_usable], len(catalogue)),
        roster[ROSTER],
        runs_of(is_scored & is_compared) if (is_scored & roster.excluded).any() else None,
        int(roster.left_out[is_usable].sum()),
        scenario=rows.scenario.iloc[0],
        chance=levels.chance_of(rows, catalogue),
        search_score=search_score,
        search=search,
        all_stages=everyone if search else None,
    )


def _mean_of_tests(accuracies: Floats, indices: Indices, catalogue: Catalogue) -> Floats:
    """Average each run's `accuracy_seen`. A first task of one class has no test."""
    is_test = np.arange(accuracies.shape[1]) < catalogue.task_counts[indices, None]
    is_test[:, 0] = ((catalogue.task_of == 0).sum(axis=1) > 1)[indices]
    return np.asarray(accuracies[..., 0].mean(axis=1, where=is_test))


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
