from typing import Any

from django.core.management import BaseCommand

from jobs import polling


class Command(BaseCommand):
    help = "Run the local job workers until the parent process ends. `serve` does this for you."

    def handle(self, **options: Any) -> None:
        polling.supervise()
