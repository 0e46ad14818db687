"""This module simulates one search for the best curriculum, with the code that allocates people.

Scores and effects are on the scale from 0 to 1, as the search takes them.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from analysis.stats.effectiveness import Floats
from experiments.paradigms.common.stages import CONTROL, WINNER, Decision, Observation
from experiments.paradigms.curriculum.search import (
    CurriculumStaging,
    confirmation,
    model,
    positions,
)
from experiments.paradigms.curriculum.search.confirmation import Comparison
from experiments.paradigms.curriculum.settings import Settings

STAGING = CurriculumStaging()
# No result depends on this, since scores are not cut off at 0 or 1.
MEAN_SCORE = 0.6


@dataclass(frozen=True)
class World:
    # Each curriculum maps to its true gain over the mean curriculum.
    effects: Mapping[str, float]
    person_sd: float
    # The last person scores this much more than the first.
    drift: float = 0

    @property
    def best_gain(self) -> float:
        return max(self.effects.values())

    def draw_noise(self, count: int, rng: Generator) -> list[float]:
        """Return what each person in turn would score on the mean curriculum."""
        means = MEAN_SCORE + self.drift * np.linspace(-0.5, 0.5, count)
        return list(rng.normal(means, self.person_sd).tolist())


class StagedStudy(NamedTuple):
    winner: str
    # These are the search's people, without the confirmation's.
    observations: list[Observation]
    comparison: Comparison


def draw_effects(curricula: Sequence[str], residual_share: float, rng: Generator) -> Floats:
    """Draw effects with mean 0 and standard deviation 1.

    The residual share of their variance is each curriculum's own, and the rest is a sum of terms
    for each class and the task that teaches it.
    """
    table = positions.indicators(tuple(curricula))
    terms = _standard(table @ rng.normal(size=table.shape[1]))
    residuals = rng.normal(size=len(curricula))
    return _standard((1 - residual_share) ** 0.5 * terms + residual_share**0.5 * residuals)


def run_staged(world: World, settings: Settings, rng: Generator) -> StagedStudy:
    curricula, noise = list(world.effects), iter(world.draw_noise(settings.participants, rng))
    decisions: list[Decision] = []
    observations: list[Observation] = []
    confirming: dict[str, list[float]] = {WINNER: [], CONTROL: []}
    for stage, size in enumerate(STAGING.stage_sizes(settings), start=1):
        decisions.append(decision := STAGING.decide(settings, curricula, decisions, observations))
        for arm in _arms_in_turn(decision, size, rng):
            condition = decision.draw_condition(arm, curricula, rng)
            score = world.effects[condition] + next(noise)
            if decision.is_confirmation:
                confirming[arm].append(score)
            else:
                observations.append(Observation(stage, condition, score))
    comparison = confirmation.compare(confirming[WINNER], confirming[CONTROL])
    return StagedStudy(decisions[-1].still_in[0], observations, comparison)


def run_balanced(world: World, people: int, rng: Generator) -> list[Observation]:
    """A balanced study is one stage, in which every curriculum has room."""
    everything = Decision(still_in=[], places=dict.fromkeys(world.effects, people))
    arms = _arms_in_turn(everything, people, rng)
    return [
        Observation(1, arm, world.effects[arm] + noise)
        for arm, noise in zip(arms, world.draw_noise(people, rng), strict=True)
    ]


def best_by_model(
    world: World, observations: Sequence[Observation], machines: Mapping[str, model.Ranking] = {}
) -> str:
    fit = model.fit(list(world.effects), observations, machines)
    return fit.curricula[fit.effects.argmax()]


def best_by_means(observations: Sequence[Observation]) -> str:
    scores = defaultdict(list)
    for each in observations:
        scores[each.condition].append(each.score)
    return max(scores, key=lambda condition: fmean(scores[condition]))


def _arms_in_turn(decision: Decision, people: int, rng: Generator) -> list[str]:
    """Each newcomer takes an open arm at random, so the open arms fill in a random order."""
    arms: list[str] = []
    taken = Counter[str]()
    while len(arms) < people:
        rng.shuffle(open_arms := decision.open_arms(taken))
        arms += open_arms
        taken.update(open_arms)
    return arms[:people]


def _standard(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / values.std())
