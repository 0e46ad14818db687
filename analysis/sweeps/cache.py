"""Costly arrays are computed once, whoever asks for them."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from analysis.models import CachedArray
from core import storage


def make_key(code_version: int, *inputs: object) -> str:
    """`code_version` is from `core.code_versions`."""
    return hashlib.sha256(json.dumps([code_version, *inputs], sort_keys=True).encode()).hexdigest()


def find(key: str) -> str | None:
    """The stored array's hash, if it is there and whole."""
    if entry := CachedArray.objects.filter(key=key).first():
        try:
            storage.arrays.read(entry.sha256)
        except storage.DamagedFileError:
            return None
    return entry.sha256 if entry else None


def get_or_compute(key: str, compute: Callable[[], NDArray[Any]]) -> str:
    if not (sha256 := find(key)):
        sha256 = storage.store_array(compute())
        CachedArray.objects.update_or_create(key=key, defaults={"sha256": sha256})
    return sha256
