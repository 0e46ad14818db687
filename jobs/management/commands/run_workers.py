from typing import Any

from django.core.management import BaseCommand, CommandParser

from jobs import polling


class Command(BaseCommand):
    help = "Run the local job workers by themselves. `serve` starts them for you."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--parent", type=int, help="stop when this parent process has gone")

    def handle(self, *, parent: int | None, **options: Any) -> None:
        polling.supervise(parent)
