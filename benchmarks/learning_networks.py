"""Time 120 orders with a network that learns, beside Avalanche on the same network and examples.

It needs the `benchmarks` extra. Run with: python -m benchmarks.learning_networks [NETWORK ...]
"""

import argparse
import time
from statistics import median
from typing import Any

import numpy as np
from PIL import Image

from analysis.continual import costs, sources
from analysis.continual.data import Data
from analysis.continual.engine import Engine
from analysis.continual.orders import one_class_per_task
from stimuli.backbones import DEFAULT_BACKBONE, batches, datasets
from stimuli.backbones.trainable import LastBlock, Trunk, WholeBackbone, for_training

from . import fashion_features
from .curricula import sizes_of

IMAGE_PX, TURNS = 64, 2
# Each has its setting and, to keep the run short, the training images that it takes of each class.
NETWORKS = {
    "mlp": ("head=mlp", 0),
    "last-block": ("train=last-block", 384),
    "all": ("train=all", 32),
}


def load(name: str, train_count: int) -> tuple[Data, Any, Any]:
    """Return the examples, the part of the backbone that learns, and that part as timm gives it."""
    if name == "mlp":
        return fashion_features.load(range(5)), None, None
    whole, is_part = WholeBackbone(DEFAULT_BACKBONE, None, IMAGE_PX), name == "last-block"
    prepare, classes = (
        (Trunk(whole) if is_part else whole).prepare,
        fashion_features.DATASET.classes[:5],
    )
    sides = datasets.load(fashion_features.DATASET, None, fashion_features.FOLDER)
    # The test keeps its share of a sixth.
    train, test = (
        [
            np.concatenate(batches.extract_all(prepare, Image.fromarray, side[c][:count]))
            for c in classes
        ]
        for side, count in zip(sides, (train_count, train_count // 6), strict=True)
    )
    usual = LastBlock(whole) if is_part else whole
    return Data(classes, train, test), for_training(whole, only_last_block=is_part), usual


def beside_avalanche(name: str, learner: str) -> None:
    from .avalanche_continual import AvalancheRun

    setting, train_count = NETWORKS[name]
    (data, network, usual), source = load(name, train_count), sources.parse(f"{learner}:{setting}")
    orders, places = one_class_per_task(5).take(range(120)), np.linspace(10, 110, TURNS, dtype=int)
    # Both libraries do some work only the first time.
    small = Data(data.classes, [e[:8] for e in data.train], [e[:8] for e in data.test])
    AvalancheRun(small, source, 0, usual).run(orders.to_list()[0][:1])
    Engine(small, source, 0, "cpu", network=network).sweep(orders.take(range(1)))

    started = time.perf_counter()
    ours = Engine(data, source, 0, "cpu", network=network).sweep(orders)
    ours_s, theirs_s, gap = time.perf_counter() - started, [], 0
    avalanche = AvalancheRun(data, source, 0, usual)
    for place in places:
        started = time.perf_counter()
        gap = max(gap, np.abs(avalanche.run(orders.to_list()[place]) - ours[place]).max())
        theirs_s.append(time.perf_counter() - started)
    sizes = sizes_of(data)._replace(width=512, image_px=IMAGE_PX)
    print(
        f"{source.name}, {len(data.train[0]):,} examples a class: 120 orders in {ours_s:.1f} s "
        f"(estimated {costs.training_s(orders, sizes, source, costs.CPU):.0f}), and one in "
        f"Avalanche in {median(theirs_s):.2f} s, so {120 * median(theirs_s) / ours_s:.1f}×. "
        f"Accuracies differ by at most {gap:.4f}, and α is {ours[:, -1, 0].min():.3f}–"
        f"{ours[:, -1, 0].max():.3f}.",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help=", ".join(NETWORKS))
    parser.add_argument("--learner", default="vanilla")
    given = parser.parse_args()
    if unknown := set(given.networks) - set(NETWORKS):
        parser.error(f"There is no network {unknown.pop()}.")
    for each in given.networks or NETWORKS:
        beside_avalanche(each, given.learner)
