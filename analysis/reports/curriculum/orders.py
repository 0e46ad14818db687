"""The model of orders estimates each curriculum from everyone's scores.

Its estimates are smoothed, and may contain a machine's ranking. So they go into no test, no
reliability and no measure of agreement, which all use raw scores.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.stats.catalogue import Catalogue
from analysis.stats.effectiveness import Floats, Indices
from analysis.stats.rankings import all_tie
from analysis.stats.runs import means_by
from experiments.paradigms.common.stages import Observation
from experiments.paradigms.curriculum.search import model
from experiments.paradigms.curriculum.settings import MAX_CLASSES

from .draws import Draws
from .searches import CONFIRMATION
from .sources import Source

# The model has a term for each class in each task. Any study's design is within these limits.
MAX_TERMS, MAX_TERMS_TIMES_CURRICULA = MAX_CLASSES**2, 5_000_000
STANDARD_ERRORS_IN_INTERVAL = 1.96


@dataclass(frozen=True)
class Orders:
    """The arrays go by curriculum, as in the fit."""

    fit: model.Fit
    chances_of_best: Floats
    # These are the plain mean and the number of the scores that were fitted.
    raw_means: Floats
    counts: Indices
    has_confirmation: bool

    @property
    def best_first(self) -> Indices:
        return np.argsort(-self.fit.effects.round(9), kind="stable")

    @cached_property
    def scores(self) -> Floats:
        """This has the score that these people would be expected to get on each curriculum."""
        return (self.fit.mean_score + self.fit.effects).clip(0, 1)

    def interval(self, row: int) -> tuple[float, float]:
        return interval(float(self.fit.effects[row]), float(self.fit.standard_errors[row]))


def interval(value: float, standard_error: float) -> tuple[float, float]:
    margin = STANDARD_ERRORS_IN_INTERVAL * standard_error
    return value - margin, value + margin


def is_too_large(source: Source, catalogue: Catalogue) -> bool:
    terms = len(catalogue.classes) * catalogue.task_counts[source.is_planned].max()
    return bool(terms > MAX_TERMS or terms * source.is_planned.sum() > MAX_TERMS_TIMES_CURRICULA)


def estimate(source: Source, draws: Draws, *, with_confirmation: bool) -> Orders | None:
    """Return None unless people in one stage or version have scores on different curricula."""
    people = source.finishers
    people = people[(people.stage < CONFIRMATION) | with_confirmation]
    can_compare = (people.groupby("block").curriculum_index.nunique() > 1).any()
    if not can_compare or is_too_large(source, draws.catalogue):
        return None
    planned = np.flatnonzero(source.is_planned)
    texts = [draws.catalogue.texts[index] for index in planned]
    rows = np.searchsorted(planned, people.curriculum_index)
    # Pooled versions of a design have a mean each, as stages do.
    observations = map(Observation, people.block + 1, map(texts.__getitem__, rows), people.score)
    rankings = {
        machine: scores
        for machine, scores in source.rankings.items()
        if not all_tie(model.standardise(texts, scores))
    }
    fit = model.fit(texts, list(observations), rankings)
    return Orders(
        fit,
        fit.chances_of_best(draws.stream(f"chances {source.name}")),
        means_by(rows, people.score.to_numpy(), len(texts)),
        np.bincount(rows, minlength=len(texts)),
        bool((people.stage == CONFIRMATION).any()),
    )
