from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser
from rich.console import Console
from rich.progress import track

from analysis import plotting
from analysis.management import arguments
from analysis.teaching import comparisons, curves, feature_files, figures
from analysis.teaching.options import DEFAULT_TEACHERS, Options


class Command(BaseCommand):
    help = "Write each teacher's expected error on simulated learners, and a figure of it."

    def add_arguments(self, parser: CommandParser) -> None:
        arguments.add_teaching_arguments(parser)
        add = parser.add_argument
        add("--learners", type=int, help="for each kind of hypothesis space; 120 by default")
        add("--max-size", type=int, help="10 by default")
        several: dict[str, Any] = {"nargs": "+", "action": "extend"}
        add(
            "--teacher", dest="teachers", help=f"{' '.join(DEFAULT_TEACHERS)} by default", **several
        )
        add("--learner-model", dest="learner_models", help="passive, active, exemplar", **several)
        add("--hypothesis-space", dest="hypothesis_spaces", **several)
        add("--active-model", choices=["released", "printed"], help="released by default")
        add(
            "--figure",
            type=Path,
            metavar="FILE",
            help="svg, pdf or png; beside the output by default",
        )

    def handle(self, *, features: Path, output: Path, figure: Path | None, **options: Any) -> None:
        figure = figure or output.parent / f"{output.stem}-figure.svg"
        format_name = arguments.figure_format(figure)
        with arguments.as_command_errors():
            _, examples = feature_files.read(features, self.stdout.write)
            given = {name: value for name, value in options.items() if value is not None}
            given["target_class"] = feature_files.class_named(options["target"], examples)
            chosen = arguments.read_options(Options, given)
            for path in (output, figure):
                arguments.check_output(path, features)
            learners = curves.simulate_learners(examples, chosen)
            if (console := Console()).is_terminal:
                learners = iter(track(learners, "Simulating", chosen.learners, console=console))
            errors = list(learners)
            table = curves.table(errors, chosen)
            table.to_csv(output, index=False)
            figure.write_bytes(plotting.encode(figures.error_curves(table), format_name))
        if not (summary := comparisons.summary(errors, chosen)).empty:
            self.stdout.write(comparisons.caption(chosen))
            self.stdout.write(summary.to_string(index=False))
        self.stdout.write(
            f"Wrote {output} and {figure}, from {chosen.learners} simulated learners."
        )
