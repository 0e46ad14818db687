"""The files in a folder or a zip, without what operating systems leave lying about."""

import contextlib
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from bs4.dammit import UnicodeDammit

from .faults import BadInput

# Room for the most images that a set can have, an explanation for each, and some tables.
MAX_FILES = 110_000
MAX_TOTAL_BYTES = 50 * 1024**3
LITTER = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "@eadir", "icon\r"}
UTF8_FLAG, ENCRYPTED_FLAG = 0x800, 0x1


@dataclass(frozen=True)
class File:
    path: PurePosixPath
    size_bytes: int
    _read: Callable[[], bytes]

    def read(self, max_bytes: int) -> bytes:
        if self.size_bytes > max_bytes:
            raise BadInput(f"it is past the limit of {max_bytes // 1024**2:,} MiB.")
        try:
            return self._read()
        except (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
            raise BadInput(f"it cannot be read ({getattr(error, 'strerror', error)}).") from error


@contextlib.contextmanager
def opened(path: Path, name: str | None = None) -> Iterator[list[File]]:
    """The files, in order of path. Messages call the source `name`."""
    name, files, total_bytes = name or str(path), [], 0
    with contextlib.ExitStack() as stack:
        try:
            if path.is_dir():
                found = _in_folder(path)
            else:
                found = _in_zip(name, stack.enter_context(zipfile.ZipFile(path)))
            for file in found:
                files.append(file)
                total_bytes += file.size_bytes
                if len(files) > MAX_FILES or total_bytes > MAX_TOTAL_BYTES:
                    limits = f"{MAX_FILES:,} files and {MAX_TOTAL_BYTES // 1024**3} GiB"
                    raise BadInput(f"{name} is past the limits of {limits}.")
        except (zipfile.BadZipFile, UnicodeDecodeError) as error:
            raise BadInput(f"{name} is neither a folder nor a whole zip file.") from error
        except OSError as error:
            raise BadInput(f"Cannot read {error.filename or name}: {error.strerror}.") from error
        yield sorted(files, key=lambda file: file.path)


def _in_folder(root: Path, within: tuple[Path, ...] = ()) -> Iterator[File]:
    folder = within[-1] if within else root
    for entry in folder.iterdir():
        if _is_litter(entry.name):
            continue
        if not entry.is_dir():
            # Reading a pipe or a device might never end. A broken link is reported when read.
            if entry.is_file() or not entry.exists():
                size_bytes = entry.stat().st_size if entry.exists() else 0
                yield File(
                    _path(os.fsencode(entry.relative_to(root))), size_bytes, entry.read_bytes
                )
        elif not any(entry.samefile(above) for above in (root, *within)):
            yield from _in_folder(root, (*within, entry))


def _in_zip(name: str, archive: zipfile.ZipFile) -> Iterator[File]:
    """Nothing is unpacked to disk, so a member's path is only ever a name."""
    for member in archive.infolist():
        if member.flag_bits & ENCRYPTED_FLAG:
            raise BadInput(f"{name} is locked with a password. Zip it again without one.")
        # macOS and Linux write UTF-8 without setting the flag that says so.
        raw = member.filename.encode("utf-8" if member.flag_bits & UTF8_FLAG else "cp437")
        path = _path(raw)
        if not (raw.endswith((b"/", b"\\")) or any(map(_is_litter, path.parts))):
            yield File(path, member.file_size, partial(archive.read, member))


def _path(raw: bytes) -> PurePosixPath:
    text = UnicodeDammit(raw, ["utf-8", "cp437"]).unicode_markup or ""
    parts = unicodedata.normalize("NFC", text).replace("\\", "/").split("/")
    return PurePosixPath(*(part for part in parts if part not in ("", ".", "..")))


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.casefold() in LITTER
