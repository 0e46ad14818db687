"""Time and check everything that runs on a GPU. Run with: python -m benchmarks.gpu [PART ...]

Each part takes under 10 minutes, and compares some of its results with the processor's. Nothing is
downloaded: the features, images and weights are random, in Fashion-MNIST's sizes. With --small it
tries the same code at a small size, on a processor if there is no GPU.
"""

import argparse
import contextlib
import time
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import torch

from analysis.continual import sources
from analysis.continual.data import Data
from analysis.continual.engine import Engine
from analysis.continual.fast import products, trainer
from analysis.continual.orders import one_class_per_task

# A sweep that is still going after this long is stopped, and says how far it got.
LIMIT_S = 8 * 60
BACKBONE = "resnet18"


class Sizes(NamedTuple):
    class_count: int
    # These are for each class: the examples with features, and the images that a backbone learns.
    train_count: int
    test_count: int
    learnt_image_count: int
    extracted_image_count: int
    image_px: int
    # A network that learns takes every order of this many classes.
    network_class_count: int


FULL, SMALL = Sizes(10, 6000, 1000, 640, 20_000, 64, 5), Sizes(5, 200, 50, 8, 64, 32, 2)


class Runner:
    def __init__(self, sizes: Sizes) -> None:
        self.sizes, self.device = sizes, "cuda" if torch.cuda.is_available() else "cpu"

    def orders(self) -> None:
        """Sweep every order of all the classes, to the end."""
        self._sweep(self._features(self.sizes.class_count), "vanilla", LIMIT_S)

    def replay(self) -> None:
        """Sweep with the learners whose heads are stacked, on two classes fewer."""
        data = self._features(self.sizes.class_count - 2)
        for learner in ("replay", "er-ace", "der++"):
            self._sweep(data, learner, LIMIT_S / 3)

    def extraction(self) -> None:
        from PIL import Image

        from stimuli.backbones import batches
        from stimuli.backbones.network import Network

        shape = self.sizes.extracted_image_count, 28, 28
        pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)

        def extract(device: str, images: Any, size_px: int) -> tuple[Any, float]:
            network = Network(BACKBONE, None, device, size_px=size_px, random_seed=0)
            started = time.perf_counter()
            found = batches.extract_all(
                lambda batch: network.extract_features(batch)[0],
                Image.fromarray,
                images,
                size_px=size_px,
            )
            return np.concatenate(found), len(images) / (time.perf_counter() - started)

        for size_px, images in ((self.sizes.image_px, pixels), (224, pixels[: len(pixels) // 4])):
            (found, rate), (expected, _) = (
                extract(*each, size_px) for each in ((self.device, images), ("cpu", images[:16]))
            )
            print(
                f"Extraction at {size_px} px: {rate:,.0f} images a second. Features differ from "
                f"the processor's by at most {np.abs(found[:16] - expected).max():.1e}."
            )

    def autograd(self) -> None:
        sizes = self.sizes
        self._sweep(self._features(sizes.network_class_count), "vanilla:head=mlp", LIMIT_S / 4)
        from stimuli.backbones.trainable import WholeBackbone, for_training

        whole, rng = WholeBackbone(BACKBONE, None, sizes.image_px, 0), np.random.default_rng(0)
        shape = sizes.learnt_image_count, sizes.image_px, sizes.image_px, 3
        # Each class has its own brightness, so there is something to learn.
        tops = np.linspace(128, 256, sizes.network_class_count, dtype=int)
        train, test = ([rng.integers(0, top, shape, np.uint8) for top in tops] for _ in range(2))
        data = Data(list(map(str, tops)), train, test)  # type: ignore[arg-type]
        network = for_training(whole, only_last_block=False)
        self._sweep(data, "replay:train=all", LIMIT_S / 2, network)

    def _features(self, class_count: int) -> Data:
        rng = np.random.default_rng(0)
        centres = rng.normal(0, 0.2, (class_count, 1, 512)).astype(np.float32)
        train, test = (
            list(centres + rng.standard_normal((class_count, count, 512), np.float32))
            for count in (self.sizes.train_count, self.sizes.test_count)
        )
        return Data(list(map(str, range(class_count))), train, test)

    def _sweep(self, data: Data, learner: str, limit_s: float, network: Any = None) -> None:
        curricula, source = one_class_per_task(len(data.classes)), sources.parse(learner)
        done, first, started = 0, None, time.perf_counter()

        def check_time(*_: int) -> None:
            if time.perf_counter() - started > limit_s:
                raise TimeoutError

        # Even a processor then runs the code that a GPU runs.
        as_on_a_gpu = mock.patch.object(trainer, "arithmetic_for", return_value=products)
        with as_on_a_gpu, contextlib.suppress(TimeoutError):
            for chunk in curricula.chunks():
                # A worker sets up anew for each chunk.
                engine = Engine(data, source, device=self.device, network=network)
                found = engine.sweep(curricula.take(chunk), check_time)
                done, first = done + len(found), found[-1] if first is None else first
        took_s = time.perf_counter() - started
        line = f"{learner}: {done:,} of {curricula.count:,} orders in {took_s:.0f} s."
        if first is not None:
            reference = Engine(data, source, device="cpu", network=network, uses_autograd=True)
            gap = np.abs(reference.sweep(curricula.take(curricula.chunks()[0][-1:])) - first).max()
            line += f" One order's accuracies are within {gap:.4f} of the processor's."
        print(line, flush=True)


if __name__ == "__main__":
    parts = ["orders", "replay", "extraction", "autograd"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--small", action="store_true", help="try the code, and time nothing much")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(parts):
        parser.error(f"There is no part {unknown.pop()}.")
    if not (torch.cuda.is_available() or given.small):
        parser.error("torch finds no CUDA GPU here. Add --small to try the code on the processor.")
    runner = Runner(SMALL if given.small else FULL)
    print(f"On {torch.cuda.get_device_name() if runner.device == 'cuda' else 'the processor'}:")
    for name in given.parts or parts:
        getattr(runner, name)()
