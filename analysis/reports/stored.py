"""A report that is made in the admin is built by a job, and stored."""

import hashlib
import io
import zipfile
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils import timezone
from django.utils.text import Truncator

from analysis.models import CurriculumRun, CurriculumSimulation, DesignerRun, Report
from core import storage
from experiments.models import Participation, Study
from experiments.privacy import audit
from jobs import compaction, lifecycle
from jobs.running import Attempt
from stimuli.models import StimulusSet

from . import rosters
from .options import Options
from .teaching.options import Options as TeachingOptions

if TYPE_CHECKING:
    from . import document
    from .building import ReportRequest

M = TypeVar("M", bound=Model)
uploads, archives = storage.Store("tables", ""), storage.Store("reports", ".zip")


def start(request: "ReportRequest", owner: User | None) -> Report:
    inputs = {
        "tables": [[name, _sha256(content)] for name, content in request.tables],
        "title": request.title,
        "studies": [each.pk for each in request.studies],
        "simulations": [e.pk for e in request.machine_runs if isinstance(e, CurriculumSimulation)],
        "designer_runs": [
            each.pk for each in request.machine_runs if isinstance(each, DesignerRun)
        ],
        "stimulus_set": request.stimulus_set and request.stimulus_set.pk,
    }
    names = [*request.studies, *request.machine_runs, *(name for name, _ in request.tables)]
    title = request.title or Truncator("; ".join(map(str, names))).chars(200)
    report = Report.objects.create(
        owner=owner, title=title, inputs=inputs, options=request.options.model_dump()
    )
    for _, content in request.tables:
        uploads.store(content)
    return _queue(report, request.studies)


def start_teaching(study: Study, options: TeachingOptions, owner: User | None) -> Report:
    """Asking again for a report that is still being built gives that one."""
    for report in of_teaching(study, options).filter(owner=owner, renewed_at=None):
        if report.job and report.job.is_unfinished:
            return report
    inputs = {"teaching": study.pk, "studies": [study.pk], "tables": [], "stimulus_set": None}
    title = Truncator(f"Teaching results of {study}").chars(200)
    report = Report(owner=owner, title=title, inputs=inputs, options=options.model_dump())
    return _queue(report, [study])


def of_teaching(study: Study, options: TeachingOptions) -> QuerySet[Report]:
    """List the study's reports that have these options, with the latest first."""
    alike = {f"options__{name}": value for name, value in options.model_dump().items()}
    return Report.objects.filter(inputs__teaching=study.pk, **alike).defer("roster").order_by("-pk")


@transaction.atomic
def _queue(report: Report, studies: Sequence[Study]) -> Report:
    report.start_job("build_report", "report_id")
    username = str(report.owner or audit.COMMAND_LINE)
    for study in studies:
        audit.record(study, username, audit.Action.EXPORTED, f"The data, into report {report.pk}.")
    return report


def run(attempt: Attempt, report_id: int) -> None:
    report = Report.objects.get(pk=report_id)
    studies = _in_order(Study, report.inputs["studies"])
    first = rosters.Roster(**report.roster) if report.roster else rosters.take(studies)
    roster = rosters.with_erasures(first, studies)
    built = _build(report, studies, roster, lambda: attempt.report(0))
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in built.files.items():
            archive.writestr(name, content)
    row, content = Report.objects.filter(pk=report_id), packed.getvalue()
    row.update(archive_sha256=_sha256(content), results=None, roster=roster.model_dump(mode="json"))
    archives.store(content)
    results = {"answer": built.paragraphs, "cautions": built.cautions, "files": sorted(built.files)}
    row.update(results=results)
    delete_unused_files()


def _build(
    report: Report, studies: list[Study], roster: rosters.Roster, on_progress: Callable[[], None]
) -> "document.Report":
    # Statistics and figures are slow to import, and the admin loads this module at start-up.
    from .building import ReportRequest
    from .teaching import study_source

    inputs = report.inputs
    if inputs.get("teaching"):
        options = TeachingOptions(**report.options)
        return study_source.report(studies[0], options, roster, on_progress=on_progress)
    request = ReportRequest(
        [(name, uploads.read(sha256)) for name, sha256 in inputs["tables"]],
        studies,
        get_machine_runs(inputs["simulations"], inputs["designer_runs"]),
        StimulusSet.objects.filter(pk=inputs["stimulus_set"]).first(),
        Options(**report.options),
        inputs["title"],
        roster,
    )
    return request.build(on_progress)


def renew(attempt: Attempt, study_id: int) -> None:
    """Delete every report that holds erased answers of the study, and queue it to be rebuilt."""
    people = Participation.objects.filter(study=study_id, erased_at__isnull=False)
    erased = set(people.values_list("pk", flat=True))
    for report in Report.objects.select_related("job"):
        if study_id not in report.inputs["studies"]:
            continue
        if report.roster:
            if not rosters.has_answers_of(rosters.Roster(**report.roster), erased):
                continue
            discarded = {"archive_sha256": "", "results": None, "renewed_at": timezone.now()}
            Report.objects.filter(pk=report.pk).update(**discarded)
        # A report that is being built for the first time may have read the answers already.
        if report.job and (report.roster or report.job.is_unfinished):
            lifecycle.run_soon(report.job)
    delete_unused_files()
    compaction.request()


def delete_unused_files() -> None:
    """Delete files that no report names. A report names a file before it stores the file."""
    stored = {store: set(store.hashes()) for store in (uploads, archives)}
    for sha256, inputs in Report.objects.values_list("archive_sha256", "inputs"):
        stored[archives].discard(sha256)
        stored[uploads] -= {each for _, each in inputs["tables"]}
    for store, hashes in stored.items():
        for sha256 in hashes:
            store.delete(sha256)


def sources(report: Report) -> list[Model]:
    """Return the report's studies and stimulus set, to which its owner may lose access."""
    return [
        *Study.objects.filter(pk__in=report.inputs["studies"]),
        *StimulusSet.objects.filter(pk=report.inputs["stimulus_set"]),
    ]


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read(report: Report, name: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(archives.read(report.archive_sha256))) as archive:
        return archive.read(name)


def get_machine_runs(simulations: list[int], designer_runs: list[int]) -> list[CurriculumRun]:
    return [*_in_order(CurriculumSimulation, simulations), *_in_order(DesignerRun, designer_runs)]


def _in_order(model: type[M], ids: list[int]) -> list[M]:
    by_id: Any = model._default_manager.in_bulk(ids)
    for pk in set(ids) - set(by_id):
        raise ValueError(f"There is no {model._meta.verbose_name} {pk}. It may have been deleted.")
    return [by_id[pk] for pk in dict.fromkeys(ids)]
