"""Statistics and figures are imported inside the views, so that a server starts quickly."""

from collections.abc import Sequence
from typing import Any, cast

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path
from django.utils.safestring import mark_safe

from analysis.models import Report, TeachingSimulation
from analysis.reports import stored
from analysis.reports.teaching.options import Options as ReportOptions
from analysis.teaching import simulation_job
from analysis.teaching.options import Options
from core.access import visible_to
from experiments.admin.pages import study_context
from experiments.models import Design, Participation, Study
from experiments.teachers.parameters import Parameters
from stimuli import features
from stimuli.admin.forms import selectable_sets
from stimuli.models import StimulusSet

from .base import JobResultAdmin, StartForm, collapsed

ADD_REPORT = "analysis.add_report"
# The results of more people than this take too long for a page, and come from a stored report.
MAX_PEOPLE_AT_ONCE = 300
OWN_OPTIONS = [name for name in Options.model_fields if name not in Parameters.model_fields]


class TeachingSimulationForm(StartForm):
    Options = Options

    stimulus_set = forms.ModelChoiceField(StimulusSet.objects.none())
    features_name = forms.CharField(
        label="Features",
        required=False,
        help_text="A name from the stimulus set's page. Leave it empty for the set's first, or for "
        "ResNet-18 if it has none.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["stimulus_set"].queryset = selectable_sets(self.user)  # type: ignore[attr-defined]

    def prepare(self, options: Any, data: dict[str, Any]) -> None:
        if options.target_class not in ("", *(classes := data["stimulus_set"].class_counts())):
            self.add_error("target_class", f"The set's classes are {', '.join(classes)}.")
        self.inputs = features.find(data["stimulus_set"], data["features_name"]), options

    def start(self) -> TeachingSimulation:
        return simulation_job.start(*self.inputs, self.user)


@admin.register(TeachingSimulation)
class TeachingSimulationAdmin(JobResultAdmin):
    list_display = ["__str__", "progress", "owner", "created_at"]
    list_select_related = ["job", "owner", "features__stimulus_set"]
    start_form, start_label = TeachingSimulationForm, "Simulate teaching"
    form_fieldsets = [
        (None, {"fields": ["stimulus_set", "features_name", *OWN_OPTIONS]}),
        collapsed("The model of a learner", list(Parameters.model_fields)),
    ]
    results_template = "admin/analysis/teaching_simulation.html"

    def get_urls(self) -> list[URLPattern]:
        admin_view = self.admin_site.admin_view
        return [
            path("<int:pk>/curves.<slug:suffix>", admin_view(self.curves), name="analysis_curves"),
            path("study/<int:pk>/", admin_view(self.results), name="analysis_teaching_results"),
            *super().get_urls(),
        ]

    def results_context(self, request: HttpRequest, simulation: Any) -> dict[str, Any]:
        compared = simulation_job.summary(simulation) if simulation.is_finished else None
        return {"is_finished": simulation.is_finished, "compared": compared}

    def curves(self, request: HttpRequest, pk: int, suffix: str) -> HttpResponse:
        from analysis import plotting
        from analysis.teaching import figures

        simulation = self.get_or_404(request, pk)
        if not (simulation.is_finished and suffix in ("csv", *plotting.FORMATS)):
            raise Http404
        table = simulation_job.table(simulation)
        if suffix == "csv":
            return HttpResponse(table.to_csv(index=False), "text/csv")
        figure = figures.error_curves(table)
        return HttpResponse(plotting.encode(figure, suffix), plotting.FORMATS[suffix])

    def results(self, request: HttpRequest, pk: int) -> HttpResponse:
        study = self.get_study_or_404(request, pk, "teaching")
        mode = request.GET.get("mode", Participation.Mode.LIVE)
        if mode not in Participation.Mode.values:
            raise Http404
        begun = Count("participations", filter=Q(participations__mode=mode))
        designs = list(study.designs.annotate(begun=begun).order_by("version"))
        used = [design for design in designs if design.begun] or designs[-1:]
        version = request.GET.get("version", str(used[-1].version))
        shown = [design for design in used if version in ("all", str(design.version))]
        if not shown:
            raise Http404
        may_report = mode != Participation.Mode.PREVIEW and request.user.has_perm(ADD_REPORT)
        options = ReportOptions(
            include_simulated=mode == Participation.Mode.SIMULATED,
            pool=version == "all",
            design_version=0 if version == "all" else int(version),
        )
        # A viewer may make a report too. It is their own, and changes nothing in the study.
        if "report" in request.POST:
            if not may_report:
                raise PermissionDenied
            report = stored.start_teaching(study, options, cast(User, request.user))
            return redirect("admin:analysis_report_change", report.pk)
        people = study.participations.filter(mode=mode, design__in=shown)
        if mode != Participation.Mode.PREVIEW and people.count() > MAX_PEOPLE_AT_ONCE:
            found = _latest_report(
                visible_to(request.user, stored.of_teaching(study, options)), people
            )
        else:
            found = _results(study, shown, mode)
        modes = study.participations.values_list("mode", flat=True).order_by().distinct()
        context = {
            **self.admin_site.each_context(request),
            **study_context(request, study),
            **found,
            "title": "Results" if mode == Participation.Mode.LIVE else f"Results of {mode} runs",
            "mode": mode,
            "modes": sorted({"live", *modes}),
            "designs": used,
            "version": version,
            "may_report": may_report,
        }
        return render(request, "admin/analysis/teaching_results.html", context)


def _latest_report(reports: QuerySet[Report], people: QuerySet[Participation]) -> dict[str, Any]:
    report = reports.filter(results__isnull=False).first()
    later = people.filter(finished_at__gt=report.created_at).count() if report else 0
    return {"is_large": True, "report": report, "later_count": later}


def _results(study: Study, designs: Sequence[Design], mode: str) -> dict[str, Any]:
    """Give the report's page without its slow parts, and the files to download from it."""
    from analysis import plotting
    from analysis.reports import document
    from analysis.reports.teaching import files, page, study_source

    source = study_source.read(study, designs, mode)
    if not source.found.people:
        return {"people_count": 0}
    drawn = document.draw_figures(page.figures(source), ["svg"])
    downloads = {name: plotting.data_url(content) for name, content in drawn.items()}
    for name, table in files.tables(source.found).items():
        downloads[f"{name}.csv"] = plotting.data_url(document.to_csv(table), "text/csv")
    # The report's own templates have escaped all its text.
    body = mark_safe(page.build(source).render(drawn, only_body=True))
    return {"people_count": len(source.found.people), "body": body, "downloads": downloads}
