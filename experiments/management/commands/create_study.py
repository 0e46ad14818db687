from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from core.words import counted
from experiments import paradigms
from experiments.errors import ActionRefusedError
from experiments.launch import checklist, states
from experiments.management.arguments import account_named
from experiments.models import Study
from experiments.monitoring import stage_summaries
from experiments.privacy import audit
from experiments.studies import study_templates
from experiments.study_files import config, creating
from jobs import foreground, lifecycle
from stimuli.management.arguments import get_finished_set

MAX_SHOWN_CONDITIONS = 8


class Command(BaseCommand):
    help = "Create a study from a template, with the changes that a JSON file gives."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the study's short name, which goes in its links")
        parser.add_argument("--stimuli", required=True, metavar="SET")
        start = parser.add_mutually_exclusive_group(required=True)
        start.add_argument("--template", metavar="NAME", help=", ".join(study_templates.by_name()))
        start.add_argument(
            "--paradigm", type=str.lower, choices=paradigms.PARADIGMS, help="its paper's design"
        )
        parser.add_argument(
            "--config",
            dest="config_path",
            type=Path,
            metavar="FILE",
            help="a JSON object of the settings, texts and survey to change",
        )
        parser.add_argument("--open", action="store_true", help="open it to participants")
        parser.add_argument("--owner", metavar="USERNAME", help="by default only superusers see it")
        parser.add_argument(
            "--list-keys",
            action="store_true",
            help="print what the file may hold, and create nothing",
        )

    def handle(self, *, name: str, stimuli: str, config_path: Path | None, **options: Any) -> None:
        stimulus_set, owner = get_finished_set(stimuli), account_named(options["owner"])
        try:
            template = study_templates.find(options["paradigm"] or options["template"])
            if options["list_keys"]:
                self.stdout.write("\n".join(config.describe_keys(template.paradigm_name)))
                return
            changes = config.Config()
            if config_path:
                changes = config.read(config_path, template.paradigm_name)
            study, is_new, note = creating.get_or_create(
                name, stimulus_set, template, changes, owner
            )
        except ValueError as error:
            raise CommandError(error) from error
        try:
            _prepare(study)
            if options["open"]:
                _open(study)
        except BaseException:
            # Ctrl-C must not leave a half-made study either.
            if is_new and not study.participations.exists():
                study.delete()
            raise
        for line in filter(None, [*changes.notes, note, _unused_keys(study, changes)]):
            self.stdout.write(line)
        self._describe(study, is_new)

    def _describe(self, study: Study, is_new: bool) -> None:
        design, site = study.current_design(), settings.PUBLIC_URL or "http://localhost:8000"
        conditions = ", ".join(design.conditions[:MAX_SHOWN_CONDITIONS])
        if (more := len(design.conditions) - MAX_SHOWN_CONDITIONS) > 0:
            conditions += f" and {more:,} more"
        if design.stage_sizes:
            allocation = f"\nStages: {stage_summaries.describe_sizes(design.stage_sizes)}"
        else:
            allocation = f" ({study.places_per_condition:,} places each)"
        lines = [
            f"Created the study {study}." if is_new else f"The study {study} exists already.",
            f"State: {study.state}",
            f"Conditions: {conditions}{allocation}",
            f"Length: about {counted(design.minutes, 'minute')}",
            f"Link: {site}{study.link}" if study.is_plain_link_on else "The plain link is off.",
            f"Admin: {site}{study.admin_url('study_change')}",
        ]
        if study.state == Study.State.OPEN:
            warnings = [each for each in checklist.check(study) if each.level == "warning"]
            lines += [f"Launch check: {each.subject}. {each.text}" for each in warnings]
        self.stdout.write("\n".join(lines))


def _unused_keys(study: Study, changes: config.Config) -> str:
    """Names any key of the config that belongs to the other way of allocating people."""
    staging = study.paradigm.staging
    if study.current_design().stage_sizes:
        kind, keys = "staged", {"places_per_condition"} & changes.study_fields.keys()
    else:
        edited = study.current_design().typed_settings().model_dump(exclude_defaults=True)
        kind, keys = "balanced", edited.keys() & (staging.inputs if staging else ())
    return f"The study is {kind}, so it makes no use of {', '.join(sorted(keys))}." if keys else ""


def _prepare(study: Study) -> None:
    if job := study.current_design().unfinished_job:
        lifecycle.retry(job)
        foreground.run_with_progress_bar(job)


def _open(study: Study) -> None:
    if study.state in (Study.State.PAUSED, Study.State.CLOSED):
        raise CommandError(
            f"The study {study} has been {study.state}, and stays so. Open it again in the admin."
        )
    if study.state == Study.State.DRAFT:
        try:
            states.set_state(study, Study.State.OPEN, audit.COMMAND_LINE)
        except ActionRefusedError as error:
            raise CommandError(f"The study cannot be opened. {error}") from error
