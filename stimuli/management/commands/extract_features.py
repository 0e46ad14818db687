from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from core.errors import InputError
from jobs import foreground
from stimuli import features
from stimuli.backbones import DEFAULT_BACKBONE
from stimuli.management.arguments import get_finished_set


class Command(BaseCommand):
    help = "Compute a stimulus set's features with a pretrained backbone, and keep them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--backbone", default=DEFAULT_BACKBONE, help="a timm model's name")
        parser.add_argument("--weights", type=Path, metavar="FILE", help="in place of a download")

    def handle(self, *, name: str, backbone: str, weights: Path | None, **options: Any) -> None:
        stimulus_set = get_finished_set(name)
        try:
            content = features.read_weights(weights)
            feature_set = features.get_or_create(stimulus_set, backbone, content)
        except InputError as error:
            raise CommandError(error) from error
        foreground.run_with_progress_bar(features.start(feature_set))
        self.stdout.write(f"The set {name!r} has the features {feature_set.name!r}.")
