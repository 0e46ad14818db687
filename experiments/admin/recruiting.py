"""A study's pay and its recruitments: setting them up, publishing, and the lab's tickets."""

import csv
import dataclasses
import html
from typing import Any

from django import forms
from django.contrib import messages
from django.core import signing
from django.db import transaction
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from core.access import Role
from experiments import recruiters
from experiments.errors import ActionRefusedError
from experiments.models import Listing, Participation, Recruitment, Study
from experiments.monitoring import obstacles
from experiments.participation import tickets
from experiments.payments import budget, decisions, listings, scheduling
from experiments.recruiters.services import Availability
from experiments.studies import invitations, places
from jobs.admin import refresh_while

from . import money_forms
from .pages import (
    StudyPage,
    csv_download,
    go,
    require_confirmation,
    require_spender,
    show,
    site_url,
)

OFFER_SALT = "experiments.admin.offer"
QUOTE_LIFETIME_S = 3600


def overview(request: HttpRequest, study: Study) -> HttpResponse:
    finished = Q(participation__status=Participation.Status.FINISHED)
    recruitments = study.recruitments.select_related("listing").annotate(
        started=Count("participation"), finished=Count("participation", filter=finished)
    )
    return show(
        request,
        study,
        "recruiting",
        title="Recruit and pay",
        obstacles=obstacles.find(study),
        balance=budget.balance(study),
        bonus=study.terms.describe_bonus(study.currency),
        recruitments=recruitments.order_by("pk"),
        kinds={name: recruiters.load(name) for name in recruiters.RECRUITERS},
    )


def pay(request: HttpRequest, study: Study) -> HttpResponse:
    initial = {name: getattr(study, name) for name in decisions.PAY_FIELDS}
    form = money_forms.PayForm(request.POST or None, initial=initial)
    if form.is_valid():
        had_plain_link = study.is_plain_link_on
        try:
            decisions.set_pay(study, form.cleaned_data, request.user.get_username())
        except ActionRefusedError as objection:
            form.add_error(None, str(objection))
        else:
            messages.success(
                request, "Saved. Anyone who has begun, and any listing, keeps its pay."
            )
            _announce_plain_link(request, study, had_plain_link)
            scheduling.schedule_listings(study)
            return go("recruiting", study.pk)
    minutes, wanted = study.current_design().minutes, places.wanted_count(study)
    intro = f"The study is estimated at {minutes} minutes, and needs {wanted} more finishers."
    return show(request, study, "form", title="Pay and budget", form=form, intro=intro)


def add(request: HttpRequest, study: Study, recruiter: str) -> HttpResponse:
    if recruiter not in recruiters.RECRUITERS:
        raise Http404
    recruitment = Recruitment(study=study, recruiter=recruiter, name=recruiter)
    form = money_forms.RecruitmentForm(request.POST or None, instance=recruitment)
    with transaction.atomic():
        study.lock()
        if form.is_valid():
            had_plain_link = study.is_plain_link_on
            form.save()
            _announce_plain_link(request, study, had_plain_link)
            return go("recruitment", study.pk, recruitment.name)
    kind = recruitment.kind
    return show(request, study, "form", title=f"Add: {kind.title}", form=form, intro=kind.help_text)


def _announce_plain_link(request: HttpRequest, study: Study, was_on: bool) -> None:
    if was_on and not study.is_plain_link_on:
        advice = "To have it on all the same, look under Design, in Places and links."
        messages.info(request, f"The plain link is now off, so people need a recruitment. {advice}")


