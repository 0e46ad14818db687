import dataclasses
from typing import Any

import numpy as np

from analysis.continual.designers import Ranking, distances, search, top
from analysis.continual.designers.options import DesignerOptions
from analysis.continual.orders import Grouping, Orders
from analysis.continual.selection import Selection
from analysis.models import DesignerRun
from analysis.stats.effectiveness import TIE_DECIMALS, Floats, alpha_and_beta, f_score
from core import storage
from jobs.running import Attempt

from . import example_sets, runs
from .class_features import Backbone
from .designer_runs import METRICS, PlannedRun, search_budget

MAX_IN_FULL, DEFAULT_TOP = 40_320, 100
SHOWN = 10
MEAN_DISTANCES = (
    "There are no prototypes to average, so two tasks are as far apart as their classes on average."
)


def run(attempt: Attempt, work_id: int) -> None:
    stored = DesignerRun.objects.get(pk=work_id)
    options, selection = DesignerOptions(**stored.options), runs.load_selection(stored.selection)
    planned = PlannedRun(example_sets.load(stored), options, selection)
    curricula = selection.curricula
    is_long = isinstance(curricula, Grouping) and curricula.count > MAX_IN_FULL
    count = options.top or (DEFAULT_TOP if is_long else None)
    rankings: dict[str, Ranking] = {}
    for name in options.designers:
        if name == "search":
            rankings |= _run_searches(planned, attempt)
        elif name == "random":
            rankings[name] = _rank_at_random(planned, count)
        else:
            rankings[name] = _rank_by_paper(planned, name, count, attempt)
    stored.results = [_result(name, each.best(count), selection) for name, each in rankings.items()]
    stored.save(update_fields=["results"])
    attempt.report(len(rankings), len(rankings))


def _rank_by_paper(planned: PlannedRun, name: str, count: int | None, attempt: Attempt) -> Ranking:
    example_set, options, selection = planned.example_set, planned.options, planned.selection
    classes, seed = selection.classes, options.seed
    if isinstance(example_set, example_sets.DistanceFile):
        class_distances = distances.Distances(example_set.between(classes))
    else:
        if name in METRICS:
            examples = example_set.sample_vectors(classes, attempt, seed)
        else:
            assert example_set.backbone
            ablated = _ablated(example_set.backbone, name.removeprefix("designer-"), options)
            examples = example_set.sample_with_backbone(ablated, classes, attempt, seed)
        metric = METRICS.get(name, "cosine")
        class_distances = distances.measure(classes, examples, metric, attempt.report)
    ranking = top.rank(class_distances, selection.curricula, count, options.seed, attempt.report)
    sizes = set(map(len, ranking.orders.tasks))
    if class_distances.prototypes is None and len(sizes) == 1 < max(sizes):
        return dataclasses.replace(ranking, note=f"{ranking.note} {MEAN_DISTANCES}".strip())
    return ranking


def _ablated(backbone: Backbone, variant: Any, options: DesignerOptions) -> Backbone:
    if variant == "other-backbone":
        return Backbone(options.other_backbone, image_px=backbone.image_px)
    if variant == "earlier-layer":
        return dataclasses.replace(backbone, variant=variant)
    epochs = options.backbone_epochs if variant == "trained" else 0
    return Backbone(backbone.name, "", backbone.image_px, variant, options.seed, epochs)


def _rank_at_random(planned: PlannedRun, count: int | None) -> Ranking:
    # This stream is not the one that drew any sample, with which it would otherwise agree.
    curricula, rng = planned.selection.curricula, np.random.default_rng([planned.options.seed, 1])
    if count and isinstance(curricula, Grouping):
        orders = curricula.sample(count, rng)
    else:
        orders = curricula.take(range(curricula.count))
    return Ranking(orders, rng.random(orders.count))


def _run_searches(planned: PlannedRun, attempt: Attempt) -> dict[str, Ranking]:
    """Run one search for each learner. None of them is given the test set."""
    example_set, options, selection = planned.example_set, planned.options, planned.selection
    vectors = example_set.vectors(selection.classes, attempt)
    data = example_sets.load_data(selection.classes, vectors).for_validation()
    learners, budget = example_set.sources(options), search_budget(options, selection)
    done, rankings = 0, {}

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
        rankings[name] = dataclasses.replace(ranking, note=note, head=source.head)
    return rankings


def _result(name: str, ranking: Ranking, selection: Selection) -> dict[str, Any]:
    best, count = ranking.best(SHOWN), ranking.orders.count
    warnings = [f"{name}: {ranking.note}"] if ranking.note else []
    if count > 1 and np.ptp(ranking.scores.round(TIE_DECIMALS)) == 0:
        warnings.append(
            f"All {count:,} curricula listed tie for {name}, so their order means nothing."
        )
    return {
        "name": name,
        "selection": runs.dump_selection(Selection(selection.classes, ranking.orders)),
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
