from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, HttpResponseBase

from experiments.errors import ActionRefusedError
from experiments.launch import checklist, protocol, states
from experiments.models import Study
from experiments.monitoring import obstacles
from experiments.payments import budget

from .pages import file_response, redirect_to, render_page, site_url

State = Study.State
STATE_MESSAGES: dict[str, str] = {
    State.OPEN: "The study is open.",
    State.PAUSED: "The study is paused. Anyone who has begun can finish.",
    State.CLOSED: "The study is closed. Anyone who has begun can finish.",
}


def check(request: HttpRequest, study: Study) -> HttpResponse:
    balance = budget.balance(study)
    checks = checklist.check(study, balance)
    levels = {each.level for each in checks}
    context = {
        "checks": checks,
        "obstacles": obstacles.find(study, balance=balance),
        "has_errors": "error" in levels,
        "has_warnings": "warning" in levels,
        "links": _links(request, study),
    }
    return render_page(request, study, "launch", "Launch check", **context)


def _links(request: HttpRequest, study: Study) -> dict[str, str]:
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
    states.set_state(study, state, request.user.get_username())
    messages.success(request, STATE_MESSAGES[state])
    return redirect_to("monitor", study.pk)


def download_protocol(request: HttpRequest, study: Study) -> HttpResponseBase:
    if errors := [error for part in study.parts for error in checklist.errors(part)]:
        raise ActionRefusedError(" ".join(errors))
    name, content = protocol.make(study, request.user.get_username())
    return file_response(name, lambda file: file.write(content))