def detail(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    recruitment = get_object_or_404(study.recruitments, name=name)
    action, listing, kind = request.POST.get("action"), recruitment.published, recruitment.kind
    form = money_forms.RecruitmentForm(
        request.POST if action == "save" else None, instance=recruitment
    )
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
        return go("recruiting", study.pk)
    if action and action != "save":
        (_act_on_tickets if kind.uses_tickets else _act_on_listing)(request, recruitment, action)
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
        submission_counts = (
            listing.claims.exclude(submission_status="")
            .values_list("submission_status")
            .order_by("submission_status")
        )
        context["submission_counts"] = [
            (s.replace("_", " "), n) for s, n in submission_counts.annotate(Count("pk"))
        ]
        context |= {"listing": listing, "can_discard": listings.can_discard(listing)}
        context["can_resume"] = listings.can_resume(listing)
        context["total_places"] = listings.total_places(listing)
    response = show(request, study, "recruitment", title=f"Recruitment “{name}”", **context)
    return refresh_while(bool(listing and listing.wanted_availability), response)


def publish(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    """The offer, then its cost, and only then the order."""
    recruitment = get_object_or_404(study.recruitments, name=name)
    if recruitment.published or not recruitment.kind.client:
        return go("recruitment", study.pk, name)
    salt = f"{OFFER_SALT} {recruitment.pk} {recruitment.settings}"
    if "offer" in request.POST:
        try:
            currency, fields = signing.loads(
                request.POST["offer"], None, salt, max_age=QUOTE_LIFETIME_S
            )
        except signing.BadSignature:
            raise ActionRefusedError("That quote is out of date. Please get another.") from None
        listing = Listing(recruitment=recruitment, **fields)
        listing.is_left_as_draft = "draft" in request.POST and recruitment.kind.has_drafts
        listings.publish(listing, currency, request.user.get_username())
        return go("recruitment", study.pk, name)

    form = money_forms.OfferForm(request.POST or None, initial=_first_offer(study))
    if form.is_valid():
        offer = form.cleaned_data
        try:
            terms, quote = listings.quote(recruitment, offer["places"])
        except ActionRefusedError as objection:
            form.add_error(None, str(objection))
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
            return show(
                request,
                study,
                "quote",
                title="Check the cost",
                recruitment=recruitment,
                quote=quote,
                cost=listings.cost(Listing(**fields), offer["places"], recruitment),
                offer=fields,
                signed=signing.dumps([study.currency, fields], salt=salt),
            )
    title = f"Publish on {recruitment.kind.title}"
    return show(request, study, "form", title=title, form=form, button="Work out the cost")


def top_up(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    recruitment = get_object_or_404(study.recruitments, name=name, listing__isnull=False)
    listing, form = recruitment.listing, money_forms.TopUpForm(request.POST or request.GET)
    if not form.is_valid():
        return go("recruitment", study.pk, name)
    count, username = form.cleaned_data["places"], request.user.get_username()
    if request.method == "POST":
        listings.request(listing, Availability.OPEN, username, place_count=count)
        return go("recruitment", study.pk, name)
    # The address names the total, so that coming Back to it does not add the places again.
    now = listings.total_places(listing)
    if (before := form.cleaned_data["before"]) is None:
        return redirect(f"{request.path}?places={count}&before={now}")
    if before != now:
        messages.warning(request, f"Nothing more was added: it has {now} places by now.")
        return go("recruitment", study.pk, name)
    total = before + count
    cost = listings.cost(listing, count, recruitment)
    return show(
        request, study, "quote", title="Add places", recruitment=recruitment, cost=cost, total=total
    )


def unused_tickets(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    recruitment = get_object_or_404(study.recruitments, name=name)
    unused = tickets.unused(recruitment)
    if "csv" not in request.GET:
        return show(request, study, "tickets", recruitment=recruitment, tickets=unused)
    response = csv_download(f"{study.slug}-{name}-links.csv")
    rows = ([each, site_url(request) + each.link] for each in unused)
    csv.writer(response).writerows([["ticket", "link"], *rows])
    return response


def _act_on_listing(request: HttpRequest, recruitment: Recruitment, action: str) -> None:
    listing, username = recruitment.published, request.user.get_username()
    if listing is None:
        raise ActionRefusedError("This recruitment is not published.")
    if action == "refresh":
        scheduling.schedule(recruitment)
        messages.success(request, "Asking the recruiter. Reload the page in a moment.")
    elif action == "discard":
        consequence = "Its title and description here are deleted."
        if listing.remote_id:
            consequence += (
                " Delete its draft on the recruiter's site too: psychlab stops following it."
            )
        require_confirmation(request, "Discard this listing?", consequence, "Discard it")
        listings.discard(listing, username)
    elif action == Availability.ENDED:
        consequence = "Nobody new can take it, and anyone who has begun can finish."
        if not recruitment.kind.expires:
            consequence += " Only more places can open it again. To stop for a while, pause it."
        require_confirmation(request, "End this listing?", consequence, "End it")
        listings.request(listing, action, username)
    elif action == Availability.PAUSED:
        listings.request(listing, action, username)
    elif action in (Availability.OPEN, Availability.DRAFT):
        require_spender(request)
        if (
            action == Availability.OPEN
            and listing.is_left_as_draft
            and listings.can_discard(listing)
        ):
            most = recruitment.study.money(listing.places * listing.terms.most_cents)
            consequence = f"Its {listing.places} places can cost {most}, with bonuses and fees."
            require_confirmation(request, "Publish this draft?", consequence, "Publish it")
        listings.request(listing, action, username)


def _remove(request: HttpRequest, recruitment: Recruitment) -> None:
    if (
        recruitment.published
        or recruitment.participation_set.exists()
        or recruitment.claims.exists()
    ):
        raise ActionRefusedError("It has been used, so it stays.")
    consequence = "Its link stops working, for anyone who has been given it."
    if recruitment.kind.uses_tickets:
        unused, stations = (
            tickets.unused(recruitment),
            recruitment.stations.filter(is_retired=False),
        )
        consequence = (
            f"Its tickets ({unused.count()}), printed or not, and its stations "
            f"({stations.count()}) are deleted and stop working."
        )
    require_confirmation(request, f"Remove “{recruitment}”?", consequence, "Remove it")
    recruitment.delete()


def _act_on_tickets(request: HttpRequest, recruitment: Recruitment, action: str) -> None:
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
                    "Links were made since that page was loaded, so no more were."
                )
            tickets.issue(recruitment, count)
    elif action == "add_station":
        form = money_forms.StationForm(request.POST)
        if not form.is_valid():
            raise ActionRefusedError("A station needs a name of up to 50 characters.")
        namesakes = recruitment.stations.filter(name=form.cleaned_data["name"], is_retired=False)
        if not namesakes.exists():
            recruitment.stations.create(name=form.cleaned_data["name"])
    elif action == "retire" and (station := recruitment.stations.filter(key=key).first()):
        consequence = "Its address stops working. Anyone who has begun there can finish."
        require_confirmation(request, f"Retire “{station}”?", consequence, "Retire it")
        recruitment.stations.filter(key=key).update(is_retired=True)
    elif action == "cancel" and (ticket := tickets.unused(recruitment).filter(code=key).first()):
        consequence = "Whoever has been given it can no longer take part with it."
        require_confirmation(request, f"Cancel the ticket {ticket}?", consequence, "Cancel it")
        tickets.unused(recruitment).filter(code=key).update(is_cancelled=True)


def _first_offer(study: Study) -> dict[str, Any]:
    design = study.current_design()
    minutes, wanted = design.minutes, places.wanted_count(study)
    return {
        "title": html.unescape(design.html_texts()["page_title"]),
        "description": f"You will look at pictures and answer questions about them for about "
        f"{minutes} minutes, in one sitting. Some pictures are shown very briefly.",
        "bonus": study.terms.describe_bonus(study.currency),
        "minutes": minutes,
        "places": (invitations.due(study).count() if study.follows_id else wanted) or 1,
    }


ONE = "recruitments/<slug:name>/"
_PAGES = [
    StudyPage("recruitments/", "recruiting", overview),
    StudyPage("pay/", "pay", pay, "spend"),
    StudyPage("add-recruitment/<slug:recruiter>/", "add_recruitment", add),
    StudyPage(ONE, "recruitment", detail),
    StudyPage(ONE + "publish/", "publish", publish, "spend"),
    StudyPage(ONE + "top-up/", "top_up", top_up, "spend"),
    StudyPage(ONE + "tickets/", "tickets", unused_tickets),
]
# They show codes and links that admit people, so viewers cannot look.
PAGES = [page._replace(role=Role.EDITOR) for page in _PAGES]
