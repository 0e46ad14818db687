from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from experiments.models import Study
from experiments.monitoring import (
    charts,
    floods,
    obstacles,
    quality,
    stage_summaries,
    summaries,
    timeline,
)
from experiments.monitoring.milestones import Progress
from jobs.admin import refresh_while

from .pages import paginate, render_page

REFRESH_INTERVAL_S = 15
MAX_CONDITIONS = 200


def overview(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        count = floods.free_places(study, request.user.get_username())
        messages.success(request, f"Places freed: {count}.")
        return redirect(request.path)
    progress = Progress(study)
    design, conditions, total = progress.design, progress.conditions, progress.total
    shown, phases = list(conditions.items()), summaries.by_phase(study)
    if len(shown) > MAX_CONDITIONS:
        shown = sorted(shown, key=lambda row: row[1]["filled"])[:MAX_CONDITIONS]
    minutes, accuracy = summaries.histograms(study)
    is_running = study.state == Study.State.OPEN or total["under_way"] > 0
    context = {
        "obstacles": obstacles.find(study),
        "progress": progress,
        "total": total,
        "arrivals": charts.arrivals(study),
        "stops": charts.stops(phases, total["started"]),
        "balance": charts.balance(shown),
        "finished_range": [f(each["finished"] for each in conditions.values()) for f in (min, max)],
        "conditions": shown,
        "condition_count": len(conditions),
        "staged": design.stage_sizes and stage_summaries.summarise(design, conditions),
        "max_conditions": MAX_CONDITIONS,
        "phases": phases,
        "browsers": summaries.by_browser(study),
        "minutes": minutes,
        "estimated_minutes": design.minutes,
        "accuracy": accuracy,
        "comments": summaries.latest(study, "comment"),
        "errors": summaries.latest(study, "error"),
        "flagged": quality.flagged(study.live).filter(quality.UNDECIDED).count(),
        "suspects": floods.suspects([study])[study.pk],
        "interval_s": is_running and REFRESH_INTERVAL_S,
    }
    response = render_page(request, study, "monitor", "Monitor", **context)
    return refresh_while(is_running, response, REFRESH_INTERVAL_S)


def show_timeline(request: HttpRequest, study: Study, person_id: int) -> HttpResponse:
    person = get_object_or_404(study.participations, pk=person_id)
    page = paginate(request, timeline.build_timeline(person), per_page=500)
    title = f"Timeline of {person}"
    return render_page(request, study, "timeline", title, person=person, page=page)
