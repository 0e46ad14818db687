from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from core import settings_forms
from experiments import recruiters
from experiments.errors import ActionRefusedError
from experiments.models import Listing, Participation, Recruitment, Study
from experiments.monitoring import obstacles
from experiments.participation import tickets
from experiments.payments import budget, listings
from experiments.recruiters.services import Availability
from experiments.studies import places, stages
from jobs.admin import refresh_while

from .listings import apply_action as apply_listing_action
from .pages import redirect_to, render_page, require_confirmation
from .pay import announce_plain_link
from .tickets import apply_action as apply_ticket_action

SETTING = "setting_"


class RecruitmentForm(forms.ModelForm[Recruitment]):
    """The instance must already have its study and its recruiter."""

    class Meta:
        model = Recruitment
        fields = ["name", "is_paid"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        recruitment, kind = self.instance, self.instance.kind
        self.fields |= settings_forms.fields_for(kind.Settings, SETTING)
        self.secrets = [name for name, info in kind.Settings.model_fields.items() if not info.repr]
        self.initial = {**self.initial}
        for name, value in recruitment.typed_settings():
            field = self.fields[SETTING + name]
            if name in self.secrets:
                hint = "Saved. Leave this empty to keep it." if value else ""
                field.widget = forms.TextInput({"placeholder": hint, "autocomplete": "off"})
            else:
                self.initial[SETTING + name] = value
            if isinstance(field.widget, forms.TextInput):
                field.widget.attrs["size"] = 60
        if recruitment.pk:
            # A link that has been handed out must go on meaning what it did.
            del self.fields["name"]
        if kind.credit_client:
            del self.fields["is_paid"]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if self.instance.study.recruitments.filter(name=name).exists():
            raise forms.ValidationError("The study already has a recruitment of this name.")
        return name

    def clean(self) -> dict[str, Any]:
        before = self.instance.typed_settings()
        for name in self.secrets:
            typed = self.cleaned_data.get(SETTING + name)
            self.cleaned_data[SETTING + name] = typed or getattr(before, name)
        if chosen := settings_forms.read(self, self.instance.kind.Settings, SETTING):
            self.instance.settings = chosen.model_dump()
        # A form with errors would otherwise show the typed secrets again.
        hidden = {SETTING + name for name in self.secrets}
        self.data = {name: value for name, value in self.data.items() if name not in hidden}
        return self.cleaned_data


def overview(request: HttpRequest, study: Study) -> HttpResponse:
    finished = Q(participation__status=Participation.Status.FINISHED)
    recruitments = study.recruitments.select_related("listing").annotate(
        started=Count("participation"), finished=Count("participation", filter=finished)
    )
    balance = budget.balance(study)
    context = {
        "obstacles": obstacles.find(study, balance=balance),
        "balance": balance,
        "bonus": study.terms.describe_bonus(study.currency),
        "recruitments": recruitments.order_by("pk"),
        "kinds": {name: recruiters.load(name) for name in recruiters.RECRUITERS},
    }
    return render_page(request, study, "recruiting", "Pay and recruitments", **context)


def add(request: HttpRequest, study: Study, recruiter: str) -> HttpResponse:
    if recruiter not in recruiters.RECRUITERS:
        raise Http404
    recruitment = Recruitment(study=study, recruiter=recruiter, name=recruiter)
    form = RecruitmentForm(request.POST or None, instance=recruitment)
    with transaction.atomic():
        study.lock()
        if form.is_valid():
            had_plain_link = study.is_plain_link_on
            form.save()
            announce_plain_link(request, study, had_plain_link)
            return redirect_to("recruitment", study.pk, recruitment.name)
    title, intro = f"Add: {recruitment.kind.title}", recruitment.kind.help_text
    return render_page(request, study, "form", title, form=form, intro=intro)


def detail(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    recruitment = get_object_or_404(study.recruitments, name=name)
    action, listing, kind = request.POST.get("action"), recruitment.published, recruitment.kind
    form = RecruitmentForm(request.POST if action == "save" else None, instance=recruitment)
    if action == "save" and form.is_valid():
        with transaction.atomic():
            study.lock()
            if Listing.objects.filter(recruitment=recruitment).exists():
                raise ActionRefusedError("A published recruitment's settings are fixed.")
            recruitment.arrival_fault = ""
            recruitment.save(update_fields=["settings", "is_paid", "arrival_fault"])
        messages.success(request, "Saved.")
        return redirect(request.path)
    if action == "remove":
        _remove(request, recruitment)
        return redirect_to("recruiting", study.pk)
    if action and action != "save":
        apply_action = apply_ticket_action if kind.uses_tickets else apply_listing_action
        apply_action(request, recruitment, action)
        return redirect(request.path)

    context: dict[str, Any] = {"recruitment": recruitment, "kind": kind, "form": form}
    context |= {"obstacles": obstacles.find(study), "wanted": places.wanted_count(study)}
    context["is_used"] = listing or recruitment.participation_set.exists()
    if kind.uses_shared_codes:
        context["codes"] = {k.replace("_", " "): v for k, v in recruitment.shared_codes().items()}
    if kind.uses_tickets:
        context["stations"] = recruitment.stations.filter(is_retired=False)
        context["tickets"] = tickets.handed_out(recruitment).filter(is_cancelled=False)
        context["issued_count"] = tickets.handed_out(recruitment).count()
    if listing:
        statuses = listing.claims.exclude(submission_status="").values_list("submission_status")
        counts = sorted(statuses.annotate(Count("pk")))
        context["submission_counts"] = [(status.replace("_", " "), n) for status, n in counts]
        context |= {"listing": listing, "can_discard": listings.can_discard(listing)}
        context["can_resume"] = listings.can_resume(listing)
        context |= _release_context(study, listing) if listing.grows else {}
    response = render_page(request, study, "recruitment", f"Recruitment “{name}”", **context)
    return refresh_while(bool(listing and _is_changing(listing)), response)


def _release_context(study: Study, listing: Listing) -> dict[str, Any]:
    has_ended = listing.state == Availability.ENDED
    to_come = 0 if has_ended else listing.total_places - listing.places
    return {
        "to_come": to_come,
        "to_come_cents": to_come * listing.terms.most_cents,
        "free_now": places.free_now(study),
        "is_staged": stages.is_staged(study.current_design()),
    }


def _is_changing(listing: Listing) -> bool:
    job = listing.recruitment.job
    is_due = bool(job and job.is_unfinished and not job.due_at)
    return bool(listing.wanted_availability) or (listing.is_waiting and is_due)


def _remove(request: HttpRequest, recruitment: Recruitment) -> None:
    has_people = recruitment.participation_set.exists() or recruitment.claims.exists()
    if recruitment.published or has_people:
        raise ActionRefusedError("A recruitment that has been used cannot be removed.")
    consequence = "Its link stops working, for anyone who has been given it."
    if recruitment.kind.uses_tickets:
        unused = tickets.unused(recruitment)
        stations = recruitment.stations.filter(is_retired=False)
        consequence = (
            f"Its tickets ({unused.count()}), printed or not, and its stations "
            f"({stations.count()}) are deleted and stop working."
        )
    require_confirmation(request, f"Remove “{recruitment}”?", consequence, "Remove it")
    recruitment.delete()
