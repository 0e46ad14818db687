"""This module checks and starts a designer run, and writes its table. `designer_job` runs it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User

from analysis.continual.designers import SCORE_DECIMALS, planning
from analysis.continual.designers.options import DesignerOptions
from analysis.continual.options import TrainingOptions
from analysis.continual.selection import Selection
from analysis.models import DesignerRun
from core import storage
from core.tables.cells import escape_formula

from . import runs
from .example_sets import ExampleSet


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
    has_images = bool(example_set.backbone)
    checked = planning.plan(
        example_set, options, has_images=has_images, has_gpu=lambda: uses_gpu(options)
    )
    return PlannedRun(example_set, options, checked.selection)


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
    return texts, storage.load_array(result["scores"]["score"]).round(SCORE_DECIMALS).tolist()
