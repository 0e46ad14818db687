"""The command, the admin and the notebook plan a simulation and lay out its table in this way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import costs, scenarios
from .features import Material
from .options import SimulationOptions
from .orders import Orders
from .selection import Selection
from .sources import Source

COLUMNS = (
    *("source", "run", "curriculum", "task", "accuracy_seen", "accuracy_first"),
    *("head", "scenario", "chance"),
)
DECIMALS = 10


@dataclass(frozen=True)
class Plan:
    selection: Selection
    sources: list[Source]
    estimate: str


class Label(NamedTuple):
    """This is what the table says of a stored source, whose name may follow older defaults."""

    name: str
    head: str
    scenario: str


def plan(material: Material, options: SimulationOptions, *, has_gpu: bool) -> Plan:
    """Check the sweep and estimate its cost, or raise ValueError if it could not be finished."""
    selection = material.select(options)
    sizes, sources = material.sizes(selection.classes), material.sources(options)
    speed = costs.GPU if has_gpu else costs.CPU
    estimate = costs.check_sweep(
        selection.curricula, sizes, sources, options.seeds, speed, options.max_hours
    )
    return Plan(selection, sources, estimate)


def rows(
    source: Source | Label,
    seed: int,
    orders: Orders,
    classes: Sequence[str],
    accuracies: NDArray[np.float64],
    chances: Sequence[float],
) -> dict[str, Any]:
    """Return the table's columns for one run on some curricula."""
    orders, count = orders.compact(), orders.rows.size
    columns = [
        [source.name] * count,
        [seed] * count,
        np.array(orders.texts(classes), object).repeat(orders.task_count).tolist(),
        [*range(1, orders.task_count + 1)] * orders.count,
        *accuracies.round(DECIMALS).reshape(-1, 2).T.tolist(),
        [source.head] * count,
        [source.scenario] * count,
        scenarios.chance(source.scenario, orders, chances).round(DECIMALS).ravel().tolist(),
    ]
    return dict(zip(COLUMNS, columns, strict=True))
