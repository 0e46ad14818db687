"""This module extracts and caches the features of each class, with a backbone or its ablations."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from core import code_versions
from stimuli import features
from stimuli.backbones import batches

from . import cache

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
        on_progress(done, starts[-1])
        results = batches.extract_all(
            functools.partial(_vectors, network(), backbone),
            open_image,
            images,
            lambda count: on_progress(done + count, starts[-1]),
            size_px=backbone.image_px,
        )
        return np.concatenate(results)

    version = code_versions.version_of(__name__, features.__name__)
    return [
        cache.get_or_compute(
            cache.make_key(version, inputs, digest), functools.partial(vectors, images, done)
        )
        for images, digest, done in zip(classes, digests, starts, strict=False)
    ]


def _vectors(network: Any, backbone: Backbone, images: list[Image.Image]) -> Any:
    if backbone.variant == "earlier-layer":
        return network.extract_earlier_features(images)
    return network.extract_features(images)[0]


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
    return features.open_stored_image(image) if isinstance(image, str) else Image.fromarray(image)
