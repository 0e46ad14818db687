import os
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from experiments.export import dataset
from experiments.management.arguments import export_errors, study_named

# Each process takes about 90 MB of memory.
PROCESS_COUNT = min(os.cpu_count() or 1, 3)


class Command(BaseCommand):
    help = "Write a study's data as a Psych-DS dataset."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--output", type=Path, required=True, metavar="DIR")
        parser.add_argument(
            "--include",
            action="append",
            default=[],
            choices=["simulated", "preview"],
            help="add these runs to the live participants",
        )

    def handle(self, *, study: str, output: Path, include: list[str], **options: Any) -> None:
        found = study_named(study)
        with export_errors(output):
            counts = dataset.write(found, output, include, process_count=PROCESS_COUNT)
        people, trials = counts["participants"], counts["trials"]
        self.stdout.write(f"Wrote {people} participants and {trials} trials to {output}.")
        if simulated := found.participations.filter(mode="simulated").count():
            verdict = "are among them" if "simulated" in include else "need --include simulated"
            self.stdout.write(f"{simulated} simulated participants {verdict}.")
