"""Curriculum simulations and designer runs, and the studies that are made from them."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.text import capfirst

from analysis.curricula import studies, works
from analysis.models import CurriculumSimulation, CurriculumWork, DesignerRun
from experiments.models import Study

from .computed import ComputedAdmin
from .curriculum_forms import DesignerForm, SimulationForm, StudyForm, WorkForm

EXAMPLES = ["dataset", "stimulus_set", "features_file"]
CURRICULA = ["classes", "task_sizes", "curricula", "sample", "seed"]
TRAINING = ["head", "epochs", "learning_rate", "batch_size"]
MACHINE = ["device", "memory_mb", "max_hours"]


def folded(title: str, fields: list[str]) -> Any:
    return title, {"fields": fields, "classes": ["collapse"]}


class WorkAdmin(ComputedAdmin):
    list_display = ["title", "progress", "owner", "created_at"]
    list_select_related = ["job", "owner"]
    actions = ["make_study"]
    work_form: type[WorkForm]
    sections: list[Any]
    start_label: str
    table_name: str

    def get_urls(self) -> list[URLPattern]:
        guarded, name = self.admin_site.admin_view, f"analysis_{self.opts.model_name}"
        return [
            path("<int:pk>/table/", guarded(self.table), name=f"{name}_table"),
            path("<int:pk>/study/", guarded(self.study), name=f"{name}_study"),
            *super().get_urls(),
        ]

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        # Django's bulk delete would leave their jobs running.
        return {k: v for k, v in super().get_actions(request).items() if k in self.actions}

    def add_view(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        """Django's own reads an upload inside a transaction, which would hold up participants."""
        if not self.has_add_permission(request):
            raise PermissionDenied
        given = request.POST or None, request.FILES or None
        form = self.work_form(request.user, *given, initial=request.GET.dict())
        if form.is_valid():
            work = form.plan.start(request.user)
            self.log_addition(request, work, "Started.")
            return redirect(self._url("change", work))
        return self._form_page(request, form, self.sections, self.start_label)

    def results_context(self, request: HttpRequest, work: CurriculumWork) -> dict[str, Any]:
        return {
            "title": f"{capfirst(self.opts.verbose_name)} {work.pk}",
            "subtitle": work.title,
            "work": work,
            "facts": works.facts(work),
            "may_study": self.has_study_permission(request),
        }

    def table(self, request: HttpRequest, pk: int) -> StreamingHttpResponse:
        pieces = self.work_form.planner.table(self._finished(request, pk))
        headers = {"Content-Disposition": f'attachment; filename="{self.table_name}-{pk}.csv"'}
        return StreamingHttpResponse(pieces, "text/csv; charset=utf-8", headers=headers)

    def has_study_permission(self, request: HttpRequest) -> bool:
        return self.admin_site.get_model_admin(Study).has_add_permission(request)

    @admin.action(description="Make a human study of the selected ranking", permissions=["study"])
    def make_study(self, request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse | None:
        if len(chosen) == 1 and chosen[0].results:
            return redirect(self._url("study", chosen[0]))
        messages.error(request, "Select exactly one, which has finished.")
        return None

    def study(self, request: Any, pk: int) -> HttpResponse:
        work = self._finished(request, pk)
        if not self.has_study_permission(request):
            raise PermissionDenied
        if obstacle := studies.obstacle(work):
            messages.error(request, obstacle)
            return redirect(self._url("change", work))
        form = StudyForm(request.user, work, request.POST or None)
        if not form.is_valid():
            sections = [(None, {"fields": list(form.fields)})]
            return self._form_page(request, form, sections, "Make a human study", work)
        study = form.instance
        study.owner = request.user
        studies.create(study, form.cleaned_data["stimulus_set"], form.start)
        self.log_addition(request, study, f"Made from {form.cleaned_data['ranking']} in {work}.")
        if form.start.note:
            messages.warning(request, form.start.note)
        messages.success(
            request, "The study is a draft. Check its texts, preview it, then open it."
        )
        return redirect("admin:experiments_study_change", study.pk)

    def _finished(self, request: HttpRequest, pk: int) -> Any:
        if not (work := self.get_or_404(request, pk)).results:
            raise Http404
        return work

    def _url(self, view: str, work: CurriculumWork) -> str:
        return reverse(f"admin:analysis_{self.opts.model_name}_{view}", args=[work.pk])

    def _form_page(
        self,
        request: HttpRequest,
        form: forms.BaseForm,
        sections: Any,
        title: str,
        work: Any = None,
    ) -> HttpResponse:
        laid_out = AdminForm(form, sections, {})  # type: ignore[arg-type]
        context = {"form": form, "fieldsets": laid_out, "title": title, "work": work}
        context["base_template"] = "admin/analysis/curriculum_base.html"
        return self.page(request, "admin/stimuli/form.html", context)


@admin.register(CurriculumSimulation)
class CurriculumSimulationAdmin(WorkAdmin):
    work_form, start_label, table_name = SimulationForm, "Simulate curricula", "results"
    results_template = "admin/analysis/curriculumsimulation.html"
    sections = [
        (None, {"fields": [*EXAMPLES, "preset", "learners", "seeds"]}),
        folded("Other classes, tasks or curricula", CURRICULA),
        folded("Features and training", ["features_name", "image_px", *TRAINING]),
        folded("Device and limits", MACHINE),
    ]


@admin.register(DesignerRun)
class DesignerRunAdmin(WorkAdmin):
    work_form, start_label, table_name = DesignerForm, "Design curricula", "scores"
    results_template = "admin/analysis/designerrun.html"
    sections = [
        (None, {"fields": [*EXAMPLES, "distances_file", "preset", "designers", "top"]}),
        folded("Other classes, tasks or curricula", CURRICULA),
        folded("Features", ["features_name", "image_px", "other_backbone", "backbone_epochs"]),
        folded("Search", ["search_budget", "search_for", "learners", *TRAINING, *MACHINE]),
    ]
