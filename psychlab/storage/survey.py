"""Sorts the stored files by whether anything needs them, and changes nothing."""

import enum
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Min, Model
from django.db.models.functions import Coalesce
from django.utils import timezone

from core import storage, stored_files
from core.stored_files import StoredFile
from jobs.models import Job

from . import references

# A request or a command has this long to save the row that names a file it has stored.
MIN_AGE = timedelta(days=1)
# A bucket has its own clock, and S3 refuses a request that is further out than this.
MAX_CLOCK_ERROR = timedelta(minutes=15)
# Only these stores and the uploads are swept. Reports delete their own files.
STORES = {store.folder: store for store in (storage.images, storage.arrays, storage.weights)}
UPLOADS = "uploads"


class Use(enum.StrEnum):
    NEEDED = "needed"
    CACHED = "cached"
    # Nothing names the file, but whatever stored it may be about to.
    RECENT = "recent"
    UNUSED = "unused"


@dataclass(frozen=True)
class Survey:
    files: dict[StoredFile, Use]
    notes: list[StoredFile]
    holders: dict[str, set[tuple[type[Model], int]]]


def find_cutoff(min_age: timedelta = MIN_AGE) -> datetime:
    """Return a time such that whatever stored a file before it has now saved its rows."""
    cutoff = timezone.now() - min_age
    running = Job.objects.filter(state=Job.State.RUNNING)
    started_at = running.aggregate(first=Min(Coalesce("started_at", "created_at")))["first"]
    return min(cutoff, started_at - MAX_CLOCK_ERROR) if started_at else cutoff


def take(cutoff: datetime) -> Survey:
    files, notes = list[StoredFile](), list[StoredFile]()
    for file in stored_files.listing():
        (notes if file.path.startswith(storage.REUSED) else files).append(file)
    needed, named, holders = set(), set(), defaultdict(set)
    for each in references.find({references.key_of(file.path) for file in files}):
        named.add(each.key)
        if not each.is_weak:
            needed.add(each.key)
        if each.holder:
            holders[each.key].add(each.holder)
    reused = {references.key_of(note.path) for note in notes if note.stored_at >= cutoff}

    def use_of(file: StoredFile) -> Use:
        key = references.key_of(file.path)
        if key in needed or not is_swept(file.path):
            return Use.NEEDED
        if key in named:
            return Use.CACHED
        # Moving a file in a bucket renews its time.
        is_new = file.stored_at >= cutoff and not is_set_aside(file)
        return Use.RECENT if is_new or key in reused else Use.UNUSED

    return Survey({file: use_of(file) for file in files}, notes, dict(holders))


def is_set_aside(file: StoredFile) -> bool:
    return file.path.startswith(storage.SET_ASIDE)


def folder_of(path: str) -> str:
    return path.removeprefix(storage.SET_ASIDE).partition("/")[0]


def is_swept(path: str) -> bool:
    """A file whose path is not one that psychlab would give it is always left alone."""
    folder, key = folder_of(path), references.key_of(path)
    if folder in STORES:
        is_in_place = path.removeprefix(storage.SET_ASIDE) == STORES[folder].path(key)
        return is_in_place and len(key) == references.HASH_LENGTH
    return key.startswith(references.UPLOAD_PREFIX) and path.startswith(f"{UPLOADS}/{key}")
