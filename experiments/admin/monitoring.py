"""While a study runs: how it is going, and the review of flags."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from experiments.errors import ActionRefusedError
from experiments.models import Flag, Study
from experiments.monitoring import floods, obstacles, quality, summaries
from experiments.studies import places
from jobs.admin import refresh_while

from . import launching
from .pages import StudyPage, show

REFRESH_INTERVAL_S = 15
MAX_CONDITIONS, MAX_CASES = 200, 100


def monitor(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        count = floods.free_places(study, request.user.get_username())
        messages.success(request, f"Places freed: {count}.")
        return redirect(request.path)
    conditions = places.by_condition(study)
    total, shown = places.totals(conditions), list(conditions.items())
    if len(shown) > MAX_CONDITIONS:
        shown = sorted(shown, key=lambda row: row[1]["filled"])[:MAX_CONDITIONS]
    minutes, accuracy = summaries.histograms(study)
    response = show(
        request,
        study,
        "monitor",
        title="Monitor",
        obstacles=obstacles.find(study),
        total=total,
        conditions=shown,
        condition_count=len(conditions),
        phases=summaries.by_phase(study),
        browsers=summaries.by_browser(study),
        minutes=minutes,
        estimated_minutes=study.current_design().minutes,
        accuracy=accuracy,
        comments=summaries.latest(study, "comment"),
        errors=summaries.latest(study, "error"),
        flagged=quality.flagged(study.live).filter(quality.UNDECIDED).count(),
        suspects=floods.suspects([study])[study.pk],
        links=launching.links(request, study),
        interval_s=REFRESH_INTERVAL_S,
    )
    is_running = study.state == Study.State.OPEN or total["under_way"] > 0
    return refresh_while(is_running, response, REFRESH_INTERVAL_S)


def review(request: HttpRequest, study: Study) -> HttpResponse:
    """A case goes by the number of its first flag, since the participant's could be looked up."""
    if request.method == "POST":
        return _decide(request, study)
    flagged = quality.flagged(study.live).prefetch_related("flags")
    waiting, decided = flagged.filter(quality.UNDECIDED), flagged.exclude(quality.UNDECIDED)
    return show(
        request,
        study,
        "review",
        title="Quality",
        waiting=waiting.order_by("finished_at")[:MAX_CASES],
        waiting_count=waiting.count(),
        decided=Paginator(decided.order_by("-finished_at"), MAX_CASES).get_page(
            request.GET.get("page")
        ),
        rules=study.paradigm.describe_quality_rules(study.current_design().typed_settings()),
    )


def _decide(request: HttpRequest, study: Study) -> HttpResponse:
    case, action = request.POST.get("case", ""), request.POST.get("action")
    if not (case.isdecimal() and action in ("exclude", "keep", "undo")):
        raise ActionRefusedError("Choose a case, and what to do about it.")
    person = get_object_or_404(Flag, pk=case, participation__study=study).participation
    reason = "; ".join(map(str, person.flags.all())) if action == "exclude" else ""
    username = request.user.get_username()
    quality.decide(person, username, reason=reason, keep=action == "keep", is_blind=True)
    return redirect(request.get_full_path())


PAGES = [StudyPage("monitor/", "monitor", monitor), StudyPage("quality/", "review", review)]
