"""The entry point of both `psychlab` and `manage.py`."""

import os
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command, execute_from_command_line
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from core import processes
from core.outages import is_outage

from . import computer

# These commands inspect or change migrations themselves, or need no database.
UNMIGRATED_COMMANDS = {"check", "help", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}
# A backup must be possible before an upgrade's migrations have run.
UNMIGRATED_COMMANDS |= {"backup", "restore"}


def main() -> None:
    computer.require_supported()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "psychlab.settings")
    try:
        processes.load_django()
        if len(sys.argv) > 1 and sys.argv[1] not in UNMIGRATED_COMMANDS:
            _bring_database_up_to_date()
    except (ImproperlyConfigured, OperationalError, OSError) as error:
        sys.exit(f"psychlab cannot start: {error}")
    try:
        execute_from_command_line(sys.argv)
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
    except Exception as error:
        if not is_outage(error):
            raise
        sys.exit(f"The database or the storage failed: {error}")


def _bring_database_up_to_date() -> None:
    with FileLock(settings.HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if connection.vendor != "sqlite":
            raise ImproperlyConfigured("the database is out of date. Run the `migrate` command.")
        call_command("migrate", verbosity=0)
