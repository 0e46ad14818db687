"""Frees the files that nothing needs, while the site goes on working.

Unused files are first set aside, where they can still be read. The rows and the notes of reuse are
then read a second time, and each file is either put back or deleted. If the sweep is killed, the
next one settles whatever is still set aside. `core.storage` has the other half of this protocol.
"""

import contextlib
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import NamedTuple

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.migrations.recorder import MigrationRecorder

from analysis.models import CachedArray
from core import storage, stored_files
from core.stored_files import StoredFile
from jobs.models import Job

from . import lock, references, survey
from .survey import Survey, Use

# Jobs of these kinds never use the cache. Any other kind is assumed to.
KINDS_WITHOUT_CACHE = ("tend_recruitment", "compact_database", "measure_storage", "free_storage")


class ForeignFilesError(Exception):
    """The files may belong to another database."""


class Outcome(NamedTuple):
    deleted: list[StoredFile]
    remaining: Survey
    # The cache was to be cleared, but a job that may use it was unfinished.
    is_cache_spared: bool


def free(
    *,
    clears_cache: bool = False,
    min_age: timedelta = survey.MIN_AGE,
    trusts_database: bool = False,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Outcome:
    """Raise `lock.BusyError` during a backup or another sweep."""
    with lock.hold(waits=False):
        is_cache_spared = clears_cache and not _clear_cache()
        cutoff = survey.find_cutoff(min_age)
        found = survey.take(cutoff)
        unwanted = _unwanted(found, clears_cache)
        if not trusts_database:
            _require_own(unwanted)
        for note in found.notes:
            if note.stored_at < cutoff:
                default_storage.delete(note.path)
        count = len(unwanted)
        # Each of the two passes counts for half of the progress.
        for done, file in enumerate(unwanted):
            report(done // 2, count)
            # An upload has a random name, so nothing can store it again.
            if not (_is_upload(file) or survey.is_set_aside(file)):
                stored_files.move(file.path, storage.SET_ASIDE + file.path)

        if unwanted:
            found = survey.take(cutoff)
        # Every note that is left counts, whatever a bucket's clock says of it.
        reused = {references.key_of(note.path) for note in found.notes}
        deleted: list[StoredFile] = []
        for file in _unwanted(found, clears_cache):
            was_unwanted = survey.is_set_aside(file) or (_is_upload(file) and file in unwanted)
            if was_unwanted and references.key_of(file.path) not in reused:
                report(min((count + len(deleted) + 1) // 2, count), count)
                default_storage.delete(file.path)
                del found.files[file]
                deleted.append(file._replace(path=file.path.removeprefix(storage.SET_ASIDE)))
        for file in found.files:
            if survey.is_set_aside(file) and survey.is_swept(file.path):
                _put_back(file)
    report(count, count)
    return Outcome(deleted, found, is_cache_spared)


def _unwanted(found: Survey, clears_cache: bool) -> set[StoredFile]:
    return {
        file
        for file, use in found.files.items()
        if use == Use.UNUSED or (use == Use.CACHED and clears_cache and _is_upload(file))
    }


def _is_upload(file: StoredFile) -> bool:
    return survey.folder_of(file.path) == survey.UPLOADS


def _put_back(file: StoredFile) -> None:
    """It is not simply moved, because a newer and sounder copy may have taken its place."""
    with contextlib.suppress(storage.DamagedFileError):
        survey.STORES[survey.folder_of(file.path)].keep(references.key_of(file.path))
    default_storage.delete(file.path)


@transaction.atomic
def _clear_cache() -> bool:
    unfinished = Job.objects.filter(state__in=Job.UNFINISHED)
    if unfinished.exclude(kind__in=KINDS_WITHOUT_CACHE).exists():
        return False
    CachedArray.objects.all().delete()
    # A part that is done is not run again, so a stopped job could never be retried to its end.
    stopped = (Job.State.FAILED, Job.State.CANCELLED)
    Job.objects.filter(state=Job.State.DONE, parent__state__in=stopped).delete()
    return True


def _require_own(unwanted: Iterable[StoredFile]) -> None:
    """With the wrong database, or a bucket that two sites share, needed files look unused."""
    made_at = MigrationRecorder.Migration.objects.earliest("applied").applied
    if count := sum(file.stored_at < made_at - survey.MAX_CLOCK_ERROR for file in unwanted):
        raise ForeignFilesError(
            f"Nothing was freed, because some unused files ({count:,}) are older than this site's "
            "database, and so may belong to another site. If you are sure that they do not, run "
            "the command `storage` with --free and --trust-database."
        )
