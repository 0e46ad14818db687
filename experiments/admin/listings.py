import dataclasses
import html
from typing import Any

from django import forms
from django.contrib import messages
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from core import settings_forms
from core.words import counted
from experiments.errors import ActionRefusedError
from experiments.models import Listing, Recruitment, Study
from experiments.payments import listings, scheduling, supply
from experiments.payments.listings import MAX_PLACES
from experiments.recruiters.services import Availability
from experiments.studies import invitations, places

from .pages import redirect_to, render_page, require_confirmation, require_spend_permission

OFFER_SALT = "experiments.admin.offer"
QUOTE_LIFETIME_S = 3600
ALL_PLACES = (
    "psychlab releases them as the study gets room for them. Add a few spare ones, to replace "
    "people who are paid but cannot be used. A place that is never released costs nothing."
)


class ListingForm(forms.Form):
    title = forms.CharField(
        max_length=128, widget=forms.TextInput({"size": 60}), help_text="Participants see this."
    )
    description = settings_forms.TextField(
        max_length=1800, widget=forms.Textarea({"rows": 5, "cols": 70})
    )
    bonus = settings_forms.TextField(
        required=False,
        max_length=200,
        widget=forms.Textarea({"rows": 2, "cols": 70}),
        label="Description of the bonus",
        help_text="It is added to the description. Change it only to translate it.",
    )
    minutes = forms.IntegerField(min_value=1, max_value=600, label="Expected minutes")
    places = forms.IntegerField(
        min_value=1, max_value=MAX_PLACES, help_text="Begin with a few. You can add more later."
    )


class TopUpForm(forms.Form):
    places = forms.IntegerField(min_value=1, max_value=MAX_PLACES)
    before = forms.IntegerField(required=False)


def publish(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    """Ask for the listing's details, show its cost, and publish once that is confirmed."""
    recruitment = get_object_or_404(study.recruitments, name=name)
    if recruitment.published or not recruitment.kind.client:
        return redirect_to("recruitment", study.pk, name)
    salt = f"{OFFER_SALT} {recruitment.pk} {recruitment.settings}"
    if signed := request.POST.get("offer"):
        try:
            currency, fields = signing.loads(signed, salt=salt, max_age=QUOTE_LIFETIME_S)
        except signing.BadSignature:
            raise ActionRefusedError("That cost is out of date. Work it out again.") from None
        listing = Listing(recruitment=recruitment, **fields)
        listing.is_left_as_draft = "draft" in request.POST and recruitment.kind.has_drafts
        listings.publish(listing, currency, request.user.get_username())
        return redirect_to("recruitment", study.pk, name)

    form = ListingForm(request.POST or None, initial=_initial_listing(study))
    if supply.opens_gradually(study):
        form.fields["places"].label, form.fields["places"].help_text = "Places in all", ALL_PLACES
    if form.is_valid():
        offer = form.cleaned_data
        try:
            terms, quote = listings.quote(recruitment, offer["places"])
        except ActionRefusedError as error:
            form.add_error(None, str(error))
        else:
            bonus = offer["bonus"] or terms.describe_bonus(study.currency)
            fields = {
                "title": offer["title"],
                "description": f"{offer['description']} {bonus}".strip(),
                "minutes": offer["minutes"],
                "wanted_places": offer["places"],
                "stored_terms": dataclasses.asdict(terms),
                "is_sandbox": quote.is_sandbox,
            }
            context = {
                "recruitment": recruitment,
                "quote": quote,
                "cost": listings.cost(Listing(**fields), offer["places"], recruitment),
                "offer": fields,
                "signed": signing.dumps([study.currency, fields], salt=salt),
            }
            return render_page(request, study, "quote", "Check the cost", **context)
    title = f"Publish on {recruitment.kind.title}"
    return render_page(request, study, "form", title, form=form, button="Work out the cost")


def top_up(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    recruitment = get_object_or_404(study.recruitments, name=name, listing__isnull=False)
    listing, form = recruitment.listing, TopUpForm(request.POST or request.GET)
    if not form.is_valid():
        return redirect_to("recruitment", study.pk, name)
    count, username = form.cleaned_data["places"], request.user.get_username()
    # The URL holds the earlier total, so that the Back button cannot add the places again.
    now = listing.total_places
    if request.method == "POST":
        # Ending a growing listing lowers its total, and an old form must not raise it again.
        if listing.grows and count > now and request.GET.get("before", str(now)) != str(now):
            raise ActionRefusedError("That cost is out of date. Work it out again.")
        listings.request(listing, Availability.OPEN, username, place_count=count)
        return redirect_to("recruitment", study.pk, name)
    if (before := form.cleaned_data["before"]) is None:
        return redirect(f"{request.path}?places={count}&before={now}")
    if before != now:
        messages.warning(
            request, f"Nothing more was added: the listing now has {counted(now, 'place')}."
        )
        return redirect_to("recruitment", study.pk, name)
    context = {"cost": listings.cost(listing, count, recruitment), "total": before + count}
    return render_page(request, study, "quote", "Add places", recruitment=recruitment, **context)


def apply_action(request: HttpRequest, recruitment: Recruitment, action: str) -> None:
    listing, username = recruitment.published, request.user.get_username()
    if listing is None:
        raise ActionRefusedError("This recruitment is not published.")
    if action == "refresh":
        scheduling.schedule(recruitment)
        messages.success(request, "Asking the recruiter. Reload the page in a moment.")
    elif action == "discard":
        consequence = "Its title and description here are deleted."
        if listing.remote_id:
            consequence += " Delete its draft on the recruiter's site too: psychlab won't track it."
        require_confirmation(request, "Discard this listing?", consequence, "Discard it")
        listings.discard(listing, username)
    elif action == Availability.ENDED:
        consequence = "Nobody new can take it, and anyone who has begun can finish."
        if listing.agreed_places > listing.places:
            consequence += " Its places that are still to come are given up."
        if not recruitment.kind.expires:
            consequence += " To reopen it you must add places. To stop for a while, pause it."
        require_confirmation(request, "End this listing?", consequence, "End it")
        listings.request(listing, action, username)
    elif action == Availability.PAUSED:
        listings.request(listing, action, username)
    elif action in (Availability.OPEN, Availability.DRAFT):
        require_spend_permission(request)
        is_draft = listing.is_left_as_draft and listings.can_discard(listing)
        if action == Availability.OPEN and is_draft:
            count = listing.total_places
            most = recruitment.study.money(count * listing.terms.most_cents)
            consequence = f"Its {counted(count, 'place')} can cost {most}, with bonuses and fees."
            require_confirmation(request, "Publish this draft?", consequence, "Publish it")
        listings.request(listing, action, username)


def _initial_listing(study: Study) -> dict[str, Any]:
    design = study.current_design()
    minutes, wanted = design.minutes, max(places.wanted_count(study) - supply.places_left(study), 0)
    return {
        "title": html.unescape(design.html_texts()["page_title"]),
        "description": f"You will look at pictures and answer questions about them for about "
        f"{counted(minutes, 'minute')}, in one sitting. Some pictures are shown very briefly.",
        "bonus": study.terms.describe_bonus(study.currency),
        "minutes": minutes,
        "places": (invitations.due(study).count() if study.follows_id else wanted) or 1,
    }
