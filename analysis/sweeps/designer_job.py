"""Designers' rankings, as a job."""

import dataclasses
from typing import Any

import numpy as np

from analysis.continual.designers import Ranking, distances, search, top
from analysis.continual.options import DesignerOptions
from analysis.continual.orders import Grouping, Orders
from analysis.continual.selection import Selection
from analysis.models import DesignerRun
from analysis.stats.effectiveness import TIE_DECIMALS, Floats, alpha_and_beta, f_score
from core import storage
from jobs.running import Attempt

from . import example_sets, runs
from .class_features import Backbone
from .designer_runs import METRICS, Plan, search_budget

MAX_IN_FULL, DEFAULT_TOP = 40_320, 100
SHOWN = 10
MEAN_DISTANCES = (
    "There are no prototypes to average, so two tasks are as far apart as their classes on average."
)


def run(attempt: Attempt, work_id: int) -> None:
    work = DesignerRun.objects.get(pk=work_id)
    planned = Plan(
        example_sets.load(work), DesignerOptions(**work.options), runs.selection_of(work.selection)
    )
    curricula = planned.selection.curricula
    is_long = isinstance(curricula, Grouping) and curricula.count > MAX_IN_FULL
    count = planned.options.top or (DEFAULT_TOP if is_long else None)
    rankings: dict[str, Ranking] = {}
    for name in planned.options.designers:
        if name == "search":
            rankings |= _searched(planned, attempt)
        else:
            rankings[name] = (
                _random(planned, count)
                if name == "random"
                else _paper(planned, name, count, attempt)
            )
    work.results = [
        _result(name, each.best(count), planned.selection) for name, each in rankings.items()
    ]
    work.save(update_fields=["results"])
    attempt.report(len(rankings), len(rankings))


def _paper(planned: Plan, name: str, count: int | None, attempt: Attempt) -> Ranking:
    origin, options, selection = planned.origin, planned.options, planned.selection
    if isinstance(origin, example_sets.DistanceFile):
        apart = distances.Distances(origin.between(selection.classes))
    else:
        if name in METRICS:
            examples = origin.sampled(selection.classes, attempt, options.seed)
        else:
            assert origin.backbone
            ablated = _ablated(origin.backbone, name.removeprefix("designer-"), options)
            examples = origin.described(ablated, selection.classes, attempt, options.seed)
        apart = distances.measure(
            selection.classes, examples, METRICS.get(name, "cosine"), attempt.report
        )
    ranking = top.rank(apart, selection.curricula, count, options.seed, attempt.report)
    sizes = set(map(len, ranking.orders.tasks))
    if apart.prototypes is None and len(sizes) == 1 < max(sizes):
        return dataclasses.replace(ranking, note=f"{ranking.note} {MEAN_DISTANCES}".strip())
    return ranking


def _ablated(backbone: Backbone, variant: Any, options: DesignerOptions) -> Backbone:
    if variant == "other-backbone":
        return Backbone(options.other_backbone, image_px=backbone.image_px)
    if variant == "earlier-layer":
        return dataclasses.replace(backbone, variant=variant)
    epochs = options.backbone_epochs if variant == "trained" else 0
    return Backbone(backbone.name, "", backbone.image_px, variant, options.seed, epochs)


def _random(planned: Plan, count: int | None) -> Ranking:
    # Not the stream that drew any sample, with which it would otherwise agree.
    curricula, rng = planned.selection.curricula, np.random.default_rng([planned.options.seed, 1])
    if count and isinstance(curricula, Grouping):
        orders = curricula.sample(count, rng)
    else:
        orders = curricula.take(range(curricula.count))
    return Ranking(orders, rng.random(orders.count))


def _searched(planned: Plan, attempt: Attempt) -> dict[str, Ranking]:
    """One for each learner. None of them is given the test set."""
    origin, options, selection = planned.origin, planned.options, planned.selection
    vectors = origin.vectors(selection.classes, attempt)
    data = example_sets.load_data(selection.classes, vectors).for_validation()
    learners, budget = origin.sources(options), search_budget(options, selection)
    done, found = 0, {}

    def simulate(orders: Orders) -> Floats:
        nonlocal done
        accuracies = engine.sweep(
            orders, lambda more, _: attempt.report(done + more, budget * len(learners))
        )
        done += sum(orders.sorted().nodes_by_depth)
        alpha, beta = alpha_and_beta(accuracies)
        return f_score(alpha, beta) if options.search_for == "f" else alpha

    for source in learners:
        engine, before = runs.engine(data, source, options.seed, options), done
        rng = np.random.default_rng([options.seed, 2])
        ranking = search.search(simulate, selection.curricula, budget, rng)
        note = (
            f"It trained {done - before:,} tasks of {source.name}. Its scores are "
            f"{'F' if options.search_for == 'f' else 'α'} on a tenth of the training examples, and "
            "flatter the best: simulate those for their test scores."
        )
        name = "search" if source.name == "vanilla" else f"search:{source.name}"
        found[name] = dataclasses.replace(ranking, note=note, head=source.head)
    return found


def _result(name: str, ranking: Ranking, selection: Selection) -> dict[str, Any]:
    best, count = ranking.best(SHOWN), ranking.orders.count
    warnings = [f"{name}: {ranking.note}"] if ranking.note else []
    if count > 1 and np.ptp(ranking.scores.round(TIE_DECIMALS)) == 0:
        warnings.append(
            f"All {count:,} curricula listed tie for {name}, so their order means nothing."
        )
    return {
        "name": name,
        "selection": runs.stored(Selection(selection.classes, ranking.orders)),
        "scores": {"score": storage.store_array(ranking.scores)},
        "count": count,
        "is_whole": count == selection.curricula.count,
        "best": [
            {"curriculum": text, "score": score}
            for text, score in zip(
                best.orders.texts(selection.classes), best.scores.tolist(), strict=True
            )
        ],
        "warnings": warnings,
        **({"head": ranking.head} if ranking.head else {}),
    }
