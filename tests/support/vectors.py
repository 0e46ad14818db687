"""Made-up features and data sets for continual learners."""

import gzip
import io
import struct

import numpy as np
import pytest

from analysis.continual.data import Data
from stimuli.backbones.datasets import SYSTEM_FOLDER

needs_fashion_mnist = pytest.mark.skipif(
    not (SYSTEM_FOLDER / "fashion-mnist").is_dir(),
    reason="Debian's package dataset-fashion-mnist is not installed.",
)


def overlapping(train_counts=(90, 140, 60, 115), width=12, test_count=400, seed=0):
    """Makes classes of unequal size, close enough together that every learner errs."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(0.6, 0.7, (len(train_counts), width))

    def draw(counts):
        pairs = zip(centres, counts, strict=True)
        return [rng.normal(centre, 1, (count, width)).astype(np.float32) for centre, count in pairs]

    names = [chr(ord("a") + place) for place in range(len(centres))]
    return Data(names, draw(train_counts), draw([test_count] * len(centres)))


def arrays(data):
    found = {}
    for suffix, side in (("", data.train), ("_test", data.test)):
        found[f"X{suffix}"] = np.concatenate(side)
        found[f"y{suffix}"] = np.repeat(data.classes, list(map(len, side)))
    return found


def npz(data=None, **changes):
    content = arrays(data or overlapping()) | changes
    np.savez(packed := io.BytesIO(), **{k: v for k, v in content.items() if v is not None})
    return packed.getvalue()


def write_mnist(folder, per_class=12, pack=gzip.compress, suffix=".gz"):
    """Writes a data set in MNIST's format, in which each class is a bright row in noise."""
    folder.mkdir(parents=True)
    for seed, side in enumerate(("train", "t10k")):
        labels = np.tile(np.arange(10, dtype=np.uint8), per_class)
        images = np.random.default_rng(seed).integers(0, 100, (len(labels), 28, 28), np.uint8)
        images[np.arange(len(labels)), 2 * labels + 4] = 255
        for name, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
            (folder / f"{side}-{name}-ubyte{suffix}").write_bytes(pack(header + array.tobytes()))
    return folder
