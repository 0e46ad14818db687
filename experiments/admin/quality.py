from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from experiments.errors import ActionRefusedError
from experiments.models import Flag, Study
from experiments.monitoring import quality

from .pages import paginate, render_page

MAX_CASES = 100


def review(request: HttpRequest, study: Study) -> HttpResponse:
    """A case is numbered by its first flag, since a participant's number would unblind it."""
    if request.method == "POST":
        return _decide(request, study)
    flagged = quality.flagged(study.live).prefetch_related("flags")
    waiting, decided = flagged.filter(quality.UNDECIDED), flagged.exclude(quality.UNDECIDED)
    context = {
        "waiting": waiting.order_by("finished_at")[:MAX_CASES],
        "is_staged": bool(study.current_design().stage_sizes),
        "waiting_count": waiting.count(),
        "decided": paginate(request, decided.order_by("-finished_at"), MAX_CASES),
        "rules": study.paradigm.describe_quality_rules(study.current_design().typed_settings()),
    }
    return render_page(request, study, "quality", "Quality", **context)


def _decide(request: HttpRequest, study: Study) -> HttpResponse:
    case, action = request.POST.get("case", ""), request.POST.get("action")
    if not (case.isdecimal() and action in ("exclude", "keep", "undo")):
        raise ActionRefusedError("Choose a case, and whether to exclude or keep it.")
    person = get_object_or_404(Flag, pk=case, participation__study=study).participation
    reason = "; ".join(map(str, person.flags.all())) if action == "exclude" else ""
    username = request.user.get_username()
    quality.decide(person, username, reason=reason, keep=action == "keep", is_blind=True)
    return redirect(request.get_full_path())
