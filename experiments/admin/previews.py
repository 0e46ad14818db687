import secrets

from django import forms
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from core.words import counted
from experiments.errors import ActionRefusedError
from experiments.models import Participation, Study
from experiments.participation import arrivals
from experiments.studies import designs
from jobs import lifecycle
from jobs.admin import refresh_while

from .pages import render_page

Mode = Participation.Mode
MAX_SIMULATED = 2000


class SimulationForm(forms.Form):
    count = forms.IntegerField(min_value=1, max_value=MAX_SIMULATED, initial=20, label="How many")


def overview(request: HttpRequest, study: Study) -> HttpResponse:
    design, form = study.first_part.current_design(), SimulationForm(request.POST or None)
    others = study.participations.exclude(mode=Mode.LIVE).values_list("mode")
    counts = dict(others.annotate(Count("pk")))
    if form.is_valid() and design.is_ready:
        count = form.cleaned_data["count"]
        earlier = study.participations.filter(mode=Mode.SIMULATED, status="finished").count()
        job = lifecycle.enqueue(
            "simulate_participants",
            {"study_id": study.pk, "count": count, "earlier_count": earlier},
            key=f"simulate-participants-{secrets.token_hex(8)}",
            title=f"{counted(count, 'simulated participant')} in {study}",
            owner=request.user,  # type: ignore[arg-type]
        )
        return redirect("admin:jobs_job_change", job.pk)
    plan = designs.sample_plan(study.current_design()) if design.is_ready else None
    context = {
        "conditions": design.conditions,
        "phases": plan and [each.name for each in study.paradigm.phases(plan)],
        "job": design.unfinished_job,
        "form": form,
        "counts": counts,
    }
    response = render_page(request, study, "previews", "Preview", **context)
    return refresh_while(
        bool(design.unfinished_job and design.unfinished_job.is_unfinished), response
    )


def start(request: HttpRequest, study: Study) -> HttpResponse:
    if not study.first_part.current_design().is_ready:
        raise ActionRefusedError("Nobody can take this study until its material has been prepared.")
    choices = request.GET.get("condition", ""), request.GET.get("phase", "")[:30]
    return redirect(f"{study.link}?key={arrivals.sign_key(study, Mode.PREVIEW, None, *choices)}")
