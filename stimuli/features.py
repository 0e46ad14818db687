"""Finds and extracts a set's feature vectors. Extraction is a job that can be resumed."""

import functools
import io
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from django.db import transaction
from numpy.typing import NDArray
from PIL import Image

from core import storage
from core.errors import InputError
from jobs import lifecycle
from jobs.models import Job
from jobs.running import Attempt

from .backbones import DEFAULT_BACKBONE, batches, check_name, weight_files
from .backbones import require_torch as require_torch
from .backbones.weight_files import MAX_WEIGHTS_BYTES as MAX_WEIGHTS_BYTES
from .backbones.weight_files import read_weights as read_weights
from .models import FeatureSet, StimulusSet

IMAGES_PER_CHUNK = 256


def find(stimulus_set: StimulusSet, name: str) -> FeatureSet:
    """Return features of the current version, for new work. They may not be saved yet."""
    return _current_version_of(find_any_version(stimulus_set, name))


def find_any_version(stimulus_set: StimulusSet, name: str) -> FeatureSet:
    """Without a name, return the set's first features that have not failed.

    The default backbone's features are always found, but may not be saved yet.
    """
    known = list(stimulus_set.feature_sets.select_related("job"))
    for each in known:
        has_not_failed = each.is_ready or each.job is None or each.job.is_unfinished
        if each.name.casefold() == name.casefold() or (not name and has_not_failed):
            return each
    if name.casefold() in ("", DEFAULT_BACKBONE):
        default = _build(stimulus_set, DEFAULT_BACKBONE, DEFAULT_BACKBONE)
        return next((each for each in known if each.name == DEFAULT_BACKBONE), default)
    offered = ", ".join(dict.fromkeys([*(each.name for each in known), DEFAULT_BACKBONE]))
    raise InputError(f"The set {stimulus_set} has no features named {name!r}. Use {offered}.")


def _current_version_of(features: FeatureSet) -> FeatureSet:
    if not features.is_outdated:
        return features
    new = _build(features.stimulus_set, features.name, features.backbone, features.weights_sha256)
    alike = features.stimulus_set.feature_sets.filter(name=new.name, code_version=new.code_version)
    return alike.first() or new


def _build(stimulus_set: StimulusSet, name: str, backbone: str, sha256: str = "") -> FeatureSet:
    fields = {"name": name, "backbone": backbone, "weights_sha256": sha256}
    version = FeatureSet.current_version()
    return FeatureSet(stimulus_set=stimulus_set, code_version=version, **fields)


def get_or_save(features: FeatureSet) -> FeatureSet:
    if features.pk:
        return features
    return features.stimulus_set.feature_sets.get_or_create(
        name=features.name,
        code_version=features.code_version,
        defaults={"backbone": features.backbone, "weights_sha256": features.weights_sha256},
    )[0]


def get_or_create(
    stimulus_set: StimulusSet, backbone: str, weights: bytes | None = None
) -> FeatureSet:
    check_name(backbone)
    sha256 = "" if weights is None else storage.weights.store(weights)
    name = f"{backbone}@{sha256[:8]}" if sha256 else backbone
    # The lab's own table has no version.
    if table := stimulus_set.feature_sets.filter(name=name, backbone="").first():
        return table
    return get_or_save(_build(stimulus_set, name, backbone, sha256))


def store_table(stimulus_set: StimulusSet, vectors: NDArray[np.float64]) -> FeatureSet:
    chunks = [{"vectors": storage.store_array(vectors), "maps": ""}]
    return stimulus_set.feature_sets.create(name=FeatureSet.TABLE, chunks=chunks, is_ready=True)


@transaction.atomic
def start(features: FeatureSet) -> Job:
    features.job = job = lifecycle.enqueue(
        "extract_features",
        {"features_id": features.pk},
        key=f"features-{features.pk}",
        title=f"Features of {features.stimulus_set} from {features}",
        owner=features.stimulus_set.owner,
    )
    features.save(update_fields=["job"])
    return job


def extract_features(attempt: Attempt, features_id: int) -> FeatureSet:
    """Any job that needs features calls this first. It costs nothing once they are there."""
    features = FeatureSet.objects.get(pk=features_id)
    if features.is_ready:
        return features
    if features.is_outdated:
        # An upgrade came in the middle, and two versions' chunks must not be joined.
        whole = extract_features(attempt, get_or_save(_current_version_of(features)).pk)
        FeatureSet.objects.filter(pk=features_id, is_ready=False).update(
            chunks=whole.chunks, is_ready=True
        )
        return FeatureSet.objects.get(pk=features_id)
    hashes = [each.sha256 for each in features.stimulus_set.examples()]
    network = load_network(features.backbone, features.weights_sha256)
    for first in range(len(features.chunks) * IMAGES_PER_CHUNK, len(hashes), IMAGES_PER_CHUNK):
        results = batches.extract_all(
            network.extract_features,
            open_stored_image,
            hashes[first : first + IMAGES_PER_CHUNK],
            functools.partial(_report, attempt, first, len(hashes)),
        )
        vectors, maps = zip(*results, strict=True)
        chunk = {"vectors": storage.store_array(np.concatenate(vectors)), "maps": ""}
        if all(each is not None for each in maps):
            chunk["maps"] = storage.store_array(np.concatenate(maps))
        features.chunks.append(chunk)
        features.is_ready = first + IMAGES_PER_CHUNK >= len(hashes)
        # Another job may be doing the same, and must not be set back once it has finished.
        unfinished = FeatureSet.objects.filter(pk=features.pk, is_ready=False)
        if not unfinished.update(chunks=features.chunks, is_ready=features.is_ready):
            break
    return FeatureSet.objects.get(pk=features_id)


def _report(attempt: Attempt, before: int, total: int, done: int) -> None:
    attempt.report(before + done, total)


def open_stored_image(sha256: str) -> Image.Image:
    return Image.open(io.BytesIO(storage.images.read(sha256)))


def vectors(features: FeatureSet) -> NDArray[np.float64]:
    """Return a row for each of `StimulusSet.examples`."""
    return np.concatenate(
        [storage.load_array(chunk["vectors"]) for chunk in features.chunks], dtype=float
    )


def maps(features: FeatureSet) -> Iterator[NDArray[np.float16]]:
    """Yield each example's activation map, as (features, rows, columns)."""
    for chunk in features.chunks:
        yield from storage.load_array(chunk["maps"])


def weights_file(sha256: str) -> AbstractContextManager[Path | None]:
    """Put stored weights into a temporary file. Without a hash, the block gets None."""
    return weight_files.temporary_file(storage.weights.read(sha256) if sha256 else None)


def load_network(backbone: str, weights_sha256: str = "", **options: Any) -> Any:
    """Return a `Network`, to which the options are passed."""
    require_torch()
    # The import is here so that the web process never loads torch.
    from .backbones.network import Network

    with weights_file(weights_sha256) as path:
        return Network(backbone, path, **options)
