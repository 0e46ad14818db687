"""Finds and extracts a set's feature vectors. Extraction is a job that can be resumed."""

import importlib.util
import io
import tempfile
from collections.abc import Iterator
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

from .backbones import DEFAULT_BACKBONE, BackboneError
from .models import FeatureSet, StimulusSet

IMAGES_PER_CHUNK = 256
IMAGES_PER_BATCH = 16
MAX_WEIGHTS_BYTES = 2 * 1024**3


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
    if not 0 < len(backbone) <= 100:
        raise InputError("A backbone's name has from 1 to 100 characters.")
    sha256 = "" if weights is None else storage.weights.store(weights)
    name = f"{backbone}@{sha256[:8]}" if sha256 else backbone
    # The lab's own table has no version.
    if table := stimulus_set.feature_sets.filter(name=name, backbone="").first():
        return table
    return get_or_save(_build(stimulus_set, name, backbone, sha256))


def read_weights(path: Path | None) -> bytes | None:
    if path is None:
        return None
    try:
        if path.stat().st_size > MAX_WEIGHTS_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_WEIGHTS_BYTES // 1024**3} GiB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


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
    examples = features.stimulus_set.examples()
    network = load_network(features.backbone, features.weights_sha256)
    for first in range(len(features.chunks) * IMAGES_PER_CHUNK, len(examples), IMAGES_PER_CHUNK):
        batches = []
        for start in range(first, min(first + IMAGES_PER_CHUNK, len(examples)), IMAGES_PER_BATCH):
            batch = examples[start : start + IMAGES_PER_BATCH]
            pictures = [Image.open(io.BytesIO(storage.images.read(each.sha256))) for each in batch]
            batches.append(network.extract_features(pictures))
            attempt.report(start + len(batch), len(examples))
        vectors, maps = zip(*batches, strict=True)
        chunk = {"vectors": storage.store_array(np.concatenate(vectors)), "maps": ""}
        if all(each is not None for each in maps):
            chunk["maps"] = storage.store_array(np.concatenate(maps))
        features.chunks.append(chunk)
        features.is_ready = first + IMAGES_PER_CHUNK >= len(examples)
        # Another job may be doing the same, and must not be set back once it has finished.
        unfinished = FeatureSet.objects.filter(pk=features.pk, is_ready=False)
        if not unfinished.update(chunks=features.chunks, is_ready=features.is_ready):
            break
    return FeatureSet.objects.get(pk=features_id)


def vectors(features: FeatureSet) -> NDArray[np.float64]:
    """Return a row for each of `StimulusSet.examples`."""
    return np.concatenate(
        [storage.load_array(chunk["vectors"]) for chunk in features.chunks], dtype=float
    )


def maps(features: FeatureSet) -> Iterator[NDArray[np.float16]]:
    """Yield each example's activation map, as (features, rows, columns)."""
    for chunk in features.chunks:
        yield from storage.load_array(chunk["maps"])


def require_torch() -> None:
    if importlib.util.find_spec("timm") is None:
        raise BackboneError(
            "Backbones and continual learners need psychlab's `ml` extra. Install it. Teachers "
            "can instead use a table of features, imported with the images."
        )


def load_network(backbone: str, weights_sha256: str = "", **options: Any) -> Any:
    """Return a `Network`, to which the options are passed."""
    require_torch()
    # The import is here so that the web process never loads torch.
    from .backbones.network import Network

    if not weights_sha256:
        return Network(backbone, **options)
    content = storage.weights.read(weights_sha256)
    # timm picks its reader by the suffix. A safetensors file has JSON after an 8-byte length.
    suffix = ".safetensors" if content[8:9] == b"{" else ".pth"
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, f"weights{suffix}")).write_bytes(content)
        return Network(backbone, path, **options)
