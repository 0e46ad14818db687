"""This module reads a user's features, from arrays such as an npz file's, or from a table."""

import os
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from core.tables import reading
from experiments.teachers.splitting import TEST_SHARE, hold_out
from stimuli.readers import label_tables

from .features import SMALL_BATCH_SIZE, Features

MAX_BYTES = 8 * 1024**3
MAX_LABELS = 10_000
ARRAYS = ("X", "y", "X_test", "y_test")
ANSWERS = ("answer", "answer_test")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")


def load(features: Any, *, allows_any_shape: bool = False) -> Features:
    """Read a path, a mapping of arrays or a data frame, or raise ValueError.

    Only a lab's own network can take examples that are not vectors.
    """
    if isinstance(features, Mapping):
        name = "the features"
        keys = _find_arrays(name, features)
        arrays = {key: np.asarray(features[spelt]) for key, spelt in keys.items()}
        return _from_arrays(name, arrays, allows_any_shape)
    if isinstance(features, str | os.PathLike):
        try:
            with (path := Path(features).expanduser()).open("rb") as file:
                return read(path.name, file, allows_any_shape=allows_any_shape)
        except OSError as error:
            raise ValueError(f"Cannot read {features}: {error.strerror or error}.") from error
    # pandas is slow to import, and the admin loads this module at start-up.
    from core.tables import frames

    if not hasattr(features, "to_csv"):
        raise ValueError(
            f"The features must be a path, a data frame or a dictionary with {', '.join(ARRAYS)}."
        )
    return _from_table(*frames.name_and_content(features, "the features"))


def read(
    name: str, file: IO[bytes], max_bytes: int = MAX_BYTES, *, allows_any_shape: bool = False
) -> Features:
    """Read a table if the name is a table's, and otherwise an npz file."""
    if name.lower().endswith(TABLE_SUFFIXES):
        return _from_table(name, file.read(reading.MAX_BYTES + 1))
    return _from_arrays(name, _unpack(name, file, max_bytes), allows_any_shape)


def _from_table(name: str, content: bytes) -> Features:
    """Hold out a fifth of each class and learn in small batches, as with imported images."""
    table = label_tables.read_features(name, content)
    # An imported set has its images in this order, so the same ones are held out.
    rows = sorted(range(len(table.files)), key=table.files.__getitem__)
    groups = [f"group {g}" if (g := table.groups[e]) else f"file {table.files[e]}" for e in rows]
    labels, vectors = np.array(table.labels)[rows], table.features[rows].astype(np.float32)
    is_test = hold_out(labels.tolist(), groups, TEST_SHARE, np.random.default_rng(0))
    train, test = (
        {each: vectors[(labels == each) & side] for each in sorted(set(table.labels))}
        for side in (~is_test, is_test)
    )
    return Features(name, train, test, batch_size=SMALL_BATCH_SIZE, notes=table.notes)


def _find_arrays(name: str, given: Iterable[str]) -> dict[str, str]:
    """Map each array that is wanted to its name as the user spelt it."""
    spellings = {str(e).removesuffix(".npy").lower().removesuffix("_train"): e for e in given}
    wanted = ARRAYS + (ANSWERS if spellings.keys() & set(ANSWERS) else ())
    if missing := [key for key in wanted if key.lower() not in spellings]:
        raise ValueError(f"{name}: it needs {', '.join(wanted)}, and has no {missing[0]}.")
    return {key: spellings[key.lower()] for key in wanted}


def _unpack(name: str, file: IO[bytes], max_bytes: int) -> dict[str, NDArray[Any]]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = _find_arrays(name, archive.namelist())
            if sum(archive.getinfo(each).file_size for each in members.values()) > max_bytes:
                raise ValueError(
                    f"{name}: it unpacks past the limit of {max_bytes // 1024**3} GiB."
                )
            return {key: _read_array(name, key, archive, each) for key, each in members.items()}
    except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError) as error:
        raise ValueError(f"{name} is not a whole npz file, as numpy.savez writes.") from error


def _read_array(name: str, key: str, archive: zipfile.ZipFile, member: str) -> NDArray[Any]:
    try:
        with archive.open(member) as file:
            return np.asarray(np.lib.format.read_array(file))  # type: ignore[no-untyped-call]
    except ValueError as error:
        if "allow_pickle" in str(error):
            raise ValueError(
                f"{name}: {key} holds Python objects, which are unsafe to load. Save labels with "
                ".astype(str), and features with .astype(float)."
            ) from error
        raise ValueError(f"{name}: {error}") from error


def _from_arrays(name: str, arrays: dict[str, NDArray[Any]], allows_any_shape: bool) -> Features:
    vectors, labels, answers, classes = [], [], [], dict[str, None]()
    for x_key, y_key, answer_key in zip(ARRAYS[::2], ARRAYS[1::2], ANSWERS, strict=True):
        vectors.append(_vectors(name, x_key, arrays[x_key], allows_any_shape))
        distinct, texts = _texts(name, arrays, y_key, x_key)
        labels.append(texts)
        classes |= dict.fromkeys(distinct)
        if answer_key in arrays:
            answers.append(_texts(name, arrays, answer_key, x_key)[1])
    if vectors[0].shape[1:] != vectors[1].shape[1:]:
        shapes = [" × ".join(map(str, each.shape[1:])) for each in vectors]
        raise ValueError(f"{name}: X has {shapes[0]} features, but X_test has {shapes[1]}.")

    def by_class(sides: list[NDArray[Any]]) -> Any:
        pairs = zip(sides, labels, strict=False)
        return tuple({c: values[texts == c] for c in classes} for values, texts in pairs)

    train, test = by_class(vectors)
    return Features(name, train, test, by_class(answers) or None)


def _vectors(name: str, key: str, array: NDArray[Any], allows_any_shape: bool) -> NDArray[Any]:
    is_flat = array.shape[2:].count(1) == array.ndim - 2
    if array.ndim < 2 or not (is_flat or allows_any_shape):
        raise ValueError(f"{name}: {key} needs a row for each example; it is {array.shape}.")
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name}: {key} must hold real numbers, not {array.dtype}.")
    with np.errstate(over="ignore"):
        shaped = array if allows_any_shape else array.reshape(array.shape[:2])
        return shaped.astype(np.float32, copy=False)


def _texts(
    name: str, arrays: dict[str, NDArray[Any]], key: str, x_key: str
) -> tuple[list[str], NDArray[np.str_]]:
    """Return the different labels in the order of their values, and each example's label."""
    labels, count = arrays[key], len(arrays[x_key])
    if labels.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"{name}: {key} needs one label for each of the {count} rows of {x_key}; "
            f"it is {labels.shape}."
        )
    if labels.dtype.kind == "O":
        # A data frame's column of texts gives such an array, in which a gap is None or NaN.
        if not all(isinstance(each, str | int) for each in labels.flat):
            raise ValueError(f"{name}: {key} has a label that is missing, or is not a text.")
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise ValueError(f"{name}: {key} has a label that is NaN or infinite.")
    values, inverse = np.unique(labels.ravel(), return_inverse=True)
    if len(values) > MAX_LABELS:
        raise ValueError(f"{name}: {key} is past the limit of {MAX_LABELS:,} different labels.")
    names = list(map(_class_name, values))
    return names, np.array(names, str)[inverse]


def _class_name(label: np.generic) -> str:
    if isinstance(label, np.floating) and label == int(label):
        return str(int(label))
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    return reading.tidy(text)
