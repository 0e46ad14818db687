from typing import Any

from django.core.management import BaseCommand, CommandParser

from psychlab import demo, serving


class Command(BaseCommand):
    help = "Render the stimuli, create the demonstration studies and an admin account, and serve."

    def add_arguments(self, parser: CommandParser) -> None:
        serving.add_arguments(parser)
        parser.add_argument("--no-serve", action="store_true", help="set up, then stop")

    def handle(self, *, host: str, port: int, no_serve: bool, **options: Any) -> None:
        if not no_serve:
            serving.require_free_port(host, port)
        password = demo.set_up()
        links = demo.describe(serving.base_url(port), password)
        if no_serve:
            self.stdout.write(f"{links}\nThese links work once the `serve` command is running.")
        else:
            serving.serve(host, port, lambda: print(f"{links}\nCtrl-C stops it.", flush=True))
