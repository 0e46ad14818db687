"""Imports images that were uploaded in the admin. They wait in storage for a worker."""

import shutil
import tempfile
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile

from core.errors import InputError
from jobs import lifecycle
from jobs.models import Job
from jobs.running import Attempt

from . import importing
from .models import StimulusSet
from .readers.intake import InputFile

MAX_BYTES = 4 * 1024**3


def start(
    name: str, uploads: Mapping[str, "UploadedFile[bytes]"], owner: User, **options: Any
) -> Job:
    """`uploads` and `options` are keyed by the arguments of `import_set`."""
    key = f"upload-{uuid.uuid4().hex}"
    stored = {
        argument: [default_storage.save(f"uploads/{key}-{argument}", upload), upload.name]
        for argument, upload in uploads.items()
    }
    arguments = {"name": name, "stored": stored, **options}
    return lifecycle.enqueue(
        "import_upload", arguments, key=key, title=f"Import {name}", owner=owner
    )


def import_upload(
    attempt: Attempt, name: str, stored: dict[str, list[str]], **options: Any
) -> None:
    try:
        # A worker that died after making the set has only the tidying left.
        if not StimulusSet.objects.filter(name=name, job=attempt.job).exists():
            _import(attempt, name, stored, **options)
    except InputError:
        _discard(stored)
        raise
    _discard(stored)


def _import(attempt: Attempt, name: str, stored: dict[str, list[str]], **options: Any) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for argument, (path, own_name) in stored.items():
            if not default_storage.exists(path):
                raise InputError("A refused upload is not kept. Upload the corrected files.")
            options[argument] = InputFile(Path(scratch, argument), own_name)
            with default_storage.open(path) as source, options[argument].path.open("wb") as copy:
                shutil.copyfileobj(source, copy)
        importing.import_set(name, job=attempt.job, report=attempt.report, **options)


def _discard(stored: dict[str, list[str]]) -> None:
    """The originals still have their metadata, such as where they were taken."""
    for path, _ in stored.values():
        default_storage.delete(path)
