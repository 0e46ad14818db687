"""The participant's page. Loading it never takes a place."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.http import require_safe

from . import arrivals
from .models import Participation
from .refusals import Refusal


# Any site may frame it: the page has no cookie whose authority a framing site could borrow.
@xframe_options_exempt
@never_cache
@require_safe
def study(request: HttpRequest, slug: str, recruitment: str | None = None) -> HttpResponse:
    texts: dict[str, str] = {}
    try:
        found = arrivals.find_study(slug)
        texts = found.current_design().html_texts()
        arrival = arrivals.read(found, recruitment, request.GET.dict())
    except Refusal as refusal:
        context = {"texts": texts, "notice": texts.get(refusal.code), "detail": refusal.detail}
        status = 200 if refusal.code == "recruiter_preview" else refusal.status
        return render(request, "experiments/notice.html", context, status=status)
    response = render(
        request,
        "experiments/study.html",
        {
            "texts": texts,
            "is_live": arrival.mode == Participation.Mode.LIVE,
            "mode": arrival.mode,
            "config": {"study": slug, "recruitment": recruitment, "texts": texts},
        },
    )
    # With Django's opener policy this isolates the page, and browsers then give it a finer clock.
    response["Cross-Origin-Embedder-Policy"] = "require-corp"
    return response
