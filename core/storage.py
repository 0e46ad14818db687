"""Stores files under the hash of their content, so an image's name does not reveal its class."""

import contextlib
import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from numpy.typing import NDArray


class DamagedFileError(Exception):
    pass


@dataclass(frozen=True)
class Store:
    folder: str
    suffix: str

    def store(self, content: bytes) -> str:
        sha256 = hashlib.sha256(content).hexdigest()
        try:
            self.read(sha256)
        except DamagedFileError:
            # A killed worker can leave half a file under the right name.
            self.delete(sha256)
            default_storage.save(self._path(sha256), ContentFile(content))
        return sha256

    def read(self, sha256: str) -> bytes:
        try:
            with default_storage.open(self._path(sha256)) as file:
                content: bytes = file.read()
        except FileNotFoundError as error:
            raise DamagedFileError(f"{self._path(sha256)} is missing.") from error
        if hashlib.sha256(content).hexdigest() != sha256:
            raise DamagedFileError(f"{self._path(sha256)} is damaged.")
        return content

    def delete(self, sha256: str) -> None:
        default_storage.delete(self._path(sha256))

    def hashes(self) -> Iterator[str]:
        # On a local disk, the folder does not exist until a file has been stored in it.
        with contextlib.suppress(FileNotFoundError):
            for group in default_storage.listdir(self.folder)[0]:
                for name in default_storage.listdir(f"{self.folder}/{group}")[1]:
                    yield name.removesuffix(self.suffix)

    def _path(self, sha256: str) -> str:
        return f"{self.folder}/{sha256[:2]}/{sha256}{self.suffix}"


images = Store("images", ".webp")
arrays = Store("arrays", ".npy")
weights = Store("weights", "")


def store_array(array: NDArray[Any]) -> str:
    packed = io.BytesIO()
    np.save(packed, array)
    return arrays.store(packed.getvalue())


def load_array(sha256: str) -> NDArray[Any]:
    return np.asarray(np.load(io.BytesIO(arrays.read(sha256))))
