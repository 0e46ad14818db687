"""Teaching simulations, and a teaching study's results.

Statistics and figures are imported by the views that need them, so that a server starts quickly.
"""

from typing import Any

from django.contrib import admin
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path

from analysis.models import TeachingSimulation
from analysis.teaching import simulation_job
from analysis.teaching.options import Options
from core import settings_forms
from experiments.models import Participation, Study
from experiments.teachers.parameters import Parameters
from stimuli import features

from .base import JobResultAdmin
from .teaching_forms import TeachingSimulationForm

RESULTS_PAGE = "analysis_teaching_results"
OWN_OPTIONS = [name for name in Options.model_fields if name not in Parameters.model_fields]


@admin.register(TeachingSimulation)
class TeachingSimulationAdmin(JobResultAdmin):
    list_display = ["__str__", "progress", "owner", "created_at"]
    list_select_related = ["job", "owner", "features__stimulus_set"]
    form = type("Form", (TeachingSimulationForm,), settings_forms.fields_for(Options))
    fieldsets = [
        (None, {"fields": ["stimulus_set", "features_name", *OWN_OPTIONS]}),
        (
            "The model of a learner",
            {"fields": list(Parameters.model_fields), "classes": ["collapse"]},
        ),
    ]
    actions = None
    results_template = "admin/analysis/teaching_simulation.html"

    def get_urls(self) -> list[URLPattern]:
        admin_view = self.admin_site.admin_view
        return [
            path("<int:pk>/curves.<slug:suffix>", admin_view(self.curves), name="analysis_curves"),
            path("study/<int:pk>/", admin_view(self.results), name=RESULTS_PAGE),
            *super().get_urls(),
        ]

    def save_model(self, request: Any, obj: TeachingSimulation, form: Any, change: bool) -> None:
        obj.owner, obj.features = request.user, features.get_or_save(form.feature_set)
        obj.save()
        simulation_job.start(obj)

    def response_add(self, request: HttpRequest, obj: TeachingSimulation, *_: Any) -> HttpResponse:
        return redirect("admin:analysis_teachingsimulation_change", obj.pk)

    def results_context(self, request: HttpRequest, simulation: Any) -> dict[str, Any]:
        return {"title": str(simulation), "simulation": simulation}

    def curves(self, request: HttpRequest, pk: int, suffix: str) -> HttpResponse:
        from analysis import plotting
        from analysis.teaching import figures

        simulation = self.get_or_404(request, pk)
        if not (simulation.is_finished and suffix in ("csv", *plotting.FORMATS)):
            raise Http404
        table = simulation_job.table(simulation)
        if suffix == "csv":
            return HttpResponse(table.to_csv(index=False), "text/csv")
        return HttpResponse(
            plotting.encode(figures.error_curves(table), suffix), plotting.FORMATS[suffix]
        )

    def results(self, request: HttpRequest, pk: int) -> HttpResponse:
        from analysis.reports.teaching import page

        study_admin: Any = self.admin_site.get_model_admin(Study)
        study = study_admin.get_or_404(request, pk)
        mode = request.GET.get("mode", Participation.Mode.LIVE)
        if (
            study.paradigm.results_page != f"admin:{RESULTS_PAGE}"
            or study.follows_id
            or mode not in Participation.Mode.values
        ):
            raise Http404
        begun = Count("participations", filter=Q(participations__mode=mode))
        designs = list(study.designs.annotate(begun=begun).order_by("version"))
        used = [design for design in designs if design.begun] or designs[-1:]
        version = request.GET.get("version", str(used[-1].version))
        shown = [design for design in used if version in ("all", str(design.version))]
        if not shown:
            raise Http404
        context = {
            **self.admin_site.each_context(request),
            **page.context(study, shown, mode),
            "title": "Results" if mode == Participation.Mode.LIVE else f"Results of {mode} runs",
            "study": study,
            "mode": mode,
            "modes": sorted({"live", *study.participations.values_list("mode", flat=True)}),
            "designs": used,
            "version": version,
        }
        return render(request, "admin/analysis/teaching_results.html", context)
