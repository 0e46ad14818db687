from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from experiments.models import Study
from experiments.monitoring import floods, obstacles, quality, stage_summaries, summaries, timeline
from experiments.studies import places
from jobs.admin import refresh_while

from . import launch
from .pages import paginate, render_page

REFRESH_INTERVAL_S = 15
MAX_CONDITIONS = 200


def overview(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        count = floods.free_places(study, request.user.get_username())
        messages.success(request, f"Places freed: {count}.")
        return redirect(request.path)
    design, conditions = study.current_design(), places.by_condition(study)
    total, shown = places.totals(conditions), list(conditions.items())
    if len(shown) > MAX_CONDITIONS:
        shown = sorted(shown, key=lambda row: row[1]["filled"])[:MAX_CONDITIONS]
    minutes, accuracy = summaries.histograms(study)
    context = {
        "obstacles": obstacles.find(study),
        "total": total,
        "conditions": shown,
        "condition_count": len(conditions),
        "staged": design.stage_sizes and stage_summaries.summarise(design, conditions),
        "max_conditions": MAX_CONDITIONS,
        "phases": summaries.by_phase(study),
        "browsers": summaries.by_browser(study),
        "minutes": minutes,
        "estimated_minutes": design.minutes,
        "accuracy": accuracy,
        "comments": summaries.latest(study, "comment"),
        "errors": summaries.latest(study, "error"),
        "flagged": quality.flagged(study.live).filter(quality.UNDECIDED).count(),
        "suspects": floods.suspects([study])[study.pk],
        "links": launch.links(request, study),
        "interval_s": REFRESH_INTERVAL_S,
    }
    response = render_page(request, study, "monitor", "Monitor", **context)
    is_running = study.state == Study.State.OPEN or total["under_way"] > 0
    return refresh_while(is_running, response, REFRESH_INTERVAL_S)


def show_timeline(request: HttpRequest, study: Study, person_id: int) -> HttpResponse:
    person = get_object_or_404(study.participations, pk=person_id)
    page = paginate(request, timeline.build_timeline(person), per_page=500)
    title = f"Timeline of {person}"
    return render_page(request, study, "timeline", title, person=person, page=page)
