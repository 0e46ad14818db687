from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from rich.console import Console
from rich.progress import Progress

from stimuli import importing
from stimuli.intake.faults import BadInput


class Command(BaseCommand):
    help = "Make a stimulus set from a folder or zip that has a folder of images for each class."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("path", type=Path)
        parser.add_argument("--labels", type=Path, metavar="FILE", help="file, label and group")
        parser.add_argument(
            "--features", type=Path, metavar="FILE", help="file, label, group, then the features"
        )
        parser.add_argument(
            "--explanations", type=Path, metavar="DIR", help="an image for each, by the same name"
        )
        parser.add_argument(
            "--skip-unusable", action="store_true", help="go on without files that cannot be used"
        )

    def handle(self, *, name: str, path: Path, skip_unusable: bool, **options: Any) -> None:
        def given(option: str) -> importing.Given | None:
            return options[option] and importing.Given(options[option], str(options[option]))

        console = Console()
        with Progress(console=console, disable=not console.is_terminal) as bar:
            task = bar.add_task("Importing", total=None)
            try:
                made = importing.import_set(
                    name,
                    importing.Given(path, str(path)),
                    labels=given("labels"),
                    feature_table=given("features"),
                    explanations=given("explanations"),
                    skips_unusable=skip_unusable,
                    report=lambda done, total: bar.update(task, completed=done, total=total),
                )
            except BadInput as error:
                raise CommandError(error) from error
        counts = made.class_counts()
        classes = ", ".join(f"{class_name} ({count})" for class_name, count in counts.items())
        if made.notes:
            self.stdout.write(made.notes)
        self.stdout.write(f"The set {name!r} has {sum(counts.values())} images: {classes}.")
