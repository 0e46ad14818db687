from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from experiments.errors import ActionRefusedError
from experiments.models import Recruitment, Study
from experiments.participation import tickets

from .pages import csv_response, render_page, require_confirmation, site_url


def list_unused(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    recruitment = get_object_or_404(study.recruitments, name=name)
    unused = tickets.unused(recruitment)
    if "csv" not in request.GET:
        return render_page(
            request, study, "tickets", "Tickets", recruitment=recruitment, tickets=unused
        )
    rows = ([each, site_url(request) + each.link] for each in unused)
    return csv_response(f"{study.slug}-{name}-links.csv", [["ticket", "link"], *rows])


def apply_action(request: HttpRequest, recruitment: Recruitment, action: str) -> None:
    key = request.POST.get("key", "")
    if action == "issue":
        limit = tickets.MAX_AT_ONCE
        try:
            count = forms.IntegerField(min_value=1, max_value=limit).clean(
                request.POST.get("count")
            )
        except forms.ValidationError:
            raise ActionRefusedError(f"Make from 1 to {limit} links at a time.") from None
        with transaction.atomic():
            recruitment.study.lock()
            issued = str(tickets.handed_out(recruitment).count())
            if request.POST.get("issued", issued) != issued:
                raise ActionRefusedError("Links were made since that page loaded. None was added.")
            tickets.issue(recruitment, count)
    elif action == "add_station":
        try:
            name = forms.CharField(max_length=50).clean(request.POST.get("name"))
        except forms.ValidationError:
            raise ActionRefusedError("A station needs a name of up to 50 characters.") from None
        if not recruitment.stations.filter(name=name, is_retired=False).exists():
            recruitment.stations.create(name=name)
    elif action == "retire" and (station := recruitment.stations.filter(key=key).first()):
        consequence = "Its address stops working. Anyone who has begun there can finish."
        require_confirmation(request, f"Retire “{station}”?", consequence, "Retire it")
        recruitment.stations.filter(key=key).update(is_retired=True)
    elif action == "cancel" and (ticket := tickets.unused(recruitment).filter(code=key).first()):
        consequence = "Whoever has been given it can no longer take part with it."
        require_confirmation(request, f"Cancel the ticket {ticket}?", consequence, "Cancel it")
        tickets.unused(recruitment).filter(code=key).update(is_cancelled=True)
