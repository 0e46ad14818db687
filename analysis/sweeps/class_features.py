"""Features of each class's images, from a backbone or one of its ablations. They are cached."""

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

# Either images' pixels, or the hashes of stored images.
Pictures = NDArray[Any]
Report = Callable[[int, int], None]


@dataclass(frozen=True)
class Backbone:
    name: str
    weights_sha256: str = ""
    # By default the size that it was trained on.
    image_px: int | None = None
    variant: Literal["", "earlier-layer", "random-weights", "trained"] = ""
    # For the last two.
    seed: int | None = None
    epochs: int = 0


def extract_features(backbone: Backbone, classes: Sequence[Pictures], report: Report) -> list[str]:
    """For each class, the hash of its stored vectors."""
    digests = [hashlib.sha256(np.ascontiguousarray(each).tobytes()).hexdigest() for each in classes]
    inputs = dataclasses.asdict(backbone), digests if backbone.variant == "trained" else None
    starts = np.cumsum([0, *map(len, classes)]).tolist()
    network = functools.cache(lambda: _network(backbone, classes, report))

    def vectors(pictures: Pictures, done: int) -> NDArray[np.float32]:
        found = []
        for start in range(0, len(pictures), IMAGES_PER_BATCH):
            report(done + start, starts[-1])
            images = list(map(open_picture, pictures[start : start + IMAGES_PER_BATCH]))
            is_earlier = backbone.variant == "earlier-layer"
            found.append(
                network().extract_earlier_features(images)
                if is_earlier
                else network().extract_features(images)[0]
            )
        return np.concatenate(found)

    version = code_versions.version_of(__name__, features.__name__)
    return [
        cache.computed(
            cache.key_of(version, inputs, digest), functools.partial(vectors, pictures, done)
        )
        for pictures, digest, done in zip(classes, digests, starts, strict=False)
    ]


def _network(backbone: Backbone, classes: Sequence[Pictures], report: Report) -> Any:
    network = features.load_network(
        backbone.name, backbone.weights_sha256, size_px=backbone.image_px, random_seed=backbone.seed
    )
    if backbone.variant == "trained":
        labels = np.repeat(np.arange(len(classes)), list(map(len, classes)))
        pictures = np.concatenate(classes)
        network.train(lambda place: open_picture(pictures[place]), labels, backbone.epochs, report)
    return network


def open_picture(picture: Any) -> Image.Image:
    if isinstance(picture, str):
        return Image.open(io.BytesIO(storage.images.read(picture)))
    return Image.fromarray(picture)
