"""Costly arrays are computed once, whoever asks for them."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from analysis.models import CachedArray
from stimuli import files

# Raise it when a change of method makes earlier features or accuracies wrong.
METHOD_VERSION = 1


def key_of(*inputs: object) -> str:
    return hashlib.sha256(
        json.dumps([METHOD_VERSION, *inputs], sort_keys=True).encode()
    ).hexdigest()


def find(key: str) -> str | None:
    """The stored array's hash, if it is there and whole."""
    if entry := CachedArray.objects.filter(key=key).first():
        try:
            files.arrays.read(entry.sha256)
        except files.DamagedFile:
            return None
    return entry.sha256 if entry else None


def computed(key: str, compute: Callable[[], NDArray[Any]]) -> str:
    if not (sha256 := find(key)):
        sha256 = files.store_array(compute())
        CachedArray.objects.update_or_create(key=key, defaults={"sha256": sha256})
    return sha256
