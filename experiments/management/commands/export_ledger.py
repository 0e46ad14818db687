from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from experiments.management.arguments import study_named
from experiments.payments import ledger
from experiments.privacy import audit


class Command(BaseCommand):
    help = "Write a study's ledger, which has every change to its payments, as CSV."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--output", type=Path, required=True, metavar="FILE")

    def handle(self, *, study: str, output: Path, **options: Any) -> None:
        found = study_named(study)
        try:
            with output.open("w", encoding="utf-8", newline="") as file:
                count = ledger.write_csv(found, file)
        except OSError as error:
            raise CommandError(f"Cannot write to {output}: {error.strerror}.") from error
        audit.record(found, audit.COMMAND_LINE, audit.Action.EXPORTED, "The ledger.")
        self.stdout.write(f"Wrote {count} entries to {output}.")
