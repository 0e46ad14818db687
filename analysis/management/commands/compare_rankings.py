from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from analysis.management.arguments import as_command_errors
from analysis.reports import document, stored
from analysis.reports.building import ReportRequest
from analysis.reports.curriculum.comparison import TABLE_NAMES
from analysis.reports.options import Options
from core.tables import reading
from experiments.management.arguments import study_named
from experiments.privacy import audit
from experiments.privacy.audit import Action
from stimuli.management.arguments import get_finished_set


class Command(BaseCommand):
    help = "Report whether people, learners and designers agree on which curricula are best."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        about = {name: info.description for name, info in Options.model_fields.items()}
        many: dict[str, Any] = {"action": "append", "default": []}
        add("files", nargs="*", type=Path, metavar="FILE", help="results and scores tables")
        add("--output", type=Path, required=True, metavar="DIR")
        add("--study", **many, help="add a study's participants")
        add("--simulation", **many, type=int, metavar="NUMBER", help="add a stored simulation")
        add("--designer-run", **many, type=int, metavar="NUMBER", help="add a stored designer run")
        add("--stimuli", metavar="NAME", help="a stimulus set, for thumbnails of the classes")
        add("--title", default="")
        add("--include", **many, choices=["simulated"], help=about["include_simulated"])
        add("--pool", action="store_true", help=about["pool"])
        add("--design-version", type=int, default=0, metavar="N", help=about["design_version"])
        add("--recall-learner", **many, metavar="NAME", help=about["recall_learners"])
        add("--seed", type=int, default=0, help=about["seed"])

    def handle(self, *, files: list[Path], output: Path, **given: Any) -> None:
        with as_command_errors():
            document.check_folder(output, TABLE_NAMES, files)
            options = Options(
                include_simulated=bool(given["include"]),
                recall_learners=given["recall_learner"],
                **{name: given[name] for name in ("pool", "design_version", "seed")},
            )
            studies = list(map(study_named, dict.fromkeys(given["study"])))
            built = ReportRequest(
                [(path.name, reading.read_file(path)) for path in files],
                studies,
                stored.get_machine_runs(given["simulation"], given["designer_run"]),
                get_finished_set(given["stimuli"]) if given["stimuli"] else None,
                options,
                given["title"],
            ).build()
            for study in studies:
                audit.record(study, audit.COMMAND_LINE, Action.EXPORTED, "The data, into a report.")
            page = built.save(output)
        self.stdout.write(f"{built}\nWrote {page}, with its figures and tables.")
