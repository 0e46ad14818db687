"""This module checks and starts a designer run, and writes its table. `designer_job` runs it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User

from analysis.continual import costs
from analysis.continual.designers import budget
from analysis.continual.designers.options import DesignerOptions
from analysis.continual.options import TrainingOptions
from analysis.continual.selection import Selection
from analysis.models import DesignerRun
from core import storage
from core.tables.cells import escape_formula

from . import example_sets, runs
from .example_sets import ExampleSet

METRICS = {
    "designer": "cosine",
    "designer-euclidean": "euclidean",
    "designer-transport": "transport",
}


@dataclass(frozen=True)
class PlannedRun:
    example_set: ExampleSet
    options: DesignerOptions
    selection: Selection

    def start(self, owner: User | None) -> DesignerRun:
        title = f"{self.example_set.name}: {', '.join(self.options.designers)}"
        designer_run = DesignerRun(owner=owner, title=title)
        runs.start(designer_run, "design_curricula", self.example_set, self.selection, self.options)
        return designer_run


def plan(
    example_set: ExampleSet,
    options: DesignerOptions,
    uses_gpu: Callable[[TrainingOptions], bool] = runs.asks_for_gpu,
) -> PlannedRun:
    """Check the run, and raise ValueError if it could not be finished."""
    selection, names = example_set.select(options), options.designers
    if isinstance(example_set, example_sets.DistanceFile):
        if unsupported := [name for name in names if name not in ("designer", "random")]:
            raise ValueError(
                f"{unsupported[0]} needs features, and {example_set.name} has only distances."
            )
        return PlannedRun(example_set, options, selection)
    unsupported = [name for name in names if name not in (*METRICS, "random", "search")]
    if unsupported and not example_set.backbone:
        raise ValueError(
            f"{unsupported[0]} needs images, and {example_set.name} has only features."
        )
    sizes = example_set.sizes(selection.classes)
    if "search" in names:
        curricula, speed = selection.curricula, costs.GPU if uses_gpu(options) else costs.CPU
        if min(sizes.train_counts) < 2:
            raise ValueError("search needs two or more training examples of each class.")
        if (paths := search_budget(options, selection) / curricula.task_count) < 1:
            raise ValueError(f"search needs a budget of {curricula.task_count} or more tasks.")
        total_s = paths * sum(
            costs.curriculum_s(curricula.task_count, sizes, each, speed)
            for each in example_set.sources(options)
        )
        if total_s > options.max_hours * 3600:
            raise ValueError(
                f"search would take an estimated {costs.format_duration(total_s)} on {speed.name}, "
                f"and the limit (--max-hours) is {options.max_hours:g} hours. Lower its budget."
            )
    return PlannedRun(example_set, options, selection)


def table(designer_run: DesignerRun) -> Iterator[str]:
    """Yield the scores as CSV, with each source's best first. Only `search` has a head."""
    results = designer_run.results or ()
    extra_columns = ["head"] if any("head" in each for each in results) else []
    yield runs.as_csv([["source", "curriculum", "score", *extra_columns]])
    for result in results:
        (texts, scores), cells = load_scores(result), [result.get(key) for key in extra_columns]
        rows = zip(map(escape_formula, texts), scores, strict=True)
        yield runs.as_csv((result["name"], *row, *cells) for row in rows)


def load_scores(result: dict[str, Any]) -> tuple[list[str], list[float]]:
    listed = runs.load_selection(result["selection"])
    texts = listed.curricula.take(range(listed.curricula.count)).texts(listed.classes)
    return texts, storage.load_array(result["scores"]["score"]).round(12).tolist()


def search_budget(options: DesignerOptions, selection: Selection) -> int:
    return options.search_budget or budget.default(selection.curricula)
