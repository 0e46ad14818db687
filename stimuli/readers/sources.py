"""Lists the files in a folder or a zip, without the hidden files that operating systems add."""

import contextlib
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from core.errors import InputError
from core.tables import decoding

# This allows the most images that a set can have, an explanation for each, and some tables.
MAX_FILES = 110_000
MAX_TOTAL_BYTES = 50 * 1024**3
SYSTEM_FILES = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "@eadir", "icon\r"}
UTF8_FLAG, ENCRYPTED_FLAG = 0x800, 0x1
# Python puts these in place of the bytes of a name that are not UTF-8.
UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class File:
    path: PurePosixPath
    size_bytes: int
    _read: Callable[[], bytes]

    def read(self, max_bytes: int) -> bytes:
        if self.size_bytes > max_bytes:
            raise InputError(f"it is past the limit of {max_bytes // 1024**2:,} MiB.")
        try:
            return self._read()
        except (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"it cannot be read ({getattr(error, 'strerror', error)}).") from error


class _Entry(NamedTuple):
    # The name is bytes if the source does not say how it is encoded.
    name: str | bytes
    size_bytes: int
    read: Callable[[], bytes]


@contextlib.contextmanager
def open_files(
    path: Path, name: str | None = None, notes: list[str] | None = None
) -> Iterator[list[File]]:
    """Yield the files in order of path. Error messages call the source `name`.

    If the encoding of the file names had to be guessed, a note is added to `notes`.
    """
    name, entries, total_bytes = name or str(path), [], 0
    with contextlib.ExitStack() as stack:
        try:
            if path.is_dir():
                found = _folder_entries(path)
            else:
                found = _zip_entries(name, stack.enter_context(zipfile.ZipFile(path)))
            for entry in found:
                entries.append(entry)
                total_bytes += entry.size_bytes
                if len(entries) > MAX_FILES or total_bytes > MAX_TOTAL_BYTES:
                    limits = f"{MAX_FILES:,} files and {MAX_TOTAL_BYTES // 1024**3} GiB"
                    raise InputError(f"{name} is past the limits of {limits}.")
        except (zipfile.BadZipFile, UnicodeDecodeError) as error:
            raise InputError(f"{name} is neither a folder nor a whole zip file.") from error
        except OSError as error:
            raise InputError(f"Cannot read {error.filename or name}: {error.strerror}.") from error
        files = _decode_names(name, entries, [] if notes is None else notes)
        yield sorted(files, key=lambda file: file.path)


def _decode_names(source: str, entries: list[_Entry], notes: list[str]) -> Iterator[File]:
    # One name is too short to tell its encoding, so they are decoded together.
    raw = [entry.name for entry in entries if isinstance(entry.name, bytes)]
    texts: dict[str | bytes, str] = {}
    if raw:
        joined = b"\n".join(each.replace(b"\n", b" ") for each in raw)
        decoded, encoding_notes = decoding.decode_file_names(source, joined)
        texts = dict(zip(raw, decoded.split("\n"), strict=True))
        notes += encoding_notes
    for entry in entries:
        text = texts.get(entry.name, str(entry.name)).replace("\\", "/")
        if not (text.endswith("/") or any(map(_is_system_file, (path := _path(text)).parts))):
            yield File(path, entry.size_bytes, entry.read)


def _folder_entries(root: Path, within: tuple[Path, ...] = ()) -> Iterator[_Entry]:
    folder = within[-1] if within else root
    for entry in folder.iterdir():
        if _is_system_file(entry.name):
            continue
        if not entry.is_dir():
            # Reading a pipe or a device might never end. A broken link is reported when read.
            if entry.is_file() or not entry.exists():
                size_bytes = entry.stat().st_size if entry.exists() else 0
                text = str(entry.relative_to(root))
                is_text = not UNDECODED.search(text)
                yield _Entry(text if is_text else os.fsencode(text), size_bytes, entry.read_bytes)
        elif not any(entry.samefile(above) for above in (root, *within)):
            yield from _folder_entries(root, (*within, entry))


def _zip_entries(name: str, archive: zipfile.ZipFile) -> Iterator[_Entry]:
    """Nothing is unpacked to disk, so a member's path is only ever a name."""
    for member in archive.infolist():
        if member.flag_bits & ENCRYPTED_FLAG:
            raise InputError(f"{name} is locked with a password. Zip it again without one.")
        text = member.filename
        # From Python 3.12, the two names differ if the zip also has the name in Unicode.
        is_text = member.flag_bits & UTF8_FLAG or text.isascii() or text != member.orig_filename
        if not (member.is_dir() or text.casefold().startswith("__macosx/")):
            read = partial(archive.read, member)
            yield _Entry(text if is_text else text.encode("cp437"), member.file_size, read)


def _path(text: str) -> PurePosixPath:
    parts = unicodedata.normalize("NFC", text).split("/")
    return PurePosixPath(*(part for part in parts if part not in ("", ".", "..")))


def _is_system_file(name: str) -> bool:
    return name.startswith((".", "~$")) or name.casefold() in SYSTEM_FILES
