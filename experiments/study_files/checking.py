"""Reads a study file's parts and checks them against its manifest. Faults raise ValueError."""

import hashlib
import io
import zipfile
import zlib
from typing import Any

import numpy as np
import pydantic
from numpy.typing import NDArray
from PIL import Image

from core.options import describe_errors

from . import manifest
from .manifest import Features, Manifest

MAX_BYTES = 4 * 1024**3
MAX_UNPACKED_BYTES = 2 * MAX_BYTES
# By the end of a file's name.
MAX_PART_BYTES = {"json": 100 * 1024**2, "webp": 32 * 1024**2, "npy": 1024**3}
MAX_SIDE_PX = 8192


class _Header(pydantic.BaseModel):
    format: int


def read_manifest(archive: zipfile.ZipFile) -> Manifest:
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError(f"Unpacked, it is past the limit of {MAX_UNPACKED_BYTES >> 30} GiB.")
    content = read_part(archive, manifest.NAME)
    try:
        if (number := _Header.model_validate_json(content).format) > manifest.FORMAT:
            raise ValueError(
                f"It is in format {number}, and this psychlab reads up to {manifest.FORMAT}. "
                "Upgrade psychlab."
            )
        if b"\\u0000" in content:
            raise ValueError(f"{manifest.NAME} holds a NUL character.")
        return Manifest.model_validate_json(content)
    except pydantic.ValidationError as error:
        raise ValueError(f"{manifest.NAME} is damaged: {describe_errors(error)}") from error


def read_part(archive: zipfile.ZipFile, name: str, sha256: str = "") -> bytes:
    try:
        if archive.getinfo(name).file_size > (limit := MAX_PART_BYTES[name.rsplit(".")[-1]]):
            raise ValueError(f"{name} is past the limit of {limit >> 20} MiB.")
        with archive.open(name) as part:
            # The read is bounded, since a zip can understate the size of its parts.
            content = part.read(limit)
    except KeyError:
        raise ValueError(f"It lacks {name}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise ValueError(f"{name} is damaged.") from error
    if sha256 and hashlib.sha256(content).hexdigest() != sha256:
        raise ValueError(f"{name} is damaged.")
    return content


def check_image(archive: zipfile.ZipFile, sha256: str) -> None:
    name = manifest.image_path(sha256)
    try:
        with Image.open(io.BytesIO(read_part(archive, name, sha256)), formats=["WEBP"]) as image:
            if max(image.size) > MAX_SIDE_PX:
                raise ValueError(f"{name} is past the limit of {MAX_SIDE_PX} pixels a side.")
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError(f"{name} is not a WebP image.") from error


def check_features(archive: zipfile.ZipFile, features: Features, example_count: int) -> None:
    rows, widths = 0, set()
    for chunk in features.chunks:
        vectors = _array(archive, chunk.vectors, dimensions=2)
        rows += len(vectors)
        widths.add(vectors.shape[1])
        if chunk.maps and _array(archive, chunk.maps, dimensions=4).shape[:2] != vectors.shape:
            raise ValueError(f"The maps of the features {features.name} do not fit them.")
    if rows != example_count or len(widths) > 1:
        raise ValueError(f"The features {features.name} do not fit the images.")


def read_vectors(archive: zipfile.ZipFile, chunks: list[dict[str, str]]) -> NDArray[np.float64]:
    arrays = [_array(archive, chunk["vectors"], dimensions=2) for chunk in chunks]
    return np.concatenate(arrays, dtype=float)


def _array(archive: zipfile.ZipFile, sha256: str, dimensions: int) -> NDArray[Any]:
    name = manifest.array_path(sha256)
    content = read_part(archive, name, sha256)
    try:
        array = np.asarray(np.load(io.BytesIO(content)))
    except (ValueError, MemoryError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{name} is not an array.") from error
    if array.ndim != dimensions or array.dtype.kind != "f" or not np.isfinite(array).all():
        raise ValueError(f"{name} is not an array of features.")
    return array
