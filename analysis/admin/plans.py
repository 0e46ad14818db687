"""The statistics of plans are imported inside functions, so that a server starts quickly."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path

from analysis.models import StudyPlan
from analysis.power import assumptions, stored
from analysis.power.options import Options, Outline, Pilot
from core.access import visible_to
from experiments.models import Study
from stimuli.admin.forms import TABLE_KINDS, LimitedFileField

from .base import JobResultAdmin, StartForm, collapsed
from .reports import MAX_UPLOAD_BYTES


class PlanForm(StartForm):
    Options = Options

    design = forms.ModelChoiceField(
        Study.objects.none(),
        required=False,
        help_text="Optional. The study that you are planning gives its conditions and its length.",
    )
    pilot = forms.ModelChoiceField(
        Study.objects.none(),
        required=False,
        help_text="Optional. Its data fill in the numbers that you leave empty. Without a pilot, "
        "those numbers are guessed.",
    )
    pilot_file = LimitedFileField(MAX_UPLOAD_BYTES, TABLE_KINDS, label="Or a pilot's results table")
    simulated_pilot = forms.BooleanField(
        label="Use the pilot's simulated participants", required=False
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("design", "pilot"):
            self.fields[name].queryset = visible_to(self.user, Study.objects.all())  # type: ignore[attr-defined]

    def prepare(self, options: Any, data: dict[str, Any]) -> None:
        self.inputs = options, self._pilot(data), self._outline(data)
        assumptions.resolve(*self.inputs)

    def start(self) -> StudyPlan:
        return stored.start(*self.inputs, self.user)

    def _outline(self, data: dict[str, Any]) -> Outline | None:
        from analysis.power import outlines

        return outlines.from_study(data["design"]) if data["design"] else None

    def _pilot(self, data: dict[str, Any]) -> Pilot | None:
        from analysis.power import pilots
        from analysis.reports.curriculum import inputs

        study, file = data["pilot"], data["pilot_file"]
        if study and file:
            raise ValueError("Choose a pilot study or a table, and not both.")
        if file:
            read = inputs.read(file.name, file.read())
            self.notes = read.notes
            return pilots.from_results(read)
        return pilots.from_study(study, data["simulated_pilot"]) if study else None


@admin.register(StudyPlan)
class StudyPlanAdmin(JobResultAdmin):
    start_form, start_label = PlanForm, "Plan a study"
    results_template = "admin/analysis/studyplan.html"
    form_fieldsets = [
        (None, {"fields": ["design", "paradigm", "allocation", "participants", "budget"]}),
        ("Assumptions", {"fields": ["effect", "person_sd"]}),
        ("From a pilot", {"fields": ["pilot", "simulated_pilot", "pilot_file"]}),
        ("Cost", {"fields": ["minutes", "hourly_pay", "fee_percent", "unusable_percent"]}),
        collapsed("A curriculum study", ["task_sizes", "few_curricula", "machine_agreement"]),
        collapsed("A search for the best order", ["confirmation_participants", "residual_share"]),
        collapsed(
            "A teaching study",
            ["conditions", "teaching_sets", "set_sd", "yoked_controls", "pair_correlation"],
        ),
        collapsed("Simulation", ["simulations", "seed"]),
    ]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.file)
        return [
            path("<int:pk>/plan.<slug:suffix>", view, name="analysis_studyplan_file"),
            *super().get_urls(),
        ]

    def results_context(self, request: HttpRequest, plan: StudyPlan) -> dict[str, Any]:
        from analysis.power import plans

        if not plan.results:
            return {}
        return {"tables": plans.tables(plan.results), "is_search": plans.is_search(plan.results)}

    def file(self, request: HttpRequest, pk: int, suffix: str) -> HttpResponse:
        from analysis.plotting import FORMATS
        from analysis.power import plans

        if not (results := self.get_or_404(request, pk).results) or suffix not in ("csv", *FORMATS):
            raise Http404
        if suffix == "csv":
            return HttpResponse(plans.as_csv(results), "text/csv")
        return HttpResponse(plans.encoded_figure(results, suffix), FORMATS[suffix])
