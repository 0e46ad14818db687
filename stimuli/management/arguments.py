from pathlib import Path

from django.core.management import CommandError, CommandParser

from stimuli.backbones import DEFAULT_BACKBONE
from stimuli.models import StimulusSet


def get_finished_set(name: str) -> StimulusSet:
    finished = StimulusSet.objects.exclude(sha256="")
    if found := finished.filter(name=name).first():
        return found
    known = ", ".join(finished.order_by("name").values_list("name", flat=True))
    raise CommandError(f"There is no finished set {name!r}. The sets are: {known or 'none yet'}.")


def add_backbone(parser: CommandParser) -> None:
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE, help="a timm model's name")
    parser.add_argument(
        "--weights", type=Path, metavar="FILE", help="the backbone's, so that nothing is downloaded"
    )
