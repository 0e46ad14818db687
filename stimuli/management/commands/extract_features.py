from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from core.errors import InputError
from jobs import foreground
from stimuli import features
from stimuli.management import arguments


class Command(BaseCommand):
    help = "Compute a stimulus set's features with a pretrained backbone, and keep them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        arguments.add_backbone(parser)

    def handle(self, *, name: str, backbone: str, weights: Path | None, **options: Any) -> None:
        stimulus_set = arguments.get_finished_set(name)
        try:
            made = features.get_or_create(stimulus_set, backbone, features.read_weights(weights))
        except InputError as error:
            raise CommandError(error) from error
        foreground.run_with_progress_bar(features.start(made))
        self.stdout.write(f"The set {name!r} has the features {made.name!r}.")
