from typing import Any

from django.core.management import BaseCommand

from jobs import polling


class Command(BaseCommand):
    help = "Run the local job workers by themselves. `serve` starts them for you."

    def handle(self, **options: Any) -> None:
        polling.supervise()
