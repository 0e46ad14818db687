"""The command, the admin and the notebook check a designer run in this way, before any work."""

from collections.abc import Callable
from dataclasses import dataclass

from analysis.continual import costs
from analysis.continual.distance_files import DistanceTable
from analysis.continual.features import Material
from analysis.continual.orders import Curricula
from analysis.continual.selection import Selection
from analysis.continual.sources import Source

from . import budget
from .options import METRICS, DesignerOptions


@dataclass(frozen=True)
class Plan:
    material: Material
    options: DesignerOptions
    selection: Selection

    @property
    def search_sources(self) -> list[Source]:
        """The learners `all` include some that have no best order to search for."""
        sources = self.material.sources(self.options)
        return [each for each in sources if not each.learner.ignores_order]

    @property
    def search_budget(self) -> int:
        return self.options.search_budget or budget.default(self.selection.curricula)


def plan(
    material: Material, options: DesignerOptions, *, has_images: bool, has_gpu: Callable[[], bool]
) -> Plan:
    """Raise ValueError if the run could not be finished. Only a search calls `has_gpu`."""
    planned, names = Plan(material, options, material.select(options)), options.designers
    if isinstance(material, DistanceTable):
        if unsupported := [name for name in names if name not in ("designer", "random")]:
            raise ValueError(
                f"{unsupported[0]} needs features, and {material.name} has only distances."
            )
        return planned
    unsupported = [name for name in names if name not in (*METRICS, "random", "search")]
    if unsupported and not has_images:
        raise ValueError(f"{unsupported[0]} needs images, and {material.name} has only features.")
    sizes = material.sizes(planned.selection.classes)
    if "search" in names:
        _check_search(planned, sizes, costs.GPU if has_gpu() else costs.CPU)
    return planned


def _check_search(planned: Plan, sizes: costs.DataSizes, speed: costs.DeviceSpeed) -> None:
    curricula, sources = planned.selection.curricula, planned.search_sources
    if not sources:
        raise ValueError("search needs a learner for which order matters, such as vanilla.")
    if trained := [each.name for each in sources if each.train != "head"]:
        raise ValueError(f"search trains only heads, and {trained[0]} trains the backbone too.")
    costs.check_sources(curricula, sizes, sources)
    if min(sizes.train_counts) < 2:
        raise ValueError("search needs two or more training examples of each class.")
    if planned.search_budget < curricula.task_count:
        raise ValueError(f"search needs a budget of {curricula.task_count} or more tasks.")
    each_s = sum(_task_s(curricula, sizes, each, speed) for each in sources)
    total_s = costs.preparation_s(sizes, sources, speed) + planned.search_budget * each_s
    if total_s > (max_hours := planned.options.max_hours) * 3600:
        raise ValueError(
            f"search would take an estimated {costs.format_duration(total_s)} on {speed.name}, "
            f"and the limit (--max-hours) is {max_hours:g} hours. Lower its budget."
        )


def _task_s(
    curricula: Curricula, sizes: costs.DataSizes, source: Source, speed: costs.DeviceSpeed
) -> float:
    # The search tests on at most the training examples, and after only two of the tasks.
    count = curricula.task_count
    tested = sizes._replace(test_counts=[2 * each // count for each in sizes.train_counts])
    return costs.curriculum_s(count, tested, source, speed) / count
