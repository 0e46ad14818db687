from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from psychlab import backups


class Command(BaseCommand):
    help = "Write the site's database, files and secret key to one zip. Studies can keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--output", type=Path, required=True, metavar="FILE")

    def handle(self, *, output: Path, **options: Any) -> None:
        try:
            backups.write(output)
        except OSError as error:
            raise CommandError(f"Cannot write {output}: {error.strerror}.") from error
        self.stdout.write(f"Wrote {output}. It holds recruiters' ids and the secret key.")
