"""Time every order of 10 classes, as on a GPU. This needs only numpy and torch.

The features are random, in Fashion-MNIST's sizes. Run with: python -m benchmarks.ten_classes
"""

import argparse
import time

import numpy as np

from analysis.continual import sources
from analysis.continual.data import Data
from analysis.continual.engine import Engine
from analysis.continual.orders import one_class_per_task

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learner", default="vanilla")
    parser.add_argument("--chunks", type=int, help="stop after so many, and extrapolate")
    given, rng, curricula = parser.parse_args(), np.random.default_rng(0), one_class_per_task(10)
    centres = rng.normal(0, 0.2, (10, 512))
    sides = ([rng.normal(c, 1, (n, 512)).astype(np.float32) for c in centres] for n in (6000, 1000))
    data, done, started = Data(list("0123456789"), *sides), 0, time.perf_counter()
    for chunk in curricula.chunks()[: given.chunks]:
        # A worker sets up anew for each chunk.
        engine = Engine(data, sources.parse(given.learner))
        done += len(engine.sweep(curricula.take(chunk)))
        took_s = time.perf_counter() - started
        print(
            f"{done:,} of {curricula.count:,} in {took_s:.0f} s on {engine.device}; at this rate "
            f"all take {took_s * curricula.count / done / 60:.1f} minutes",
            flush=True,
        )
