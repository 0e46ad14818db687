"""A profile holds the statistics of one source on its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from analysis.stats import contrasts, effects, permutations, rankings, reliability, staged_effects
from analysis.stats.effectiveness import MEASURES, f_score
from analysis.stats.effects import VarianceComponents
from analysis.stats.reliability import Reliability
from analysis.stats.runs import Runs

from .draws import PERMUTATIONS, SPLITS, Draws
from .searches import CONFIRMATION
from .sources import Source

MAX_PAIRED_SEEDS = 100


@dataclass(frozen=True)
class Profile:
    # Both are by measure. `first_task` has its share of the variance, and the share by chance.
    reliability: dict[str, Reliability | None]
    first_task: dict[str, tuple[float, float] | None]
    # These are the least and the greatest ρ between two seeds' rankings by F.
    between_seeds: tuple[float, float] | None
    # These describe how α varies between curricula, and test whether it does at all.
    components: VarianceComponents | None
    p_value: float | None
    p_corrected: float | None
    # This tests whether some curricula lose more people than others.
    p_attrition: float | None

    @property
    def order_matters(self) -> bool:
        return permutations.is_significant(self.p_corrected)

    def reliability_of(self, measure: str) -> float | None:
        return result.value if (result := self.reliability[measure]) else None


def build_profiles(sources: Sequence[Source], draws: Draws) -> dict[Source, Profile]:
    """Profile all sources but designers, correcting the tests among sources of one kind."""
    result = {}
    for kind in ("people", "learner"):
        family = {each: _profile(each, draws) for each in sources if each.kind == kind}
        adjusted = contrasts.holm([each.p_value for each in family.values()])
        for (source, profile), p in zip(family.items(), adjusted, strict=True):
            result[source] = replace(profile, p_corrected=p)
    return result


def _profile(source: Source, draws: Draws) -> Profile:
    runs, roster, rng = source.runs, source.roster, draws.stream(f"profile {source.name}")
    assert runs is not None
    assert roster is not None
    alphas = runs.values[:, 0], runs.curricula, runs.blocks
    ended = roster[roster.outcome != "under_way"]
    is_lost = (ended.outcome != "usable").to_numpy(float)
    losses = is_lost, ended.curriculum_index.to_numpy(), ended.block.to_numpy()
    first_tasks = draws.catalogue.first_tasks
    return Profile(
        reliability.split_half(runs, SPLITS, rng),
        {m: effects.share_explained(source.scores[m], first_tasks) for m in MEASURES},
        _between_seeds(runs),
        effects.variance_components(*alphas),
        _test_search(source, draws, rng)
        if source.search
        else effects.permutation_test(*alphas, PERMUTATIONS, rng),
        None,
        effects.permutation_test(*losses, PERMUTATIONS, rng) if is_lost.any() else None,
    )


def count_tested(source: Source) -> tuple[int, int]:
    """Count the runs and the curricula in the test of whether order matters."""
    if source.search is None:
        return len(source.runs or ()), len(source.covered())
    searched = _searchers(source)
    return len(searched), searched.curriculum_index.nunique()


def _test_search(source: Source, draws: Draws, rng: Generator) -> float | None:
    people = _searchers(source)
    task_of = draws.catalogue.task_of[people.curriculum_index.to_numpy()]
    alphas, stages = people.alpha.to_numpy(), people.stage.to_numpy()
    return staged_effects.permutation_test(alphas, task_of, stages, PERMUTATIONS, rng)


def _searchers(source: Source) -> pd.DataFrame:
    return source.finishers[source.finishers.stage < CONFIRMATION]


def _between_seeds(runs: Runs) -> tuple[float, float] | None:
    if not runs.blocks_are_seeds or not len(runs):
        return None
    scores = np.full((min(runs.unit_count, MAX_PAIRED_SEEDS), runs.curriculum_count), np.nan)
    used = runs.blocks < len(scores)
    scores[runs.blocks[used], runs.curricula[used]] = f_score(*runs.values[used].T)
    shared = scores[:, ~np.isnan(scores).any(axis=0)]
    if shared.shape[1] < rankings.MIN_CURRICULA:
        return None
    ranks = rankings.Rankings(shared).unit_ranks
    rhos = (ranks @ ranks.T)[np.triu_indices(len(ranks), 1)]
    rhos = rhos[~np.isnan(rhos)]
    return (float(rhos.min()), float(rhos.max())) if len(rhos) else None
