from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from rich import box
from rich.console import Console
from rich.table import Column, Table

from analysis.management import arguments
from analysis.power import assumptions, outlines, pilots, plans
from analysis.power.options import Options
from analysis.reports.curriculum import inputs
from core.tables import reading
from experiments.management.arguments import study_named


class Command(BaseCommand):
    help = "Estimate by simulation the power and reliability that participants buy, and their cost."

    def add_arguments(self, parser: CommandParser) -> None:
        one_of, add = parser.add_mutually_exclusive_group().add_argument, parser.add_argument
        add("--design", metavar="STUDY", help="a study whose design gives conditions and minutes")
        one_of("--pilot", metavar="STUDY", help="a study whose data give effects, noise and times")
        one_of("--pilot-file", type=Path, metavar="FILE", help="or a results table that does")
        add("--simulated-pilot", action="store_true", help="use the study's simulated participants")
        add("--output", type=Path, metavar="FILE", help="also write the table, as CSV")
        add("--figure", type=Path, metavar="FILE", help="also draw the power: svg, pdf or png")
        arguments.add_options(parser, Options)

    def handle(
        self, *, pilot_file: Path | None, output: Path | None, figure: Path | None, **given: Any
    ) -> None:
        with arguments.as_command_errors():
            options = arguments.read_options(Options, given)
            format_name = arguments.figure_format(figure)
            for path in filter(None, [output, figure]):
                arguments.check_output(path, pilot_file)
            pilot = None
            if given["pilot"]:
                pilot = pilots.from_study(study_named(given["pilot"]), given["simulated_pilot"])
            elif pilot_file:
                read = inputs.read(pilot_file.name, reading.read_file(pilot_file))
                for note in read.notes:
                    self.stdout.write(note)
                pilot = pilots.from_results(read)
            outline = outlines.from_study(study_named(given["design"])) if given["design"] else None
            for role, each in {"pilot": pilot, "design": outline}.items():
                if each and given.get("paradigm", each.paradigm) != each.paradigm:
                    raise CommandError(f"The {role} is a {each.paradigm} study. Drop --paradigm.")
            if outline and outline.search and given.get("allocation") == "balanced":
                raise CommandError("The design is staged. Drop --allocation: its plan has both.")
            results = plans.simulate(assumptions.resolve(options, pilot, outline))
            if output:
                output.write_text(plans.as_csv(results), encoding="utf-8")
            if figure:
                figure.write_bytes(plans.encoded_figure(results, format_name))

        with (console := Console(width=120)).capture() as shown:
            for (first, *header), *rows in plans.tables(results).values():
                columns = (Column(name.replace(" ", "\n", 1), justify="right") for name in header)
                table = Table(first, *columns, box=box.SIMPLE, collapse_padding=True)
                for row in rows:
                    table.add_row(*row)
                console.print(table)
        self.stdout.write("\n".join([*results["assumptions"], shown.get(), *results["notes"]]))
