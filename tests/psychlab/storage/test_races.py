"""A sweep loses nothing that is stored, found or named while it runs, even if it is killed."""

import itertools
import shutil
import threading
import zipfile
from datetime import timedelta

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.utils import timezone

from analysis.models import CachedArray
from analysis.sweeps import cache
from core import storage, stored_files
from core.storage import arrays, images
from jobs import lifecycle
from jobs.models import Job
from psychlab import backups
from psychlab.storage import lock, references
from stimuli.models import StimulusSet
from tests.support.races import at_once
from tests.support.sweeping import free, interleave, make_old, paths


@pytest.fixture(autouse=True)
def _few_tables(transactional_db, monkeypatch):
    """These tests make many sweeps, which are quicker if they read only the tables in use."""

    class FewApps:
        get_models = staticmethod(lambda: [StimulusSet, CachedArray])

    monkeypatch.setattr(references, "apps", FewApps)


def old_image():
    sha256 = images.store(b"picture")
    make_old()
    return sha256


def name_in_a_row(sha256, name="set"):
    return StimulusSet.objects.create(name=name, meshes=[{"sha256": sha256}])


def is_lost(turns):
    """Store an unused file again while a sweep lists it, moves it, lists again and deletes it."""
    sha256 = old_image()
    interleave(free, lambda: images.store(b"picture"), turns)
    # Its row is not saved yet, so the next sweep must spare it too.
    free()
    is_there = paths() == {images.path(sha256)}
    shutil.rmtree(settings.MEDIA_ROOT)
    return not is_there


@pytest.mark.sqlite_only
def test_a_file_that_is_stored_again_survives_every_order_of_calls(monkeypatch):
    assert list(filter(is_lost, itertools.combinations_with_replacement(range(5), 3))) == []
    # Without the notes, the file is lost.
    monkeypatch.setattr(references, "key_of", key_of_all_but_notes)
    assert is_lost((1, 1, 1))


def key_of_all_but_notes(path, key_of=references.key_of):
    return "" if path.startswith(storage.REUSED) else key_of(path)


def test_a_reference_that_moves_between_tables_during_the_search_is_found():
    sha256 = old_image()

    def report(done, total):
        if not StimulusSet.objects.exists():
            name_in_a_row(sha256)

    assert free(report=report).deleted == []
    assert paths() == {images.path(sha256)}


def test_a_result_that_was_found_in_the_cache_outlives_the_cache():
    found, other = arrays.store(b"found"), arrays.store(b"other")
    CachedArray.objects.bulk_create([CachedArray("a", found), CachedArray("b", other)])
    make_old()
    assert cache.find("a") == found
    free(clears_cache=True)
    assert paths() == {arrays.path(found)}


def test_a_running_job_keeps_what_it_stored_days_ago():
    before = old_image()
    make_old(hours=100)
    job = lifecycle.claim(lifecycle.enqueue("count", {}, key="long", title="Long").pk)
    assert timezone.now() - job.started_at < timedelta(minutes=1)
    Job.objects.update(started_at=job.started_at - timedelta(hours=101))
    assert free().deleted == []
    Job.objects.update(started_at=job.started_at - timedelta(hours=99))
    assert [file.path for file in free().deleted] == [images.path(before)]


@pytest.mark.parametrize("is_named_later", [True, False])
def test_a_killed_sweep_leaves_files_readable_and_the_next_settles_them(is_named_later):
    sha256 = old_image()

    def die_once_set_aside(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        free(report=die_once_set_aside)
    assert paths() == {storage.SET_ASIDE + images.path(sha256)}
    assert images.read(sha256) == b"picture"
    if is_named_later:
        name_in_a_row(sha256)
    free()
    assert paths() == ({images.path(sha256)} if is_named_later else set())


def test_a_damaged_file_that_was_set_aside_does_not_replace_a_sound_one():
    sha256 = old_image()
    stored_files.move(images.path(sha256), aside := storage.SET_ASIDE + images.path(sha256))
    (settings.MEDIA_ROOT / aside).write_bytes(b"pic")
    name_in_a_row(images.store(b"picture"))
    free()
    assert (paths(), images.read(sha256)) == ({images.path(sha256)}, b"picture")


def test_a_backup_has_the_files_of_a_set_that_is_deleted_meanwhile(tmp_path, monkeypatch):
    sha256 = old_image()
    doomed, stored_paths = name_in_a_row(sha256), backups._stored_paths

    def try_to_free():
        with pytest.raises(CommandError, match="A backup or another sweep is running"):
            call_command("storage", "--free", "--trust-database")

    def delete_and_list():
        doomed.delete()
        at_once(try_to_free, 1)
        return stored_paths()

    monkeypatch.setattr(backups, "_stored_paths", delete_and_list)
    backups.write(tmp_path / "site.zip")
    assert f"files/{images.path(sha256)}" in zipfile.ZipFile(tmp_path / "site.zip").namelist()
    assert len(free().deleted) == 1


def test_a_backup_waits_for_a_sweep(tmp_path):
    name_in_a_row(old_image())
    backup = threading.Thread(target=at_once, args=[lambda: backups.write(tmp_path / "a.zip"), 1])
    with lock.hold(waits=False):
        backup.start()
        backup.join(0.5)
        assert not (tmp_path / "a.zip").exists()
    backup.join()
    assert (tmp_path / "a.zip").exists()
