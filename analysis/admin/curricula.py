from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.text import capfirst

from analysis.models import CurriculumRun, CurriculumSimulation, DesignerRun
from analysis.sweeps import human_studies, runs, simulations
from experiments.models import Study

from .base import JobResultAdmin, collapsed
from .curriculum_forms import (
    CurriculumRunForm,
    DesignerForm,
    RankingStudyForm,
    SearchForm,
    SimulationForm,
    StudyForm,
)

EXAMPLES = ["dataset", "stimulus_set", "question_set", "features_file"]
CURRICULA = ["classes", "task_sizes", "tasks", "curricula", "sample", "seed"]
TRAINING = ["scenario", "head", "epochs", "learning_rate", "batch_size"]
DEVICE = ["device", "memory_mb", "max_hours"]


class CurriculumRunAdmin(JobResultAdmin):
    actions = ["make_study"]
    start_form: type[CurriculumRunForm]
    table_name: str
    # This is the field of the report form in which these runs are listed.
    report_field: str

    def get_urls(self) -> list[URLPattern]:
        admin_view, name = self.admin_site.admin_view, f"analysis_{self.opts.model_name}"
        return [
            path("<int:pk>/table/", admin_view(self.table), name=f"{name}_table"),
            path("<int:pk>/study/", admin_view(self.study), name=f"{name}_study"),
            path("<int:pk>/search/", admin_view(self.search), name=f"{name}_search"),
            *super().get_urls(),
        ]

    def results_context(self, request: HttpRequest, run: CurriculumRun) -> dict[str, Any]:
        return {
            "title": f"{capfirst(self.opts.verbose_name)} {run.pk}",
            "subtitle": run.title,
            "report_field": self.report_field,
            "summary": runs.summary(run),
            "may_add_study": self.has_study_permission(request) and human_studies.rankings(run),
        }

    def table(self, request: HttpRequest, pk: int) -> StreamingHttpResponse:
        pieces = self.start_form.planner.table(self._get_finished(request, pk))
        headers = {"Content-Disposition": f'attachment; filename="{self.table_name}-{pk}.csv"'}
        return StreamingHttpResponse(pieces, "text/csv; charset=utf-8", headers=headers)

    def has_study_permission(self, request: HttpRequest) -> bool:
        return self.admin_site.get_model_admin(Study).has_add_permission(request)

    @admin.action(description="Make a human study of the selected ranking", permissions=["study"])
    def make_study(self, request: HttpRequest, queryset: QuerySet[Any]) -> HttpResponse | None:
        if len(queryset) == 1 and human_studies.rankings(queryset[0]):
            return self.redirect_to("study", queryset[0])
        messages.error(request, "Select exactly one row, whose job has finished with a ranking.")
        return None

    def study(self, request: HttpRequest, pk: int) -> HttpResponse:
        return self._make_study(request, pk, StudyForm)

    def search(self, request: HttpRequest, pk: int) -> HttpResponse:
        return self._make_study(request, pk, SearchForm)

    def _make_study(
        self, request: Any, pk: int, form_class: type[RankingStudyForm]
    ) -> HttpResponse:
        run = self._get_finished(request, pk)
        if not self.has_study_permission(request):
            raise PermissionDenied
        form = form_class(request.user, run, request.POST or None)
        if not form.is_valid():
            fieldsets = [(None, {"fields": list(form.fields)})]
            return self.render_form(request, form, fieldsets, title=form.title_text, object=run)
        study = form.instance
        study.owner = request.user
        human_studies.create(study, form.cleaned_data["stimulus_set"], form.start)
        self.log_addition(request, study, f"Made from {form.cleaned_data['ranking']} in {run}.")
        if form.start.note:
            messages.warning(request, form.start.note)
        messages.success(
            request, "The study is a draft. Check its texts, preview it, then open it."
        )
        return redirect("admin:experiments_study_change", study.pk)

    def _get_finished(self, request: HttpRequest, pk: int) -> Any:
        if not (run := self.get_or_404(request, pk)).results:
            raise Http404
        return run


@admin.register(CurriculumSimulation)
class CurriculumSimulationAdmin(CurriculumRunAdmin):
    start_form, start_label, table_name = SimulationForm, "Simulate curricula", "results"
    results_template = "admin/analysis/curriculumsimulation.html"
    report_field = "simulations"
    form_fieldsets = [
        (None, {"fields": [*EXAMPLES, "preset", "learners", "seeds"]}),
        collapsed("Other classes, tasks or curricula", CURRICULA),
        collapsed("Features and training", ["features_name", "image_px", "train", *TRAINING]),
        collapsed("Device and limits", DEVICE),
    ]

    def results_context(self, request: HttpRequest, run: Any) -> dict[str, Any]:
        results = [
            each | {"class_accuracies": simulations.class_accuracies(run, each)}
            for each in run.results or ()
        ]
        return super().results_context(request, run) | {"results": results}


@admin.register(DesignerRun)
class DesignerRunAdmin(CurriculumRunAdmin):
    start_form, start_label, table_name = DesignerForm, "Design curricula", "scores"
    results_template = "admin/analysis/designerrun.html"
    report_field = "designer_runs"
    form_fieldsets = [
        (None, {"fields": [*EXAMPLES, "distances_file", "preset", "designers", "top"]}),
        collapsed("Other classes, tasks or curricula", CURRICULA),
        collapsed("Features", ["features_name", "image_px", "other_backbone", "backbone_epochs"]),
        collapsed(
            "Search", ["search_budget", "search_for", "seeds", "learners", *TRAINING, *DEVICE]
        ),
    ]
