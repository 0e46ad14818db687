from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from rich.console import Console
from rich.progress import track

from experiments.management.arguments import study_named
from experiments.participation.simulation import SimulationError, Simulator
from jobs import foreground

MAX_COUNT = 100_000


class Command(BaseCommand):
    help = "Send simulated participants through a study's API."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--count", type=int, required=True)
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--url", help="a running server that uses this same database")
        parser.add_argument("--dropout", type=float, default=0, help="the share who give up")

    def handle(
        self, *, study: str, count: int, seed: int, url: str | None, dropout: float, **options: Any
    ) -> None:
        if not 1 <= count <= MAX_COUNT:
            raise CommandError(f"--count must be from 1 to {MAX_COUNT}.")
        if seed < 0:
            raise CommandError("--seed cannot be negative.")
        if not 0 <= dropout <= 1:
            raise CommandError("--dropout must be from 0 to 1.")
        found = study_named(study)
        if job := found.current_design().unfinished_job:
            foreground.run_with_progress_bar(job)
        console = Console()
        people = track(range(count), "Simulating", console=console, disable=not console.is_terminal)
        try:
            simulator = Simulator(found, seed, url)
            finished = sum(simulator.take_part(dropout) for _ in people)
        except SimulationError as error:
            raise CommandError(error) from error
        self.stdout.write(f"{count} simulated participants started, and {finished} finished.")
