"""Backs up and restores a site's database, files and secret key as one zip."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import pydantic
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from core import storage, stored_files
from experiments.models import Payment
from experiments.payments import ledger
from experiments.privacy import audit

from .storage import lock

MANIFEST, DATABASE, FILES = "backup.json", "database", "files/"
# A site counts as empty if none of these tables has a row.
USER_DATA_TABLES = ("auth_user", "stimuli_stimulusset", "jobs_job")


class Manifest(pydantic.BaseModel):
    format: Literal[1] = 1
    made_at: pydantic.AwareDatetime
    database: str
    secret_key: str


def write(output: Path) -> None:
    """Back up a site that may be running.

    A file is always stored before its row, and no sweep can run meanwhile, so copying the files
    after the database misses none.
    """
    if not _has_user_data():
        raise CommandError(f"There is nothing to back up in {settings.HOME}.")
    manifest = Manifest(
        made_at=timezone.now(), database=connection.vendor, secret_key=settings.SECRET_KEY
    )
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".unfinished-") as scratch:
        snapshot, draft = Path(scratch, DATABASE), Path(scratch, "backup.zip")
        draft.touch(mode=0o600)
        with lock.hold(waits=True), zipfile.ZipFile(draft, "w") as archive:
            _take_snapshot(snapshot)
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
            archive.write(snapshot, DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)
            for name in _stored_paths():
                with (
                    # An imported upload or an outdated report may be deleted during the backup.
                    contextlib.suppress(FileNotFoundError),
                    stored_files.open_file(name) as file,
                    archive.open(FILES + name, "w", force_zip64=True) as member,
                ):
                    shutil.copyfileobj(file, member)
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(output)


def restore(path: Path) -> Manifest:
    """Fill an empty site. The database is loaded last, so a failed restore can be repeated."""
    if _has_user_data():
        raise CommandError("This site is in use. Restore into a new home, or a new database.")
    with _open_backup(path) as (archive, manifest):
        for name in archive.namelist():
            if name.startswith(FILES) and not name.endswith("/"):
                default_storage.delete(name.removeprefix(FILES))
                with archive.open(name) as member:
                    default_storage.save(name.removeprefix(FILES), File(member))
        (settings.HOME / "secret-key").touch(mode=0o600)
        (settings.HOME / "secret-key").write_text(manifest.secret_key)
        with tempfile.TemporaryDirectory(dir=settings.HOME) as scratch:
            _load_snapshot(Path(archive.extract(DATABASE, scratch)))
    call_command("migrate", verbosity=0)
    _hold_payments(manifest)
    return manifest


@contextlib.contextmanager
def _open_backup(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    try:
        archive = zipfile.ZipFile(path)
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
        archive.getinfo(DATABASE)
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(damaged)
    except (zipfile.BadZipFile, zlib.error, KeyError, pydantic.ValidationError) as error:
        cause = "is damaged, or is not a backup that this version of psychlab can read"
        raise CommandError(f"{path} {cause}. Nothing was changed.") from error
    with archive:
        if manifest.database != connection.vendor:
            raise CommandError(f"{path} is from {manifest.database}, not {connection.vendor}.")
        yield archive, manifest


@transaction.atomic
def _hold_payments(manifest: Manifest) -> None:
    note = (
        f"Restored from a backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC. It may have been sent."
    )
    for payment in Payment.objects.filter(state=Payment.State.CONFIRMED):
        ledger.change_state(payment, Payment.State.HELD, note, audit.COMMAND_LINE)


def _has_user_data() -> bool:
    with connection.cursor() as cursor:
        for table in set(USER_DATA_TABLES).intersection(connection.introspection.table_names()):
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                return True
    return False


def _stored_paths() -> list[str]:
    """Restored files count as new, so the notes of reuse are left out."""
    return [e.path for e in stored_files.listing() if not e.path.startswith(storage.REUSED)]


def _take_snapshot(path: Path) -> None:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(path)])
    else:
        _run_postgresql_client("pg_dump", "--format=custom", "--compress=0", f"--file={path}")


def _load_snapshot(path: Path) -> None:
    if connection.vendor == "sqlite":
        with contextlib.closing(sqlite3.connect(path)) as snapshot:
            snapshot.backup(connection.connection)
    else:
        _drop_tables()
        options = ["--no-owner", "--no-privileges", "--single-transaction"]
        _run_postgresql_client("pg_restore", *options, str(path))
    connection.close()


def _drop_tables() -> None:
    """Drop psychlab's tables under the names that the database's own migrations gave them."""
    loader = MigrationLoader(connection)
    applied = [key for key in loader.applied_migrations if key in loader.graph.nodes]
    models = loader.graph.make_state(applied).apps.get_models(include_auto_created=True)
    tables = ["django_migrations", *(model._meta.db_table for model in models)]
    with connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE IF EXISTS {', '.join(tables)} CASCADE")


def _run_postgresql_client(program: str, *arguments: str) -> None:
    if not shutil.which(program):
        raise CommandError(f"This needs {program}, from PostgreSQL's client programs.")
    (_, *login, name), env = connection.client.settings_to_cmd_args_env(
        connection.settings_dict, []
    )
    command = [program, *login, "--no-password", f"--dbname={name}", *arguments]
    done = subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True)
    if done.returncode:
        raise CommandError(done.stderr.strip())
