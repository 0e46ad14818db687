import csv
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from core.tables.cells import cell
from experiments.management.arguments import export_errors, study_named
from experiments.payments import ledger
from experiments.privacy import audit


class Command(BaseCommand):
    help = "Write a study's ledger, which has every change to its payments, as CSV."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--output", type=Path, required=True, metavar="FILE")

    def handle(self, *, study: str, output: Path, **options: Any) -> None:
        found = study_named(study)
        rows = list(ledger.rows(found))
        with export_errors(output), output.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(map(cell, row) for row in rows)
        audit.record(found, audit.COMMAND_LINE, audit.Action.EXPORTED, "The ledger.")
        self.stdout.write(f"Wrote {len(rows) - 1} entries to {output}.")
