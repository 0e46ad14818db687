from pathlib import Path
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.core.management import BaseCommand, CommandError, CommandParser

from psychlab import backups


class Command(BaseCommand):
    help = "Restore a file that `backup` wrote into an empty site."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        try:
            manifest = backups.restore(file)
        except (OSError, SuspiciousOperation) as error:
            raise CommandError(f"Cannot restore {file}: {error}") from error
        self.stdout.write(
            f"Restored the site as it was at {manifest.made_at:%Y-%m-%d %H:%M} UTC.\n"
            "Restart its servers. Payments that were about to be sent are held. Before you pay "
            "anyone, check whether they have been paid since. Repeat any erasure made since."
        )
