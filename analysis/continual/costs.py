"""A sweep's cost is estimated from its sizes, so that one too large is refused at once."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from stimuli.backbones.costs import extraction_s

from . import scenarios
from .learners import BufferLearner, Learner
from .orders import MAX_CHUNKS, MIN_CHUNK_CURRICULA, Curricula, Grouping, Orders
from .sources import OWN_HEAD, Source

MAX_CURRICULA = 4_000_000
MAX_RESULT_ROWS = 500_000_000
MAX_PARTS = 10_000
MAX_BACKBONE_INPUT_BYTES = 4 * 1024**3


class NetworkSize(NamedTuple):
    weight_count: int
    # This counts the multiplications and additions that take one example through the network.
    operations: float


class DataSizes(NamedTuple):
    # Both sequences have a count for each class.
    train_counts: Sequence[int]
    test_counts: Sequence[int]
    width: int
    # Where examples have answers of their own, these are what a guess scores on each class,
    # and the number of different answers.
    chances: Sequence[float] = ()
    answer_count: int = 0
    # The size is 0 if there are no images. The count leaves out those known to have features.
    image_px: int = 0
    images_to_extract: int = 0
    own_network: NetworkSize | None = None


class EngineSpeed(NamedTuple):
    operations_per_s: float
    weight_updates_per_s: float
    # A step takes at least this long, however few heads take it together.
    min_step_s: float


class DeviceSpeed(NamedTuple):
    name: str
    fast: EngineSpeed
    autograd: EngineSpeed


# benchmarks/curricula.py and benchmarks/learning_networks.py print estimates beside the real times.
CPU = DeviceSpeed("2 processor cores", EngineSpeed(1.2e11, 2e9, 1e-5), EngineSpeed(1e11, 1e9, 3e-4))
# For ten classes the first speed gives 1.5 to 2 times what an H200 takes. The second is a guess.
GPU = DeviceSpeed("a GPU", EngineSpeed(2e13, 4e10, 8e-5), EngineSpeed(1e13, 2e10, 1e-3))
NODE_S, BLOCK_S, ROW_S, PART_S = 1e-5, 5e-4, 3e-6, 0.2
# Every backbone is taken for ResNet-18, whose last block sees one position for each 32 × 32 px.
RESNET_WEIGHTS, RESNET_OPERATIONS_PER_PIXEL, LAST_BLOCK_WEIGHTS = 11_200_000, 72_000, 4_700_000


def training_s(curricula: Curricula, sizes: DataSizes, source: Source, speed: DeviceSpeed) -> float:
    """Estimate the seconds that one seed takes to train on all the curricula."""
    task_count, learner = curricula.task_count, source.learner
    is_fast = source.suits_fast_engine(has_answers=bool(sizes.answer_count))
    rates, network = speed.fast if is_fast else speed.autograd, _network(source, sizes, task_count)
    chunk_count = min(-(-curricula.count // MIN_CHUNK_CURRICULA), MAX_CHUNKS)
    total_s = 0.0
    for depth, all_nodes in enumerate(curricula.nodes_by_depth):
        examples = sum(sizes.train_counts) / task_count * isinstance(learner, Learner)
        blocks = _distinct_task_count(curricula, depth) * chunk_count if is_fast else all_nodes
        if isinstance(learner, BufferLearner):
            blocks *= math.comb(task_count - 1, depth)
        if learner.ignores_order:
            examples *= depth + 1
            blocks = all_nodes = min(all_nodes, _set_count(curricula, depth, source) * chunk_count)
        nodes, steps = float(min(all_nodes, 10**300)), math.ceil(examples / source.batch_size)
        # The backward pass costs twice the forward one, except in the first layer.
        each_epoch = 2 if source.train == "head" and source.head != OWN_HEAD else 3
        passes = each_epoch * source.epochs * learner.relative_cost + (source.train != "head")
        tested = sum(sizes.test_counts) * (depth + 1) / task_count
        steps *= source.epochs
        node_s = (passes * examples + tested) * network.operations / rates.operations_per_s
        node_s += (steps + 1) * network.weight_count / rates.weight_updates_per_s + NODE_S
        block_s = steps * rates.min_step_s * learner.relative_cost + BLOCK_S
        total_s += nodes * node_s + min(nodes, blocks) * block_s
    return total_s


def curriculum_s(task_count: int, sizes: DataSizes, source: Source, speed: DeviceSpeed) -> float:
    one = Orders.from_curricula([[(each,) for each in range(task_count)]])
    return training_s(one, sizes, source, speed)


def preparation_s(sizes: DataSizes, sources: Sequence[Source], speed: DeviceSpeed) -> float:
    """Estimate the seconds to take the images through the backbone, before any training."""
    parts = {source.train for source in sources}
    count = sizes.images_to_extract * ("head" in parts)
    count += (sum(sizes.train_counts) + sum(sizes.test_counts)) * ("last-block" in parts)
    return extraction_s(count, sizes.image_px, has_gpu=speed is GPU) if count else 0


def check_sources(curricula: Curricula, sizes: DataSizes, sources: Sequence[Source]) -> None:
    """Raise ValueError if a source's scenario or network does not suit the examples."""
    image_count = sum(sizes.train_counts) + sum(sizes.test_counts)
    for source in sources:
        scenarios.output_count(source, curricula, len(sizes.train_counts), sizes.answer_count)
        if source.train == "head":
            continue
        if not sizes.image_px or sizes.answer_count:
            raise ValueError(
                f"train={source.train} needs a data set or a stimulus set, since a backbone "
                "learns from images. With features, use head=mlp."
            )
        if (size_bytes := 3 * sizes.image_px**2 * image_count) > MAX_BACKBONE_INPUT_BYTES:
            raise ValueError(
                f"train={source.train} would hold {image_count:,} images of {sizes.image_px} px in "
                f"{size_bytes / 1024**3:.1f} GiB of memory, and the limit is "
                f"{MAX_BACKBONE_INPUT_BYTES // 1024**3} GiB. Use fewer classes or smaller images."
            )


