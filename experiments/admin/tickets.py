"""Pages for a lab's single-use tickets and its stations."""

import csv

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from experiments.errors import ActionRefusedError
from experiments.models import Recruitment, Station, Study
from experiments.participation import tickets

from .pages import csv_response, render_page, require_confirmation, site_url


class StationForm(forms.ModelForm[Station]):
    class Meta:
        model = Station
        fields = ["name"]


def list_unused(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    recruitment = get_object_or_404(study.recruitments, name=name)
    unused = tickets.unused(recruitment)
    if "csv" not in request.GET:
        return render_page(
            request, study, "tickets", "Tickets", recruitment=recruitment, tickets=unused
        )
    response = csv_response(f"{study.slug}-{name}-links.csv")
    rows = ([each, site_url(request) + each.link] for each in unused)
    csv.writer(response).writerows([["ticket", "link"], *rows])
    return response


def apply_action(request: HttpRequest, recruitment: Recruitment, action: str) -> None:
    key = request.POST.get("key", "")
    if action == "issue":
        field = forms.IntegerField(min_value=1, max_value=tickets.MAX_AT_ONCE)
        try:
            count = field.clean(request.POST.get("count"))
        except forms.ValidationError:
            raise ActionRefusedError(
                f"Make from 1 to {tickets.MAX_AT_ONCE} links at a time."
            ) from None
        with transaction.atomic():
            recruitment.study.lock()
            issued = str(tickets.handed_out(recruitment).count())
            if request.POST.get("issued", issued) != issued:
                raise ActionRefusedError(
                    "No links were made, because some have been since that page was loaded."
                )
            tickets.issue(recruitment, count)
    elif action == "add_station":
        form = StationForm(request.POST)
        if not form.is_valid():
            raise ActionRefusedError("A station needs a name of up to 50 characters.")
        same_name = recruitment.stations.filter(name=form.cleaned_data["name"], is_retired=False)
        if not same_name.exists():
            recruitment.stations.create(name=form.cleaned_data["name"])
    elif action == "retire" and (station := recruitment.stations.filter(key=key).first()):
        consequence = "Its address stops working. Anyone who has begun there can finish."
        require_confirmation(request, f"Retire “{station}”?", consequence, "Retire it")
        recruitment.stations.filter(key=key).update(is_retired=True)
    elif action == "cancel" and (ticket := tickets.unused(recruitment).filter(code=key).first()):
        consequence = "Whoever has been given it can no longer take part with it."
        require_confirmation(request, f"Cancel the ticket {ticket}?", consequence, "Cancel it")
        tickets.unused(recruitment).filter(code=key).update(is_cancelled=True)
