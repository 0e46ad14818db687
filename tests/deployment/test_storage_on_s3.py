"""A sweep of a real bucket frees what is unused, and keeps what is stored again as it runs."""

import zipfile

import pytest

from core.storage import images
from psychlab import backups
from psychlab.storage import usage
from stimuli.models import StimulusSet
from tests.support.sweeping import NO_AGE, free, interleave, paths


@pytest.mark.sqlite_only
def test_a_bucket_is_measured_swept_and_backed_up(transactional_db, bucket, settings, tmp_path):
    names = {"bucket_name": "BUCKET", "endpoint_url": "URL"}
    names |= {"access_key": "ACCESS_KEY_ID", "secret_key": "SECRET_ACCESS_KEY"}
    options = {name: bucket[f"PSYCHLAB_S3_{variable}"] for name, variable in names.items()}
    backend = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
    settings.STORAGES = settings.STORAGES | {"default": backend}
    needed, unused = images.store(b"needed"), images.store(b"not needed")
    StimulusSet.objects.create(name="set", meshes=[needed])
    assert free().deleted == []

    def sweep():
        return free(min_age=NO_AGE, trusts_database=False)

    # The writer comes before the move, around it, and just before the file is deleted.
    for turns in [(1, 1, 1), (1, 1, 2), (1, 3, 3), (3, 3, 3)]:
        sweep()
        images.store(b"not needed")
        interleave(sweep, lambda: images.store(b"not needed"), turns)
        assert paths() == {images.path(needed), images.path(unused)}, turns

    measured = usage.after(sweep())
    assert measured.outcome == "Freed 10\xa0bytes in 1 file."
    assert measured.totals["needed"] == 6
    backups.write(tmp_path / "site.zip")
    assert zipfile.ZipFile(tmp_path / "site.zip").read(f"files/{images.path(needed)}") == b"needed"