def check_sweep(
    curricula: Curricula,
    sizes: DataSizes,
    sources: Sequence[Source],
    seeds: int,
    speed: DeviceSpeed,
    max_hours: float,
) -> str:
    """Return a sentence on the sweep's cost, or raise ValueError if it passes a limit."""
    check_sources(curricula, sizes, sources)
    runs, count = len(sources) * seeds, curricula.count
    rows, first_s = count * curricula.task_count * runs, preparation_s(sizes, sources, speed)
    total_s = first_s + seeds * sum(training_s(curricula, sizes, each, speed) for each in sources)
    total_s += min(rows, 10**300) * ROW_S + runs * PART_S
    cost = (
        f"{format_count(count)} curricula × {runs} {'run' if runs == 1 else 'runs'} give "
        f"{format_count(rows)} rows, in an estimated {format_duration(total_s)} on {speed.name}."
    )
    if first_s:
        cost += f" That includes {format_duration(first_s)} to extract features, unless cached."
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
    each_s += curricula.task_count * runs * ROW_S
    fitting = min((max_hours * 3600 - first_s - runs * PART_S) / each_s, count // 2, 1000)
    offer = f" Try a random sample, such as --sample {int(fitting)}." if fitting >= 2 else ""
    raise ValueError(f"{cost} {limit}{offer}")


def format_duration(seconds: float) -> str:
    for unit, unit_s in (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * unit_s:
            return f"{format_count(int(float(f'{min(seconds / unit_s, 1e300):.2g}')))} {unit}"
    return f"{max(round(seconds), 2)} seconds"


def format_count(count: int) -> str:
    return f"{count:,}" if count < 10**15 else f"{Decimal(count):.1e}"


def _network(source: Source, sizes: DataSizes, task_count: int) -> NetworkSize:
    if source.head == OWN_HEAD and sizes.own_network:
        return sizes.own_network
    sharing = task_count if source.scenario == "domain" else 1
    outputs = sizes.answer_count or len(sizes.train_counts) // sharing
    outputs = max(outputs, scenarios.PAPER_OUTPUTS * (source.head == "paper"))
    weights = outputs * sizes.width
    if source.head == "mlp":
        weights = source.hidden * (sizes.width + outputs)
    operations = 2.0 * weights
    if source.train == "all":
        weights += RESNET_WEIGHTS
        operations += RESNET_OPERATIONS_PER_PIXEL * sizes.image_px**2
    elif source.train == "last-block":
        side = math.ceil(sizes.image_px / 32)
        weights += LAST_BLOCK_WEIGHTS
        # Winograd's method takes a quarter of the multiplications on the smallest maps.
        operations += 2 * LAST_BLOCK_WEIGHTS * side**2 / (4 if 2 <= side <= 4 else 1)
    return NetworkSize(weights, operations)


def _distinct_task_count(curricula: Curricula, depth: int) -> int:
    if isinstance(curricula, Grouping):
        return math.comb(len(curricula.units), curricula.sizes[depth])
    return len(curricula.tasks)


def _set_count(curricula: Curricula, depth: int, source: Source) -> int:
    """Count, at most, the different things that a learner may have been taught by this depth."""
    if isinstance(curricula, Grouping) and (
        source.scenario == "class" or max(curricula.sizes) == 1
    ):
        return math.comb(len(curricula.units), sum(curricula.sizes[: depth + 1]))
    return math.comb(_distinct_task_count(curricula, depth), depth + 1) or curricula.count
