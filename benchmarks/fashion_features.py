"""Fashion-MNIST's features are extracted once, into build/, with ResNet-18 at 64 px."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from analysis.continual.data import Data, Vectors
from core import code_versions
from stimuli.backbones import DEFAULT_BACKBONE, batches, datasets

FOLDER = Path(__file__).parents[1] / "build/fashion-mnist"
DATASET = datasets.find("fashion-mnist")


def file() -> Path:
    """Return the features of all ten classes as an npz file, such as the commands read."""
    path = FOLDER / f"features-{code_versions.version_of('stimuli.features')}.npz"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        train, test = datasets.load(DATASET, None, FOLDER)
        (x, y), (x_test, y_test) = _extract(train), _extract(test)
        np.savez(unfinished := FOLDER / "unfinished.npz", X=x, y=y, X_test=x_test, y_test=y_test)
        unfinished.rename(path)
    return path


def load(numbers: Sequence[int]) -> Data:
    names = [DATASET.classes[number] for number in numbers]
    with np.load(file()) as arrays:
        sides = [(arrays["X"], arrays["y"]), (arrays["X_test"], arrays["y_test"])]
    train, test = ([vectors[labels == name] for name in names] for vectors, labels in sides)
    return Data(names, train, test)


def _extract(by_class: dict[str, datasets.Pixels]) -> tuple[Vectors, NDArray[np.str_]]:
    from stimuli.backbones.network import Network

    network, pixels = Network(DEFAULT_BACKBONE, size_px=64), np.concatenate([*by_class.values()])
    vectors = batches.extract_all(
        lambda images: network.extract_features(images)[0], Image.fromarray, pixels, size_px=64
    )
    return np.concatenate(vectors), np.repeat([*by_class], [*map(len, by_class.values())])
