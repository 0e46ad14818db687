from collections.abc import Iterable

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse

from experiments.models import Study
from experiments.privacy import audit
from experiments.studies import drafts, invitations

from .pages import csv_response, redirect_to, render_page, site_url

COLUMNS = ("participant", "recruitment", "recruiters_id", "opens_at", "closes_at", "link")


class DelayForm(forms.ModelForm[Study]):
    class Meta:
        model = Study
        fields = ["min_delay_hours", "max_delay_hours"]


def overview(request: HttpRequest, study: Study) -> HttpResponse:
    if later := study.first_part.second_part:
        awaited, due = invitations.awaited(later).count(), invitations.due(later).count()
        finishers = invitations.finishers(later)
        counts = {
            "Not yet due": awaited - due,
            "Due now": due,
            "Have begun it": later.live.count(),
            "Missed it": finishers.filter(follow_up=None).count() - awaited,
        }
        return render_page(request, study, "follow_up", "Follow-up", later=later, counts=counts)
    form, obstacle = DelayForm(request.POST or None), ""
    try:
        drafts.follow_up_design(study)
    except ValueError as error:
        obstacle = str(error)
    if form.is_valid() and not obstacle:
        with transaction.atomic():
            study.lock()
            later = Study.objects.filter(follows=study).first() or drafts.add_follow_up(
                study, form.cleaned_data, request.user.get_username()
            )
        hint = "Check its consent and instructions, set its pay, and launch it before it is due."
        messages.success(request, f"The follow-up is a draft. {hint}")
        return redirect_to("study_change", later.pk)
    return render_page(request, study, "follow_up", "Follow-up", form=form, obstacle=obstacle)


def download_invitations(request: HttpRequest, study: Study) -> HttpResponse:
    if (later := study.first_part.second_part) is None:
        raise Http404
    rows: list[Iterable[object]] = [COLUMNS]
    people = invitations.awaited(later).select_related("recruitment", "identity")
    for person in people.order_by("number"):
        each, identity = invitations.invitation_for(person, later), getattr(person, "identity", "")
        who = map(str, (person, person.recruitment or "", identity or person.completion_code))
        rows.append((*who, each.opens_at, each.closes_at, site_url(request) + each.link))
    detail = "Invitations to the follow-up, with recruiters' ids."
    audit.record(study.first_part, request.user.get_username(), audit.Action.EXPORTED, detail)
    return csv_response(f"{later.slug}-invitations.csv", rows)
