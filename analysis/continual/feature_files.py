"""This module reads a user's features from an npz file with X, y, X_test and y_test."""

import zipfile
import zlib
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from core.tables.reading import tidy

from .data import Vectors

MAX_BYTES = 8 * 1024**3
MAX_LABELS = 10_000
ARRAYS = ("X", "y", "X_test", "y_test")

ByClass = dict[str, Vectors]


def read(name: str, file: IO[bytes], max_bytes: int = MAX_BYTES) -> tuple[ByClass, ByClass]:
    """Return the training and test vectors of each class, or raise ValueError."""
    arrays = _arrays(name, file, max_bytes)
    train, test = (_by_class(name, arrays, *keys) for keys in (ARRAYS[:2], ARRAYS[2:]))
    if (widths := [arrays[key].shape[1] for key in ("X", "X_test")])[0] != widths[1]:
        raise ValueError(f"{name}: X has {widths[0]} features, but X_test has {widths[1]}.")
    classes, none = [*train, *test], np.empty((0, widths[0]), np.float32)
    return {c: train.get(c, none) for c in classes}, {c: test.get(c, none) for c in classes}


def _arrays(name: str, file: IO[bytes], max_bytes: int) -> dict[str, NDArray[Any]]:
    arrays = {}
    try:
        with zipfile.ZipFile(file) as archive:
            members = {
                each.filename.removesuffix(".npy").lower().removesuffix("_train"): each
                for each in archive.infolist()
            }
            if missing := [key for key in ARRAYS if key.lower() not in members]:
                raise ValueError(f"it needs {', '.join(ARRAYS)}, and has no {missing[0]}.")
            if sum(members[key.lower()].file_size for key in ARRAYS) > max_bytes:
                raise ValueError(f"it unpacks past the limit of {max_bytes // 1024**3} GiB.")
            for key in ARRAYS:
                with archive.open(members[key.lower()]) as member:
                    arrays[key] = np.lib.format.read_array(member)  # type: ignore[no-untyped-call]
    except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError) as error:
        raise ValueError(f"{name} is not a whole npz file, as numpy.savez writes.") from error
    except ValueError as error:
        if "allow_pickle" in str(error):
            raise ValueError(
                f"{name}: {key} holds Python objects, which are unsafe to load. Save labels with "
                ".astype(str), and features with .astype(float)."
            ) from error
        raise ValueError(f"{name}: {error}") from error
    return arrays


def _by_class(name: str, arrays: dict[str, NDArray[Any]], x_key: str, y_key: str) -> ByClass:
    vectors, labels = arrays[x_key], arrays[y_key]
    if vectors.ndim < 2 or vectors.shape[2:].count(1) < vectors.ndim - 2:
        raise ValueError(f"{name}: {x_key} needs a row for each example; it is {vectors.shape}.")
    if vectors.dtype.kind not in "biuf":
        raise ValueError(f"{name}: {x_key} must hold real numbers, not {vectors.dtype}.")
    if labels.shape not in ((len(vectors),), (len(vectors), 1)):
        raise ValueError(
            f"{name}: {y_key} needs one label for each of the {len(vectors)} rows of {x_key}; "
            f"it is {labels.shape}."
        )
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise ValueError(f"{name}: {y_key} has a label that is NaN or infinite.")
    values, inverse = np.unique(labels.ravel(), return_inverse=True)
    if len(values) > MAX_LABELS:
        raise ValueError(f"{name}: {y_key} is past the limit of {MAX_LABELS:,} different labels.")
    names = list(map(_class_name, values))
    with np.errstate(over="ignore"):
        vectors = vectors.reshape(vectors.shape[:2]).astype(np.float32, copy=False)
    indices = {each: index for index, each in enumerate(names)}
    numbers = np.array([indices[each] for each in names], int)[inverse]
    return {each: vectors[numbers == index] for each, index in indices.items()}


def _class_name(label: np.generic) -> str:
    if isinstance(label, np.floating) and label == int(label):
        return str(int(label))
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    return tidy(text)
