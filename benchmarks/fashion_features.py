"""Fashion-MNIST's features are extracted once, into build/, with ResNet-18 at 64 px."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from analysis.continual.data import Data
from core import code_versions
from stimuli.backbones import DEFAULT_BACKBONE, datasets

FOLDER = Path(__file__).parents[1] / "build/fashion-mnist"
# This file names the version of the code whose features are in the folder.
STAMP = FOLDER / "version"
DATASET = datasets.find("fashion-mnist")


def load(numbers: Sequence[int]) -> Data:
    names = [DATASET.classes[number] for number in numbers]
    version = str(code_versions.version_of("stimuli.features"))
    if not (STAMP.exists() and STAMP.read_text() == version):
        STAMP.unlink(missing_ok=True)
        _extract()
        STAMP.write_text(version)
    sides = ([np.load(FOLDER / f"{side}-{name}.npy") for name in names] for side in range(2))
    return Data(names, *sides)


def _extract() -> None:
    from stimuli.backbones.network import Network

    FOLDER.mkdir(parents=True, exist_ok=True)
    network, sides = Network(DEFAULT_BACKBONE, size_px=64), datasets.load(DATASET, None, FOLDER)
    for side, by_class in enumerate(sides):
        for name, pixels in by_class.items():
            batches = np.array_split(pixels, len(pixels) // 32)
            vectors = [
                network.extract_features(list(map(Image.fromarray, each)))[0] for each in batches
            ]
            np.save(FOLDER / f"{side}-{name}.npy", np.concatenate(vectors))
