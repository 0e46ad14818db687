from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from analysis.management import arguments
from analysis.teaching import feature_files, teaching_sets
from analysis.teaching.teaching_sets import DEFAULT_SIZE, SetOptions
from core.tables.cells import escape_formula
from experiments.teachers import TEACHERS
from experiments.teachers.splitting import TEST_SHARE


class Command(BaseCommand):
    help = "Choose a teaching set from a table of features, and write its rows in teaching order."

    def add_arguments(self, parser: CommandParser) -> None:
        arguments.add_teaching_arguments(parser)
        add = parser.add_argument
        add("--teacher", default="alta", help=", ".join(TEACHERS))
        add("--size", type=int, help=f"{DEFAULT_SIZE}, or with --error as many as it takes")
        add("--error", type=float, help="stop once the expected error on the pool is this low")
        add("--hypothesis-space", choices=["random", "cluster-random"], default="random")
        add(
            "--test-share", type=float, default=TEST_SHARE, help="held out; 0 chooses from all rows"
        )

    def handle(self, *, features: Path, output: Path, target: str, **given: Any) -> None:
        with arguments.as_command_errors():
            options = arguments.read_options(SetOptions, given | {"target_class": target})
            files, examples = feature_files.read(features, self.stdout.write)
            arguments.check_output(output, features)
            chosen = teaching_sets.choose(files, examples, options)
            chosen.table.map(escape_formula).to_csv(output, index=False)
        self.stdout.write(f"Wrote {len(chosen.table)} examples to {output}, {chosen.summary}")
        for warning in chosen.warnings:
            self.stderr.write(warning)
