"""Where a backbone learns, a learner's examples are images, or the inputs of its last block."""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core import code_versions
from stimuli import features
from stimuli.backbones import batches

from . import cache
from .class_features import Backbone, Images, Progress, open_image


def version() -> int:
    return code_versions.version_of(__name__)


def network(backbone: Backbone, train: str) -> Any:
    """Return the part of the backbone that learns."""
    whole = _whole(backbone)
    # The import is here so that the web process never loads torch.
    from stimuli.backbones.trainable import for_training

    return for_training(whole, only_last_block=train == "last-block")


def inputs(
    backbone: Backbone, train: str, classes: Sequence[Images], on_progress: Progress
) -> list[str]:
    """Return, for each class, the hash of what `network` takes for its images."""
    starts = np.cumsum([0, *map(len, classes)]).tolist()

    @functools.cache
    def preparer() -> Any:
        whole = _whole(backbone)
        from stimuli.backbones.trainable import LastBlock, Trunk

        if train == "all":
            return whole
        # This refuses an unsuitable backbone before its images are read.
        LastBlock(whole)
        return Trunk(whole)

    def prepare(images: Images, done: int) -> NDArray[Any]:
        def report(count: int) -> None:
            on_progress(done + count, starts[-1])

        size_px = backbone.image_px
        return np.concatenate(
            batches.extract_all(preparer().prepare, open_image, images, report, size_px=size_px)
        )

    hashes = []
    for images, done in zip(classes, starts, strict=False):
        digest = hashlib.sha256(np.ascontiguousarray(images).tobytes()).hexdigest()
        key = cache.make_key(version(), dataclasses.asdict(backbone), train, digest)
        hashes.append(cache.get_or_compute(key, functools.partial(prepare, images, done)))
    return hashes


def _whole(backbone: Backbone) -> Any:
    features.require_torch()
    from stimuli.backbones.trainable import WholeBackbone

    with features.weights_file(backbone.weights_sha256) as path:
        return WholeBackbone(backbone.name, path, backbone.image_px)
