"""Stores files under the hash of their content, so an image's name does not reveal its class.

A file is stored before the row that names it, so a sweep spares whatever was stored lately. Storing
a file again leaves a note, and then checks that the file is in place. A sweep sets the file aside,
and then looks for a note. Whichever comes second sees what the other did, so no lock is needed.
"""

import contextlib
import hashlib
import io
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from numpy.typing import NDArray

from . import stored_files

# An empty file here says that the hash in its name was stored again, at that file's time.
REUSED = "reused/"
SET_ASIDE = "set-aside/"


class DamagedFileError(Exception):
    pass


@dataclass(frozen=True)
class Store:
    folder: str
    suffix: str

    def store(self, content: bytes) -> str:
        sha256 = hashlib.sha256(content).hexdigest()
        if not self._reuse(sha256):
            self._write(sha256, content)
        return sha256

    def keep(self, sha256: str) -> None:
        """Check a file that a new row is about to name, and count it as stored just now."""
        if not self._reuse(sha256):
            self._write(sha256, self.read(sha256))

    def read(self, sha256: str) -> bytes:
        path = self.path(sha256)
        # A sweep may have set the file aside, and may put it back between two of these tries.
        for each in (path, SET_ASIDE + path):
            with contextlib.suppress(DamagedFileError):
                return _read(each, sha256)
        return _read(path, sha256)

    def delete(self, sha256: str) -> None:
        default_storage.delete(self.path(sha256))

    def hashes(self) -> Iterator[str]:
        for file in stored_files.listing(f"{self.folder}/"):
            yield file.path.rpartition("/")[2].removesuffix(self.suffix)

    def path(self, sha256: str) -> str:
        return f"{self.folder}/{sha256[:2]}/{sha256}{self.suffix}"

    def _reuse(self, sha256: str) -> bool:
        """Say whether a whole file is in its place, in which case no sweep will now delete it."""
        if not default_storage.exists(self.path(sha256)):
            return False
        default_storage.save(f"{REUSED}{sha256}-{secrets.token_hex(8)}", ContentFile(b""))
        try:
            _read(self.path(sha256), sha256)
        except DamagedFileError:
            return False
        return True

    def _write(self, sha256: str, content: bytes) -> None:
        # A killed worker can leave half a file under the right name.
        self.delete(sha256)
        default_storage.save(self.path(sha256), ContentFile(content))


def _read(path: str, sha256: str) -> bytes:
    try:
        with stored_files.open_file(path) as file:
            content = file.read()
    except FileNotFoundError as error:
        raise DamagedFileError(f"{path} is missing.") from error
    if hashlib.sha256(content).hexdigest() != sha256:
        raise DamagedFileError(f"{path} is damaged.")
    return content


images = Store("images", ".webp")
arrays = Store("arrays", ".npy")
weights = Store("weights", "")


def store_array(array: NDArray[Any]) -> str:
    packed = io.BytesIO()
    np.save(packed, array)
    return arrays.store(packed.getvalue())


def load_array(sha256: str) -> NDArray[Any]:
    return np.asarray(np.load(io.BytesIO(arrays.read(sha256))))
