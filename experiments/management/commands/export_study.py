import tempfile
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from experiments.management.arguments import export_errors, study_named
from experiments.privacy import audit
from experiments.study_files import writing
from jobs import foreground


class Command(BaseCommand):
    help = "Write a study's design and stimuli, without any participant's data, as one file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--output", type=Path, required=True, metavar="FILE")

    def handle(self, *, study: str, output: Path, **options: Any) -> None:
        found = study_named(study).first_part
        if job := found.current_design().unfinished_job:
            foreground.run_with_progress_bar(job)
        with export_errors(output):
            output.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=output.parent, prefix=".unfinished-") as scratch:
                with (draft := Path(scratch, "study")).open("wb") as file:
                    writing.write(found, file, audit.COMMAND_LINE)
                draft.replace(output)
        self.stdout.write(f"Wrote the study {found} to {output}.")
