"""This job gives the designers their features from the cache, and stores their rankings."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from analysis.continual.data import Data, Vectors
from analysis.continual.designers import Ranking, designing
from analysis.continual.designers.options import METRICS, DesignerOptions
from analysis.continual.designers.planning import Plan
from analysis.continual.selection import Selection
from analysis.models import DesignerRun
from core import storage
from jobs.running import Attempt
from stimuli import features

from . import example_sets, runs
from .class_features import Backbone

SHOWN = 10


def run(attempt: Attempt, work_id: int) -> None:
    stored = DesignerRun.objects.get(pk=work_id)
    options, selection = DesignerOptions(**stored.options), runs.load_selection(stored.selection)
    example_set, classes = example_sets.load(stored), selection.classes

    def sample_vectors(designer: str) -> Sequence[Vectors]:
        if designer in METRICS:
            return example_set.sample_vectors(classes, attempt, options.seed)
        assert example_set.backbone
        ablated = _ablated(example_set.backbone, designer.removeprefix("designer-"), options)
        return example_set.sample_with_backbone(ablated, classes, attempt, options.seed)

    def load_data() -> Data:
        return example_sets.load_data(classes, example_set.vectors(classes, attempt))

    if "search" in options.designers:
        features.require_torch()
    plan = Plan(example_set, options, selection)
    rankings = designing.rank(plan, sample_vectors, load_data, attempt.report)
    stored.results = [_result(name, each, selection) for name, each in rankings.items()]
    stored.save(update_fields=["results"])
    attempt.report(len(rankings), len(rankings))


def _ablated(backbone: Backbone, variant: Any, options: DesignerOptions) -> Backbone:
    if variant == "other-backbone":
        return Backbone(options.other_backbone, image_px=backbone.image_px)
    if variant == "earlier-layer":
        return dataclasses.replace(backbone, variant=variant)
    epochs = options.backbone_epochs if variant == "trained" else 0
    return Backbone(backbone.name, "", backbone.image_px, variant, options.seed, epochs)


def _result(name: str, ranking: Ranking, selection: Selection) -> dict[str, Any]:
    best, count = ranking.best(SHOWN), ranking.orders.count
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
        "warnings": list(designing.cautions(name, ranking)),
        **({"head": ranking.head} if ranking.head else {}),
    }
