"""Reads a user's file of weights, and hands it to timm."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from core.errors import InputError

MAX_WEIGHTS_BYTES = 2 * 1024**3


def read_weights(path: Path | None) -> bytes | None:
    if path is None:
        return None
    try:
        if path.stat().st_size > MAX_WEIGHTS_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_WEIGHTS_BYTES // 1024**3} GiB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


@contextlib.contextmanager
def temporary_file(content: bytes | None) -> Iterator[Path | None]:
    if content is None:
        yield None
        return
    # timm picks its reader by the suffix. A safetensors file has JSON after an 8-byte length.
    suffix = ".safetensors" if content[8:9] == b"{" else ".pth"
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, f"weights{suffix}")).write_bytes(content)
        yield path
