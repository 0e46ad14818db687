"""Lists, opens and moves stored files in the same way on a disk and in an S3 bucket."""

import contextlib
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, NamedTuple

from botocore.exceptions import ClientError
from django.core.files.storage import FileSystemStorage, default_storage


class StoredFile(NamedTuple):
    path: str
    size_bytes: int
    stored_at: datetime


def listing(folder: str = "") -> Iterator[StoredFile]:
    """Yield every file under a folder, whose name ends in a slash."""
    storage: Any = default_storage
    if not isinstance(storage, FileSystemStorage):
        for each in storage.bucket.objects.filter(Prefix=folder):
            if not each.key.endswith("/"):
                yield StoredFile(each.key, each.size, each.last_modified)
        return
    # A folder does not exist until it has had a file, and a file can go while it is listed.
    with contextlib.suppress(FileNotFoundError), os.scandir(storage.path(folder)) as entries:
        for entry in entries:
            if entry.is_dir():
                yield from listing(f"{folder}{entry.name}/")
                continue
            with contextlib.suppress(FileNotFoundError):
                found = entry.stat()
                stored_at = datetime.fromtimestamp(found.st_mtime, UTC)
                yield StoredFile(folder + entry.name, found.st_size, stored_at)


@contextlib.contextmanager
def open_file(path: str) -> Iterator[IO[bytes]]:
    """Raise FileNotFoundError even if the file goes between being opened and being read."""
    try:
        with default_storage.open(path) as file:
            yield file
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
            raise FileNotFoundError(path) from error
        raise


def move(path: str, new_path: str) -> None:
    """Move a file if it exists. At every moment it has at least one of the two paths."""
    storage: Any = default_storage
    if isinstance(storage, FileSystemStorage):
        # A copy would fail on a full disk, which is when space is most wanted.
        Path(storage.path(new_path)).parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            Path(storage.path(path)).replace(storage.path(new_path))
    elif storage.exists(path):
        storage.bucket.copy({"Bucket": storage.bucket_name, "Key": path}, new_path)
        storage.delete(path)
