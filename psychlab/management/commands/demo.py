import math
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from core.errors import InputError
from psychlab import demo, serving
from stimuli import features
from stimuli.blender.program import BlenderError

# With this timeout, even a slow machine starts serving within four minutes.
PREPARATION_TIMEOUT_S = 200


class Command(BaseCommand):
    help = "Render the stimuli, create the demonstration studies and an admin account, and serve."

    def add_arguments(self, parser: CommandParser) -> None:
        serving.add_arguments(parser)
        parser.add_argument("--no-serve", action="store_true", help="set up, then stop")
        parser.add_argument(
            "--weights", type=Path, metavar="FILE", help="ResNet-18's weights, for use offline"
        )

    def handle(
        self, *, host: str, port: int, no_serve: bool, weights: Path | None, **options: Any
    ) -> None:
        if not no_serve:
            serving.require_free_port(host, port)
        try:
            password = demo.set_up(
                features.read_weights(weights), math.inf if no_serve else PREPARATION_TIMEOUT_S
            )
        except (InputError, BlenderError) as error:
            raise CommandError(error) from error
        links = demo.format_links(serving.base_url(port), password)
        if no_serve:
            self.stdout.write(f"{links}\nThese links work once the `serve` command is running.")
        else:
            serving.serve(host, port, f"{links}\nCtrl-C stops it.")
