from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from analysis.management.arguments import as_command_errors
from analysis.reports import document
from analysis.reports.teaching import report, study_source
from analysis.reports.teaching.options import Options
from experiments.management.arguments import study_named
from experiments.privacy import audit
from experiments.privacy.audit import Action


class Command(BaseCommand):
    help = "Report on a teaching experiment, from a study or from a table of trials."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        about = {name: info.description for name, info in Options.model_fields.items()}
        add("file", nargs="?", type=Path, metavar="FILE", help="a table with a row for each trial")
        add("--study", help="a teaching study, in place of the table")
        add("--output", type=Path, required=True, metavar="DIR")
        add("--features", type=Path, metavar="FILE", help="for the machine and the learner models")
        add("--images", type=Path, metavar="DIR", help="a folder or zip of the table's images")
        add("--title", default="", help=about["title"])
        add("--include", choices=["simulated"], default=(), help=about["include_simulated"])
        add("--pool", action="store_true", help=about["pool"])
        add("--design-version", type=int, default=0, metavar="N", help=about["design_version"])
        add("--seed", type=int, default=0, help=about["seed"])

    def handle(self, *, file: Path | None, study: str | None, output: Path, **given: Any) -> None:
        if bool(file) == bool(study):
            raise CommandError("Give either a table of trials or --study.")
        if study and given["images"]:
            raise CommandError("A study has its own images, so leave out --images.")
        features, include = given["features"], given["include"]
        chosen = {name: given[name] for name in ("title", "pool", "design_version", "seed")}
        with as_command_errors():
            document.check_folder(output, report.TABLES, document.paths_among([file, features]))
            if file:
                built = report.report_teaching(
                    file, features, images=given["images"], include=include, **chosen
                )
            else:
                own, options = (
                    study_named(study or ""),
                    Options(include_simulated=bool(include), **chosen),
                )
                built = study_source.report(own, options, features=features)
                audit.record(own, audit.COMMAND_LINE, Action.EXPORTED, "The data, into a report.")
            page = built.save(output)
        self.stdout.write(f"{built}\nWrote {page}, with its figures and tables.")
