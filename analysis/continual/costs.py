"""A sweep's cost is estimated from its sizes, so that one too large is refused at once."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from .draws import output_count
from .orders import MAX_CHUNKS, MIN_CHUNK_CURRICULA, Curricula, Grouping, Orders
from .sources import Source

MAX_CURRICULA = 4_000_000
MAX_RESULT_ROWS = 500_000_000
MAX_PARTS = 10_000
# A search's default budget is a share of the tree's nodes, within these bounds.
SEARCH_PERCENT = 4
MIN_SEARCH_CURRICULA, MAX_SEARCH_NODES = 20, 5000


class DataSizes(NamedTuple):
    # Both sequences have a count for each class.
    train_counts: Sequence[int]
    test_counts: Sequence[int]
    width: int


class DeviceSpeed(NamedTuple):
    name: str
    operations_per_s: float
    weight_updates_per_s: float
    # A step takes at least this long, however few heads take it together.
    min_step_s: float


# benchmarks/curricula.py prints these estimates beside the real times.
CPU = DeviceSpeed("2 processor cores", 7e10, 7e8, 8e-5)
# For benchmarks/ten_classes.py these estimates are 1.5 to 2 times what an H200 takes.
GPU = DeviceSpeed("a GPU", 2e13, 4e10, 8e-5)
NODE_S, ROW_S, PART_S = 1e-5, 3e-6, 0.2


def training_s(curricula: Curricula, sizes: DataSizes, source: Source, speed: DeviceSpeed) -> float:
    """Estimate the seconds that one seed takes to train on all the curricula."""
    class_count, task_count = len(sizes.train_counts), curricula.task_count
    weights = output_count(source.head, class_count) * (sizes.width + 1)
    examples = sum(sizes.train_counts) / task_count
    steps = math.ceil(examples / source.batch_size) * source.epochs
    chunk_count = min(-(-curricula.count // MIN_CHUNK_CURRICULA), MAX_CHUNKS)
    total_s = 0.0
    for depth, all_nodes in enumerate(curricula.nodes_by_depth):
        nodes = float(min(all_nodes, 10**300))
        tested = sum(sizes.test_counts) * (depth + 1) / task_count
        node_s = (4 * examples * source.epochs + 2 * tested) * weights / speed.operations_per_s
        node_s += steps * weights / speed.weight_updates_per_s + NODE_S
        blocks = _distinct_task_count(curricula, depth) * chunk_count
        if source.learner.reads_earlier_tasks:
            blocks *= math.comb(task_count - 1, depth)
        total_s += nodes * node_s + min(nodes, blocks) * steps * speed.min_step_s
    return total_s * source.learner.relative_cost


def curriculum_s(task_count: int, sizes: DataSizes, source: Source, speed: DeviceSpeed) -> float:
    one = Orders.from_curricula([[(each,) for each in range(task_count)]])
    return training_s(one, sizes, source, speed)


def check_sweep(
    curricula: Curricula,
    sizes: DataSizes,
    sources: Sequence[Source],
    seeds: int,
    speed: DeviceSpeed,
    max_hours: float,
) -> str:
    """Return a sentence on the sweep's cost, or raise ValueError if it passes a limit."""
    runs, count = len(sources) * seeds, curricula.count
    rows = count * curricula.task_count * runs
    total_s = seeds * sum(training_s(curricula, sizes, each, speed) for each in sources)
    total_s += min(rows, 10**300) * ROW_S + runs * PART_S
    cost = (
        f"{format_count(count)} curricula × {runs} {'run' if runs == 1 else 'runs'} give "
        f"{format_count(rows)} rows, in an estimated {format_duration(total_s)} on {speed.name}."
    )
    if count > MAX_CURRICULA or rows > MAX_RESULT_ROWS:
        limit = f"The limit is {MAX_CURRICULA:,} curricula and {MAX_RESULT_ROWS:,} rows."
    elif len(curricula.chunks()) * runs > MAX_PARTS:
        limit = f"The limit is {MAX_PARTS:,} chunks: use fewer learners or seeds at a time."
    elif total_s > max_hours * 3600:
        limit = f"That is too long: the limit (--max-hours) is {max_hours:g} hours."
    else:
        return cost
    # Sampled curricula share few prefixes, so each costs about as much as one trained alone.
    each_s = seeds * sum(curriculum_s(curricula.task_count, sizes, each, speed) for each in sources)
    fitting = min(max_hours * 3600 / each_s, count / 2, 1000)
    offer = f" Try a random sample, such as --sample {int(fitting)}." if fitting >= 2 else ""
    raise ValueError(f"{cost} {limit}{offer}")


def default_search_budget(curricula: Curricula) -> int:
    share = min(sum(curricula.nodes_by_depth) * SEARCH_PERCENT // 100, MAX_SEARCH_NODES)
    return max(share, MIN_SEARCH_CURRICULA * curricula.task_count)


def format_duration(seconds: float) -> str:
    for unit, unit_s in (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * unit_s:
            return f"{format_count(int(float(f'{min(seconds / unit_s, 1e300):.2g}')))} {unit}"
    return f"{max(round(seconds), 2)} seconds"


def format_count(count: int) -> str:
    return f"{count:,}" if count < 10**15 else f"{Decimal(count):.1e}"


def _distinct_task_count(curricula: Curricula, depth: int) -> int:
    if isinstance(curricula, Grouping):
        return math.comb(len(curricula.units), curricula.sizes[depth])
    return len(curricula.tasks)
