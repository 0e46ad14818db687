"""A report that is made by a job, and kept."""

import io
import zipfile
from typing import TYPE_CHECKING, Any, TypeVar

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Model
from django.utils import timezone
from django.utils.text import Truncator

from analysis.models import CurriculumSimulation, DesignerRun, Report
from experiments import audit
from experiments.models import Study
from jobs import lifecycle
from jobs.running import Attempt
from stimuli import files
from stimuli.models import StimulusSet

from .options import Options

if TYPE_CHECKING:
    from .building import Request

M = TypeVar("M", bound=Model)
uploads, archives = files.Store("tables", ""), files.Store("reports", ".zip")


def start(request: "Request", owner: User | None) -> Report:
    inputs = {
        "tables": [[name, uploads.store(content)] for name, content in request.tables],
        "title": request.title,
        "studies": [each.pk for each in request.studies],
        "simulations": [e.pk for e in request.works if isinstance(e, CurriculumSimulation)],
        "designer_runs": [each.pk for each in request.works if isinstance(each, DesignerRun)],
        "stimulus_set": request.stimulus_set and request.stimulus_set.pk,
    }
    names = [*map(str, request.studies), *map(str, request.works), *(n for n, _ in request.tables)]
    title = request.title or Truncator("; ".join(names)).chars(200)
    with transaction.atomic():
        report = Report.objects.create(
            owner=owner, title=title, inputs=inputs, options=request.options.model_dump()
        )
        arguments, key = {"report_id": report.pk}, f"build_report-{report.pk}"
        report.job = lifecycle.enqueue(
            "build_report", arguments, key=key, title=report.title, owner=owner
        )
        report.save(update_fields=["job"])
        username, detail = str(owner or audit.COMMAND_LINE), f"The data, into report {report.pk}."
        for study in request.studies:
            audit.record(study, username, audit.Action.EXPORTED, detail)
    return report


def run(attempt: Attempt, report_id: int) -> None:
    # Statistics and figures are slow to import, and the admin loads this module at start-up.
    from .building import Request

    report = Report.objects.get(pk=report_id)
    given = report.inputs
    request = Request(
        [(name, uploads.read(sha256)) for name, sha256 in given["tables"]],
        _rows(Study, given["studies"]),
        [
            *_rows(CurriculumSimulation, given["simulations"]),
            *_rows(DesignerRun, given["designer_runs"]),
        ],
        StimulusSet.objects.filter(pk=given["stimulus_set"]).first(),
        Options(**report.options),
        given["title"],
    )
    built = request.build(lambda: attempt.report(0))
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in built.files.items():
            archive.writestr(name, content)
    _discard(report)
    report.archive_sha256 = archives.store(packed.getvalue())
    report.results = {
        "answer": built.answer,
        "cautions": built.cautions,
        "files": sorted(built.files),
    }
    report.save(update_fields=["archive_sha256", "results"])


def renew(attempt: Attempt, study_id: int) -> None:
    """After an erasure: deletes the files of every report on the study, and builds it anew."""
    for report in Report.objects.select_related("job"):
        if study_id in report.inputs["studies"]:
            _discard(report)
            report.renewed_at = timezone.now()
            report.save(update_fields=["renewed_at"])
            if report.job:
                lifecycle.wake(report.job)


def _discard(report: Report) -> None:
    if report.archive_sha256:
        archives.delete(report.archive_sha256)
    Report.objects.filter(pk=report.pk).update(archive_sha256="", results=None)


def read(report: Report, name: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(archives.read(report.archive_sha256))) as archive:
        return archive.read(name)


def _rows(model: type[M], ids: list[int]) -> list[M]:
    found: Any = model._default_manager.in_bulk(ids)
    for lost in set(ids) - set(found):
        raise ValueError(f"The {model._meta.verbose_name} {lost} has been deleted.")
    return [found[pk] for pk in ids]
