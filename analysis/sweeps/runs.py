"""Simulations and designer runs are saved, started and read back in the same way."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from analysis.continual import costs
from analysis.continual.data import Data
from analysis.continual.options import TrainingOptions
from analysis.continual.orders import Grouping, Orders, Task, membership
from analysis.continual.selection import Selection
from analysis.continual.sources import Source
from analysis.models import CurriculumRun
from core import storage
from stimuli import features

from .example_sets import ExampleSet
from .question_features import Questions

if TYPE_CHECKING:
    from analysis.continual.engine import Engine

# A sample of long curricula can have millions of tasks, which go into a file instead.
MAX_TASKS_IN_ROW = 1000


class _PackedTasks(Sequence[Task]):
    """Each row has a bit for each class. A chunk unpacks only the few tasks that it uses."""

    def __init__(self, bits: NDArray[np.uint8]) -> None:
        self._bits = bits

    def __len__(self) -> int:
        return len(self._bits)

    def __getitem__(self, index: Any) -> Any:
        return tuple(np.unpackbits(self._bits[index]).nonzero()[0].tolist())


def start(
    run: CurriculumRun,
    kind: str,
    example_set: ExampleSet,
    selection: Selection,
    options: TrainingOptions,
) -> None:
    example_set.save(run, selection.classes)
    run.selection, run.options = dump_selection(selection), options.model_dump()
    run.title = run.title[:150]
    # Stored jobs have the id under this name.
    run.start_job(kind, "work_id")


def dump_selection(selection: Selection) -> dict[str, Any]:
    curricula, common = selection.curricula, {"classes": selection.classes}
    if isinstance(curricula, Grouping):
        return common | {"units": curricula.units, "sizes": curricula.sizes}
    rows = storage.store_array(curricula.rows)
    if len(curricula.tasks) <= MAX_TASKS_IN_ROW:
        return common | {"tasks": curricula.tasks, "rows": rows}
    members = membership(curricula.tasks, len(selection.classes))
    return common | {"members": storage.store_array(np.packbits(members, axis=1)), "rows": rows}


def load_selection(saved: dict[str, Any]) -> Selection:
    if "units" in saved:
        units = tuple(map(tuple, saved["units"]))
        return Selection(saved["classes"], Grouping(units, tuple(saved["sizes"])))
    tasks: Sequence[Task]
    if "members" in saved:
        tasks = _PackedTasks(storage.load_array(saved["members"]))
    else:
        tasks = list(map(tuple, saved["tasks"]))
    return Selection(saved["classes"], Orders(tasks, storage.load_array(saved["rows"])))


def summary(run: CurriculumRun) -> str:
    selection, saved = load_selection(run.selection), run.origin
    classes, count = ", ".join(selection.classes), costs.format_count(selection.curricula.count)
    text = f"{count} curricula of {selection.curricula.task_count} tasks, over {classes}."
    if run.options["sample"] and isinstance(selection.curricula, Orders):
        text += " They are a random sample."
    if backbone := saved.get("backbone"):
        text += f" Features from {backbone['name']} at {backbone['image_px']} px."
    elif "questions" in saved:
        text += f" Examples: {Questions(**saved['questions']).describe()}."
    elif run.features:
        text += f" Features: {run.features}."
    return f"{text} Seed {run.options['seed']}."


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def asks_for_gpu(options: TrainingOptions) -> bool:
    """Go by the option alone, since the web process cannot see its workers' devices."""
    return options.device == "cuda"


def has_gpu(options: TrainingOptions) -> bool:
    """Say whether this process will use a GPU, or raise ValueError if it cannot as asked."""
    features.require_torch()
    from analysis.continual.engine import choose_device

    return choose_device(options.device).type == "cuda"


def engine(
    data: Data, source: Source, seed: int, options: TrainingOptions, network: Any = None
) -> "Engine":
    features.require_torch()
    # The import is here so that the web process never imports torch.
    from analysis.continual.engine import Engine

    return Engine(data, source, seed, options.device, options.memory_bytes, network=network)
