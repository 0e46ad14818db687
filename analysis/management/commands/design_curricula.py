from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from analysis.continual.designers.options import DesignerOptions
from analysis.management import curricula
from analysis.management.arguments import as_command_errors, read_options
from analysis.sweeps import designer_runs, runs


class Command(BaseCommand):
    help = "Score curricula with the Curriculum Designer, its ablations, or a search."

    def add_arguments(self, parser: CommandParser) -> None:
        curricula.add_arguments(parser, DesignerOptions, takes_distances=True)

    def handle(self, **given: Any) -> None:
        output: Path = given["output"]
        with as_command_errors():
            options = read_options(DesignerOptions, given)
            example_set = curricula.read_example_set(given, self.stdout.write)
            plan = designer_runs.plan(example_set, options, runs.has_gpu)
            results = curricula.finish(run := plan.start(owner=None))
            curricula.write(output, designer_runs.table(run))
        for result in results:
            best, scope = result["best"][0], "all" if result["is_whole"] else "only"
            head = f", with the {result['head']} head" if "head" in result else ""
            self.stdout.write(
                f"{result['name']} lists {scope} {result['count']:,} curricula{head}. The first "
                f"scores {best['score']:.3f}: {best['curriculum']}"
            )
            for warning in result["warnings"]:
                self.stderr.write(warning, self.style.WARNING)
        self.stdout.write(f"Wrote {output}.")
