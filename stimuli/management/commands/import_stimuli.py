from pathlib import Path
from typing import Any, get_args

from django.core.management import BaseCommand, CommandError, CommandParser
from rich.console import Console
from rich.progress import Progress

from core.errors import InputError
from stimuli import giveaways, importing
from stimuli.readers import class_names, frames
from stimuli.readers.intake import InputFile


class Command(BaseCommand):
    help = "Make a stimulus set from a folder or zip that has a folder of images for each class."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("path", type=Path)
        parser.add_argument("--labels", type=Path, metavar="FILE", help="a table of labels")
        parser.add_argument("--features", type=Path, metavar="FILE", help="a table of features")
        parser.add_argument(
            "--explanations", type=Path, metavar="DIR", help="images with the same file names"
        )
        parser.add_argument(
            "--skip-unusable", action="store_true", help="go on without files that cannot be used"
        )
        parser.add_argument(
            "--fit",
            choices=get_args(frames.Fit),
            default="auto",
            help="auto keeps images whole, and crops only if padding would give their class",
        )
        parser.add_argument(
            "--exact-copies-only",
            action="store_true",
            help="do not take nearly identical images, such as a morph's steps, for copies",
        )

    def handle(self, *, name: str, path: Path, skip_unusable: bool, **options: Any) -> None:
        def input_file(option: str) -> InputFile | None:
            return options[option] and InputFile(options[option], str(options[option]))

        console = Console()
        with Progress(console=console, disable=not console.is_terminal) as bar:
            task = bar.add_task("Importing", total=None)
            try:
                imported = importing.import_set(
                    name,
                    InputFile(path, str(path)),
                    labels=input_file("labels"),
                    feature_table=input_file("features"),
                    explanations=input_file("explanations"),
                    skips_unusable=skip_unusable,
                    fit=options["fit"],
                    joins_near_copies=not options["exact_copies_only"],
                    report=lambda done, total: bar.update(task, completed=done, total=total),
                )
            except InputError as error:
                raise CommandError(error) from error
        counts = imported.class_counts()
        check = giveaways.check(imported)
        for text in filter(None, [imported.notes, imported.recipe.get("scale"), check]):
            self.stdout.write(str(text))
        classes = class_names.format_counts(counts)
        self.stdout.write(f"The set {name!r} has {sum(counts.values())} images: {classes}.")
