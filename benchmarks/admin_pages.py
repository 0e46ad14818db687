"""Times every page of the admin on a site with three large studies.

.venv/bin/python -m benchmarks.admin_pages DEMO_HOME {sqlite,postgresql} FOLDER

The site is built in FOLDER the first time, and is used again after that.
"""

import argparse
import contextlib
import os
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

import django
from django.core.management import call_command
from filelock import FileLock

from tests.support.processes import Process, manage
from tests.support.services import PostgreSQL


@contextlib.contextmanager
def kept_postgresql(folder: Path) -> Iterator[str]:
    """Run a server whose data outlasts it, and yield its address."""
    # A crash can lose nothing here that could not be built again.
    server = PostgreSQL("-c", "fsync=off", "-c", "full_page_writes=off", "-c", "max_wal_size=4GB")
    if folder.exists():
        shutil.rmtree(server.folder)
    else:
        shutil.move(server.folder, folder)
    server.command = [str(folder) if each == server.folder else each for each in server.command]
    try:
        yield server.start().url
    finally:
        Process.kill(server, signal.SIGINT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo_home", type=Path)
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--participants", type=int, default=10_000, help="in each study")
    parser.add_argument("--only", nargs="+", default=[], metavar="URL", help="time just these")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--queries", action="store_true", help="print each page's slow queries")
    given = parser.parse_args()
    folder = given.folder.resolve() / f"{given.database}-{given.participants}"
    with contextlib.ExitStack() as stack:
        stack.enter_context(FileLock(folder.with_suffix(".lock")))
        os.environ.update(DATABASE_URL="", REDIS_URL="", PSYCHLAB_URL="", PSYCHLAB_S3_BUCKET="")
        is_built, study_file = folder / "built", folder / "teaching.zip"
        if not is_built.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            arguments = ["export_study", "alta", "--output", study_file]
            manage(*arguments, PSYCHLAB_HOME=given.demo_home)
        if given.database == "postgresql":
            os.environ["DATABASE_URL"] = stack.enter_context(kept_postgresql(folder / "data"))
        os.environ["PSYCHLAB_HOME"] = str(folder / "home")
        os.environ["DJANGO_SETTINGS_MODULE"] = "psychlab.settings"
        django.setup()
        call_command("migrate", verbosity=0)
        # These modules need Django to be set up.
        from . import large_site, page_times

        if not is_built.exists():
            large_site.fill(study_file, given.participants)
            is_built.touch()
        page_times.report(large_site.logged_in_client(), given.only, given.runs, given.queries)


if __name__ == "__main__":
    main()
