from typing import Any

from django.core.management import BaseCommand, CommandParser

from psychlab import serving


class Command(BaseCommand):
    help = "Run the web server and, unless REDIS_URL is set, the local job workers."

    def add_arguments(self, parser: CommandParser) -> None:
        serving.add_arguments(parser)
        parser.add_argument("--no-workers", action="store_true", help="leave jobs to `run_workers`")

    def handle(self, *, host: str, port: int, no_workers: bool, **options: Any) -> None:
        serving.require_free_port(host, port)
        ready_message = f"psychlab is serving {serving.base_url(port)}/admin/ (Ctrl-C stops it)"
        serving.serve(host, port, ready_message, has_workers=not no_workers)
