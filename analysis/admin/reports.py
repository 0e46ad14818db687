import mimetypes
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.forms.utils import pretty_name
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.dateparse import parse_datetime

from analysis.models import CurriculumSimulation, DesignerRun, Report
from analysis.reports import stored
from analysis.reports.options import Options
from analysis.reports.studies import is_comparable
from core.access import Role, has_role, visible_to
from experiments.models import Participation, Study
from experiments.paradigms.curriculum import curricula
from stimuli.admin.forms import TABLE_KINDS, LimitedMultipleFileField, selectable_sets
from stimuli.models import StimulusSet

from .base import JobResultAdmin, StartForm, collapsed

# The web process reads uploads, to refuse a bad one at once.
MAX_UPLOAD_BYTES = 1024**3 // 10
SOURCES = ["studies", "include_simulated", "simulations", "designer_runs", "tables"]
CHOICES = ["pool", "design_version", "recall_learners", "stimulus_set", "seed"]
MACHINE_RUNS: dict[str, Any] = {"simulations": CurriculumSimulation, "designer_runs": DesignerRun}


class CheckboxesField(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    widget = forms.CheckboxSelectMultiple

    def __init__(self, rows: Any, label: str) -> None:
        super().__init__(rows.order_by("-pk"), label=label, required=False)

    def label_from_instance(self, row: Any) -> str:
        return f"{row} ({row.title})" if isinstance(row, Study) else f"{row.pk}. {row}"


class ReportForm(StartForm):
    Options = Options

    title = forms.CharField(max_length=200, required=False, help_text="Optional.")
    tables = LimitedMultipleFileField(
        MAX_UPLOAD_BYTES,
        TABLE_KINDS,
        label="Other tables",
        help_text="CSV or Excel. Results have the columns source, run, curriculum, task, "
        "accuracy_seen and accuracy_first. Scores have source, curriculum and score.",
    )

    def __init__(self, user: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(user, *args, **kwargs)
        studies = visible_to(user, Study.objects.all())
        comparable = studies.filter(pk__in=[each.pk for each in studies if is_comparable(each)])
        for name, model in MACHINE_RUNS.items():
            rows = visible_to(user, model.objects.filter(results__isnull=False).defer("results"))
            self.fields[name] = CheckboxesField(rows, pretty_name(name))
        self.fields |= {
            "studies": CheckboxesField(comparable, "Participants of"),
            "stimulus_set": forms.ModelChoiceField[StimulusSet](
                selectable_sets(user),
                label="Thumbnails from",
                required=False,
                help_text="By default they come from the stimulus set of a study or simulation.",
            ),
        }

    def prepare(self, options: Any, data: dict[str, Any]) -> None:
        # Statistics and figures are slow to import, and the admin loads this module at start-up.
        from analysis.reports.building import ReportRequest

        tables = [(file.name, file.read()) for file in data["tables"]]
        studies, runs = list(data["studies"]), [*data["simulations"], *data["designer_runs"]]
        self.request = ReportRequest(
            tables, studies, runs, data["stimulus_set"], options, data["title"]
        )
        self.request.check()

    def start(self) -> Report:
        return stored.start(self.request, self.user)


@admin.register(Report)
class ReportAdmin(JobResultAdmin):
    start_form, start_label = ReportForm, "Compare rankings"
    results_template = "admin/analysis/report.html"
    form_fieldsets = [(None, {"fields": ["title", *SOURCES]}), collapsed("More choices", CHOICES)]

    def get_urls(self) -> list[URLPattern]:
        admin_view = self.admin_site.admin_view
        return [
            path("<int:pk>/files/<str:name>", admin_view(self.file), name="analysis_report_file"),
            path("<int:pk>/report.zip", admin_view(self.archive), name="analysis_report_archive"),
            path("study/<int:pk>/", admin_view(self.for_study), name="analysis_report_study"),
            *super().get_urls(),
        ]

    def get_or_404(self, request: HttpRequest, pk: int | str, *, to_change: bool = False) -> Any:
        report = super().get_or_404(request, pk, to_change=to_change)
        if not all(has_role(request.user, each, Role.VIEWER) for each in stored.sources(report)):
            raise PermissionDenied
        return report

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        super().delete_model(request, obj)
        transaction.on_commit(stored.delete_unused_files)

    def results_context(self, request: HttpRequest, report: Report) -> dict[str, Any]:
        return {"taken_at": report.roster and parse_datetime(report.roster["taken_at"])}

    def file(self, request: HttpRequest, pk: int, name: str) -> HttpResponse:
        report = self.get_or_404(request, pk)
        if name not in (report.results or {}).get("files", ()):
            raise Http404
        return HttpResponse(stored.read(report, name), mimetypes.guess_type(name)[0])

    def archive(self, request: HttpRequest, pk: int) -> HttpResponse:
        report = self.get_or_404(request, pk)
        if not report.results:
            raise Http404
        headers = {"Content-Disposition": f'attachment; filename="report-{pk}.zip"'}
        return HttpResponse(
            stored.archives.read(report.archive_sha256), "application/zip", headers=headers
        )

    def for_study(self, request: HttpRequest, pk: int) -> HttpResponse:
        """Redirect to the report form, filled in with the study and the latest runs on its set."""
        study = self.get_study_or_404(request, pk, "curriculum")
        design = study.current_design()
        query: dict[str, Any] = {"studies": study.pk}
        classes = sorted(curricula.classes(design.conditions[0]))
        for name, model in MACHINE_RUNS.items():
            finished = visible_to(request.user, model.objects.filter(results__isnull=False))
            same_set = finished.filter(features__stimulus_set=design.stimulus_set)
            for run in same_set.order_by("pk").only("selection"):
                if sorted(run.selection["classes"]) == classes:
                    query[name] = run.pk
        modes = set(study.participations.values_list("mode", flat=True))
        if Participation.Mode.SIMULATED in modes and Participation.Mode.LIVE not in modes:
            query["include_simulated"] = "on"
        return redirect(reverse("admin:analysis_report_add", query=query))
