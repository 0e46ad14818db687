from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from experiments.errors import ActionRefusedError
from experiments.management.arguments import account_named
from experiments.study_files import reading


class Command(BaseCommand):
    help = "Import a file that export_study wrote, as a draft study with its stimuli."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--name", default="", help="a new short name for the study")
        parser.add_argument("--owner", metavar="USERNAME", help="by default only superusers see it")

    def handle(self, *, file: Path, name: str, owner: str | None, **options: Any) -> None:
        user = account_named(owner)
        try:
            with file.open("rb") as opened:
                study = reading.read(opened, user, name)
        except ActionRefusedError as error:
            raise CommandError(f"{file}: {error}") from error
        except OSError as error:
            raise CommandError(f"Cannot import {file}: {error.strerror}.") from error
        stimuli = study.current_design().stimulus_set
        self.stdout.write(f"Imported the study {study}, as a draft, with the stimuli {stimuli}.")
