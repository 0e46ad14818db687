"""The participant's page. Loading it never takes a place."""

from collections.abc import Mapping
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from experiments.errors import ApiError
from experiments.models import Participation, Station
from experiments.privacy import browser_access

from . import arrivals, tickets


# Any site may frame the page, which has no cookie whose authority that site could borrow.
@xframe_options_exempt
@never_cache
@require_safe
def study(request: HttpRequest, slug: str, recruitment: str | None = None) -> HttpResponse:
    texts: Mapping[str, str] = {}
    try:
        found = arrivals.find_study(slug)
        texts = found.current_design().html_texts()
        arrival = arrivals.read(found, recruitment, request.GET.dict())
    except ApiError as refused:
        code, typed_parameter = refused.code, ""
        if code in ("missing_id", "wrong_code") and recruitment:
            typed_parameter = found.recruitments.get(name=recruitment).kind.typed_parameter
        # The address on a printed ticket has no code in it, and that is no fault.
        code = "enter_code" if typed_parameter and code == "missing_id" else code
        context = {
            "texts": texts,
            "notice": texts.get(code) or texts.get("bad_link"),
            "detail": refused.detail,
            "typed_parameter": typed_parameter,
        }
        status = 200 if code in ("recruiter_preview", "enter_code") else refused.status
        return render(request, "experiments/notice.html", context, status=status)
    if arrival.recruitment and arrival.recruitment.kind.verify:
        query = {**request.GET.dict(), arrivals.PASS_PARAMETER: arrival.pass_code()}
        if query != request.GET.dict():
            return redirect(f"{request.path}?{urlencode(query)}")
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


# The key in the address is the only authority here, and no cookie.
@csrf_exempt
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def station(request: HttpRequest, key: str) -> HttpResponse:
    if found := Station.objects.filter(key=key).first():
        browser_access.leave_station(found)
    if found is None or found.is_retired:
        context = {"detail": "There is no such station, or it has been retired."}
        return render(request, "experiments/notice.html", context, status=404)
    if request.method == "POST":
        return redirect(tickets.next_at(found).link)
    texts = found.recruitment.study.current_design().html_texts()
    return render(
        request,
        "experiments/station.html",
        {"station": found, "texts": texts, "interrupted": tickets.interrupted_at(found)},
    )
