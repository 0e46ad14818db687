"""Image files, stored under the hash of their content: a name then says nothing of a class."""

import hashlib

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage


class DamagedImage(Exception):
    pass


def store(content: bytes) -> str:
    sha256 = hashlib.sha256(content).hexdigest()
    try:
        read(sha256)
    except DamagedImage:
        # A killed worker can leave half a file under the right name.
        default_storage.delete(_path(sha256))
        default_storage.save(_path(sha256), ContentFile(content))
    return sha256


def read(sha256: str) -> bytes:
    try:
        with default_storage.open(_path(sha256)) as file:
            content: bytes = file.read()
    except FileNotFoundError as error:
        raise DamagedImage(f"{_path(sha256)} is missing.") from error
    if hashlib.sha256(content).hexdigest() != sha256:
        raise DamagedImage(f"{_path(sha256)} is damaged.")
    return content


def _path(sha256: str) -> str:
    return f"images/{sha256[:2]}/{sha256}.webp"
