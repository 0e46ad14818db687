"""This module extracts and caches the features of each class, with a backbone or its ablations."""

import dataclasses
import functools
import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from core import code_versions, storage
from stimuli import features

from . import cache

IMAGES_PER_BATCH = 32

# An array holds either the images' pixels or the hashes of stored images.
Images = NDArray[Any]
Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Backbone:
    name: str
    weights_sha256: str = ""
    # The default is the size that the backbone was trained on.
    image_px: int | None = None
    variant: Literal["", "earlier-layer", "random-weights", "trained"] = ""
    # Only the variants `random-weights` and `trained` use the seed and the epochs.
    seed: int | None = None
    epochs: int = 0


def extract_features(
    backbone: Backbone, classes: Sequence[Images], on_progress: Progress
) -> list[str]:
    """Return, for each class, the hash of its stored feature vectors."""
    digests = [hashlib.sha256(np.ascontiguousarray(each).tobytes()).hexdigest() for each in classes]
    inputs = dataclasses.asdict(backbone), digests if backbone.variant == "trained" else None
    starts = np.cumsum([0, *map(len, classes)]).tolist()
    network = functools.cache(lambda: _network(backbone, classes, on_progress))

    def vectors(images: Images, done: int) -> NDArray[np.float32]:
        batches = []
        for start in range(0, len(images), IMAGES_PER_BATCH):
            on_progress(done + start, starts[-1])
            batch = list(map(open_image, images[start : start + IMAGES_PER_BATCH]))
            if backbone.variant == "earlier-layer":
                batches.append(network().extract_earlier_features(batch))
            else:
                batches.append(network().extract_features(batch)[0])
        return np.concatenate(batches)

    version = code_versions.version_of(__name__, features.__name__)
    return [
        cache.get_or_compute(
            cache.make_key(version, inputs, digest), functools.partial(vectors, images, done)
        )
        for images, digest, done in zip(classes, digests, starts, strict=False)
    ]


def _network(backbone: Backbone, classes: Sequence[Images], on_progress: Progress) -> Any:
    network = features.load_network(
        backbone.name, backbone.weights_sha256, size_px=backbone.image_px, random_seed=backbone.seed
    )
    if backbone.variant == "trained":
        labels = np.repeat(np.arange(len(classes)), list(map(len, classes)))
        images = np.concatenate(classes)
        network.train(lambda index: open_image(images[index]), labels, backbone.epochs, on_progress)
    return network


def open_image(image: Any) -> Image.Image:
    if isinstance(image, str):
        return Image.open(io.BytesIO(storage.images.read(image)))
    return Image.fromarray(image)
