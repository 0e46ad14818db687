"""Checks and starts a designer run, and writes its table. `ranking` does the work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User

from analysis.continual import costs
from analysis.continual.options import DesignerOptions, Training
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
class Plan:
    origin: ExampleSet
    options: DesignerOptions
    selection: Selection

    def start(self, owner: User | None) -> DesignerRun:
        work = DesignerRun(
            owner=owner, title=f"{self.origin.name}: {', '.join(self.options.designers)}"
        )
        runs.start(work, "design_curricula", self.origin, self.selection, self.options)
        return work


def plan(
    origin: ExampleSet,
    options: DesignerOptions,
    uses_gpu: Callable[[Training], bool] = runs.asks_for_gpu,
) -> Plan:
    """Raises ValueError for whatever could not be finished."""
    selection, names = origin.select(options), options.designers
    if isinstance(origin, example_sets.DistanceFile):
        if unfit := [name for name in names if name not in ("designer", "random")]:
            raise ValueError(f"{unfit[0]} needs features, and {origin.name} has only distances.")
        return Plan(origin, options, selection)
    unfit = [name for name in names if name not in (*METRICS, "random", "search")]
    if unfit and not origin.backbone:
        raise ValueError(f"{unfit[0]} needs images, and {origin.name} has only features.")
    sizes = origin.sizes(selection.classes)
    if "search" in names:
        curricula, speed = selection.curricula, costs.GPU if uses_gpu(options) else costs.CPU
        if min(sizes.train_counts) < 2:
            raise ValueError("search needs two or more training examples of each class.")
        if (paths := search_budget(options, selection) / curricula.task_count) < 1:
            raise ValueError(f"search needs a budget of {curricula.task_count} or more tasks.")
        total_s = paths * sum(
            costs.path_s(curricula.task_count, sizes, each, speed)
            for each in origin.sources(options)
        )
        if total_s > options.max_hours * 3600:
            raise ValueError(
                f"search would take an estimated {costs.duration(total_s)} on {speed.name}, and "
                f"the limit (--max-hours) is {options.max_hours:g} hours. Lower its budget."
            )
    return Plan(origin, options, selection)


def table(work: DesignerRun) -> Iterator[str]:
    """The scores as CSV, each source's best first. Only `search` trains a head."""
    results = work.results or ()
    further = ["head"] if any("head" in each for each in results) else []
    yield runs.as_csv([["source", "curriculum", "score", *further]])
    for result in results:
        rows, cells = zip(*scores_of(result), strict=True), [result.get(key) for key in further]
        yield runs.as_csv(
            (result["name"], escape_formula(text), score, *cells) for text, score in rows
        )


def scores_of(result: dict[str, Any]) -> tuple[list[str], list[float]]:
    """One source's curricula, and their scores."""
    listed = runs.selection_of(result["selection"])
    texts = listed.curricula.take(range(listed.curricula.count)).texts(listed.classes)
    return texts, storage.load_array(result["scores"]["score"]).round(12).tolist()


def search_budget(options: DesignerOptions, selection: Selection) -> int:
    return options.search_budget or costs.default_search_budget(selection.curricula)
