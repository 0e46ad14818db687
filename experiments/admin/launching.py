"""Trying a study, checking it, and opening and closing it."""

import secrets

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from experiments.errors import ActionRefusedError
from experiments.launch import checklist, protocol
from experiments.models import Participation, Study
from experiments.monitoring import obstacles
from experiments.participation import arrivals
from experiments.payments import scheduling
from experiments.privacy import audit
from experiments.studies import designs
from jobs import lifecycle

from .pages import StudyPage, download, go, show, site_url

Mode, State = Participation.Mode, Study.State
MAX_SIMULATED = 2000
NOT_READY = "Nobody can take this study until its material has been prepared."
STATE_MESSAGES: dict[str, str] = {
    State.OPEN: "The study is open.",
    State.PAUSED: "The study is paused. Anyone who has begun can finish.",
    State.CLOSED: "The study is closed. Anyone who has begun can finish.",
}


class SimulationForm(forms.Form):
    count = forms.IntegerField(min_value=1, max_value=MAX_SIMULATED, initial=20, label="How many")


def previews(request: HttpRequest, study: Study) -> HttpResponse:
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
            title=f"{count} simulated participants in {study}",
            owner=request.user,  # type: ignore[arg-type]
        )
        return redirect("admin:jobs_job_change", job.pk)
    plan = designs.sample_plan(study.current_design()) if design.is_ready else None
    return show(
        request,
        study,
        "previews",
        title="Preview",
        conditions=design.conditions,
        phases=plan and [each.name for each in study.paradigm.phases(plan)],
        job=design.unfinished_job,
        form=form,
        counts=counts,
    )


def preview(request: HttpRequest, study: Study) -> HttpResponse:
    if not study.first_part.current_design().is_ready:
        raise ActionRefusedError(NOT_READY)
    choices = request.GET.get("condition", ""), request.GET.get("phase", "")[:30]
    return redirect(f"{study.link}?key={arrivals.sign_key(study, Mode.PREVIEW, None, *choices)}")


def check(request: HttpRequest, study: Study) -> HttpResponse:
    checks = checklist.check(study)
    levels = {each.level for each in checks}
    return show(
        request,
        study,
        "launch",
        title="Launch check",
        checks=checks,
        obstacles=obstacles.find(study),
        has_errors="error" in levels,
        has_warnings="warning" in levels,
        links=links(request, study),
    )


def links(request: HttpRequest, study: Study) -> dict[str, str]:
    paths = {"Plain link": study.link} if study.is_plain_link_on else {}
    paths |= {
        f"Recruitment “{each}”": each.link_for_recruiter
        for each in study.recruitments.all()
        if not each.kind.uses_tickets
    }
    return {name: site_url(request) + path for name, path in paths.items()}


def set_state(request: HttpRequest, study: Study) -> HttpResponse:
    state = request.POST.get("state", "")
    if state not in STATE_MESSAGES:
        return HttpResponseBadRequest("A study can be set to open, paused or closed.")
    if state == State.OPEN and (errors := checklist.errors(study)):
        raise ActionRefusedError(" ".join(errors))
    study.state = state
    study.save(update_fields=["state"])
    scheduling.schedule_listings(study)
    detail = f"{state.capitalize()}, with {study.current_design()} of the design."
    audit.record(study, request.user.get_username(), audit.Action.SET_STATE, detail)
    messages.success(request, STATE_MESSAGES[state])
    return go("monitor", study.pk)


def download_protocol(request: HttpRequest, study: Study) -> HttpResponseBase:
    if errors := [error for part in study.parts for error in checklist.errors(part)]:
        raise ActionRefusedError(" ".join(errors))
    name, content = protocol.make(study, request.user.get_username())
    return download(name, lambda file: file.write(content))


PAGES = [
    StudyPage("previews/", "previews", previews),
    StudyPage("preview/", "preview", preview, back="previews"),
    StudyPage("launch/", "launch", check),
    StudyPage("state/", "state", set_state, back="launch"),
    StudyPage("protocol/", "protocol", download_protocol, back="launch"),
]
