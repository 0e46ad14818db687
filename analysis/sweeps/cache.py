"""Costly arrays are computed once, whoever asks for them."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from analysis.models import CachedArray
from core import storage


def make_key(code_version: int, *inputs: object) -> str:
    return hashlib.sha256(json.dumps([code_version, *inputs], sort_keys=True).encode()).hexdigest()


def find(key: str) -> str | None:
    """Return the hash of the array stored under the key, unless it is missing or damaged."""
    if entry := CachedArray.objects.filter(key=key).first():
        try:
            storage.arrays.keep(entry.sha256)
        except storage.DamagedFileError:
            return None
    return entry.sha256 if entry else None


def get_or_compute(key: str, compute: Callable[[], NDArray[Any]]) -> str:
    if not (sha256 := find(key)):
        sha256 = storage.store_array(compute())
        CachedArray.objects.update_or_create(key=key, defaults={"sha256": sha256})
    return sha256
