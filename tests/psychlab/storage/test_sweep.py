"""A sweep frees what nothing names, and only that."""

import io
import json
import shutil

import pandas as pd
import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import models

from analysis.models import CachedArray, CurriculumSimulation, DesignerRun
from core import storage
from jobs import lifecycle
from jobs.models import Job
from psychlab.storage import references
from stimuli import features, uploads
from stimuli.models import StimulusSet
from tests.support.admin import finish_jobs
from tests.support.material import import_folder, lab_files, write
from tests.support.processes import ROOT, manage
from tests.support.studies import redesign, teaching_study
from tests.support.sweeping import free, make_old, paths
from tests.support.vectors import npz

pytestmark = pytest.mark.django_db(transaction=True)
SHA256 = "0123456789abcdef" * 4


def command(*arguments):
    call_command(*arguments, stdout=(printed := io.StringIO()), stderr=io.StringIO())
    return printed.getvalue()


def test_every_field_that_could_name_a_file_is_searched():
    """A field of a new type must be shown to give its hash as text, or be unable to hold one."""
    for model in apps.get_models():
        searched = references.searched_fields(model)
        for field in model._meta.concrete_fields:
            if isinstance(field, models.TextField | models.JSONField):
                assert field in searched, field
            elif isinstance(field, models.CharField):
                assert field in searched or field.max_length < references.MIN_KEY_LENGTH, field
            else:
                is_an_address = isinstance(field, models.GenericIPAddressField)
                assert is_an_address or isinstance(field, references.NOT_TEXT), field


@pytest.mark.parametrize(
    "fields",
    [
        {"sha256": SHA256},
        {"notes": f"Kept as arrays/01/{SHA256}.npy"},
        {"recipe": {"a": [{SHA256: 1}]}},
        {"recipe": {"a": f"é{SHA256}0"}},
        {"cue_check": json.dumps([SHA256])},
    ],
)
def test_a_hash_is_found_wherever_a_row_has_it(fields):
    made = StimulusSet.objects.create(name="set", **fields)
    assert list(references.find({SHA256})) == [(SHA256, (StimulusSet, made.pk), False)]


def test_a_deleted_set_goes_and_all_that_a_study_has_ever_used_stays(tmp_path):
    trees = import_folder(write(tmp_path / "trees", lab_files(8, explanations=True)))
    features.get_or_create(trees, "resnet18", b"weights")
    study = teaching_study(trees, "random", teaching_trials=2)
    # A map is drawn for the first version, and only that version's preparation names it.
    prepared = study.current_design().preparation
    prepared.content["explanations"]["map"] = storage.images.store(b"activation map")
    prepared.save()
    assert redesign(study, teaching_trials=4).preparation != prepared
    finish_jobs()
    kept = paths()
    # This set shares some of its images with the first.
    doomed = import_folder(write(tmp_path / "doomed", lab_files(10)), "doomed")
    assert kept < (everything := paths())

    make_old()
    assert free().deleted == []
    doomed.delete()
    assert {file.path for file in free().deleted} == everything - kept
    assert paths() == kept
    assert free().deleted == []


def test_results_outlive_the_cache_and_go_with_their_rows(tmp_path):
    (tmp_path / "vectors.npz").write_bytes(npz())
    given = ["--features", tmp_path / "vectors.npz", "--sample", 3, "--output", tmp_path / "a.csv"]
    command("design_curricula", *given)
    command("simulate_curricula", *given, "--seeds", 1)
    first, before = pd.read_csv(tmp_path / "a.csv"), paths()
    make_old()
    assert free().deleted == []

    # A stopped simulation must be able to finish without the chunks that it had cached.
    job = CurriculumSimulation.objects.get().job
    Job.objects.filter(pk=job.pk).update(state="queued")
    assert free(clears_cache=True).is_cache_spared
    Job.objects.filter(pk=job.pk).update(state="cancelled")
    assert CachedArray.objects.exists()
    assert not free(clears_cache=True).is_cache_spared
    assert not CachedArray.objects.exists()
    assert set() < paths() < before
    assert_all_named_files_are_there(before)
    lifecycle.retry(job)
    finish_jobs()
    assert Job.objects.get(pk=job.pk).state == "done"
    command("simulate_curricula", *given, "--seeds", 1)
    assert pd.read_csv(tmp_path / "a.csv").equals(first)

    CurriculumSimulation.objects.all().delete()
    DesignerRun.objects.all().delete()
    make_old()
    free(clears_cache=True)
    assert paths() == set()


def assert_all_named_files_are_there(earlier_paths):
    rows = str([*CurriculumSimulation.objects.values(), *DesignerRun.objects.values()])
    assert {each for each in earlier_paths if references.key_of(each) in rows} == paths()


def test_an_upload_is_kept_until_its_import_is_given_up(admin_user):
    job = uploads.start("set", {"images": ContentFile(b"zip", "set.zip")}, admin_user)
    [waiting] = paths()
    orphan = default_storage.save(f"uploads/upload-{'a' * 32}-images", ContentFile(b"zip"))
    make_old()
    assert [file.path for file in free(clears_cache=True).deleted] == [orphan]
    lifecycle.cancel(job)
    assert free().deleted == []
    assert free(clears_cache=True, report=lambda *_: lifecycle.retry(job)).deleted == []
    lifecycle.cancel(job)
    assert [file.path for file in free(clears_cache=True).deleted] == [waiting]


def test_new_files_and_files_of_any_other_kind_are_left_alone():
    strange = [f"bundles/01/{SHA256}.webp", "images/logo.webp", f"images/{SHA256}.webp"]
    strange += [f"reports/01/{SHA256}.zip", "uploads/notes.txt", f"set-aside/other/{SHA256}"]
    for path in strange:
        default_storage.save(path, ContentFile(b"content"))
    old = storage.weights.store(b"old")
    make_old(hours=25)
    new = storage.weights.store(b"new")
    assert [file.path for file in free().deleted] == [storage.weights.path(old)]
    assert paths() == {*strange, storage.weights.path(new)}


def test_notes_of_reuse_expire(settings):
    for _ in range(2):
        storage.images.store(b"picture")
    free()
    assert len(list(settings.MEDIA_ROOT.glob("reused/*"))) == 1
    make_old()
    free()
    assert not any(each.is_file() for each in settings.MEDIA_ROOT.rglob("*"))


def test_the_command_frees_nothing_unless_asked_or_with_the_wrong_database():
    storage.images.store(b"x" * 3072)
    make_old()
    assert "Images 0 bytes 0 bytes 0 bytes 3.0 KB" in " ".join(command("storage").split())
    refusals = {
        "older than this site's database": ["--free"],
        "only with --free": ["--clear-cache"],
        "must be from 0": ["--free", "--trust-database", "--min-age-hours", "nan"],
    }
    for message, arguments in refusals.items():
        with pytest.raises(CommandError, match=message):
            command("storage", *arguments)
    assert len(paths()) == 1
    assert "Freed 3.0 KB in 1 file." in command("storage", "--free", "--trust-database")


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_nothing_that_the_first_release_stored_is_freed(tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/home-1.zip", home := tmp_path / "home")
    before = {each for each in home.glob("files/**/*") if each.is_file()}
    printed = manage("storage", "--free", "--min-age-hours", 0, PSYCHLAB_HOME=home).stdout
    assert "Freed 0 bytes in 0 files." in printed
    assert len(before) > 100
    assert all(each.exists() for each in before)
