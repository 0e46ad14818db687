"""This module gives the search real learners to train. None of them sees the test set."""

import dataclasses

import numpy as np

from analysis.continual.data import Data
from analysis.continual.engine import Engine
from analysis.continual.orders import Orders
from analysis.continual.sources import Source
from analysis.stats.effectiveness import MEASURES, Floats

from . import Progress, Ranking, search
from .planning import Plan

# A linear head cannot memorise a class that has this many examples for each feature.
MIN_EXAMPLES_PER_FEATURE = 4


def run(plan: Plan, data: Data, on_progress: Progress) -> dict[str, Ranking]:
    """Search for each learner's best curricula, and return the rankings by their names."""
    sources, rankings = plan.search_sources, {}
    total = plan.search_budget * len(sources)
    for number, source in enumerate(sources):

        def report(done: int, _: int, before: int = number * plan.search_budget) -> None:
            on_progress(before + done, total)

        name = "search" if source.name == "vanilla" else f"search:{source.name}"
        rankings[name] = _search(plan, data, source, report)
    return rankings


def _search(plan: Plan, data: Data, source: Source, on_progress: Progress) -> Ranking:
    options, budget = plan.options, plan.search_budget
    data, scored_on = _without_test_set(data, source)
    done, seeds_used = 0, set()

    def simulate(orders: Orders, seed: int) -> Floats:
        nonlocal done
        engine = Engine(data, source, seed, options.device, options.memory_bytes)
        found = engine.sweep(
            orders, lambda more, _: on_progress(done + more, budget), ends_only=True
        )
        done += sum(orders.sorted().nodes_by_depth)
        seeds_used.add(seed)
        return found

    seeds = range(options.seed, options.seed + options.seeds)
    rng, curricula = np.random.default_rng([options.seed, 2]), plan.selection.curricula
    ranking = search.search(simulate, curricula, budget, rng, seeds, options.search_for)
    count = len(seeds_used)
    note = (
        f"It trained {done:,} tasks of {source.name}, with {count} seed{'s' * (count > 1)}. Its "
        f"scores estimate {MEASURES[options.search_for]} on {scored_on}, and flatter the best: "
        "simulate those for their test scores."
    )
    return dataclasses.replace(ranking, note=note, head=source.head)


def _without_test_set(data: Data, source: Source) -> tuple[Data, str]:
    """Return the data on which to search, and words for the examples that score a curriculum.

    The training examples give a third of the noise of a held-out tenth. They also leave each run
    the same as in a simulation with its seed. But they will not do if the head can memorise them.
    """
    has_many = min(map(len, data.train)) >= MIN_EXAMPLES_PER_FEATURE * data.width
    if has_many and source.is_linear and not data.answers:
        return Data(data.classes, data.train, data.train), "the training examples"
    return data.for_validation(), "a held-out tenth of the training examples"
