"""Pages for one participant's payments, and for adding extra payments."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from core import settings_forms
from core.words import counted
from experiments.errors import ActionRefusedError
from experiments.models import Claim, LedgerEntry, Participation, Payment, Study
from experiments.payments import decisions, overview
from experiments.payments.decisions import can_undo, is_approved_unless_stopped, route_for
from experiments.recruiters.services import Action, SubmissionStatus

from .pages import redirect_to, render_page, require_confirmation
from .pay import MoneyField
from .payments import parse_ids

Purpose = Payment.Purpose
# Each decision that cannot be undone has a question, a consequence and a button's label.
CONFIRMATIONS = {
    "rejection": (
        "Reject the submission of {}?",
        "They are left unpaid, get your message, and have it on their record.",
        "Reject it",
    ),
    "return": ("Ask {} to return the submission?", "They get your message at once.", "Ask them"),
    "went_through": (
        "Did the payment to {} go through?",
        "It is recorded as paid, and is never sent again.",
        "Yes, it went through",
    ),
    "did_not": (
        "Did the payment to {} fail?",
        "It can then be sent again. If it did go through, that would pay them twice.",
        "Yes, it failed",
    ),
}


class ExtraForm(forms.Form):
    cents = MoneyField(label="Amount")
    reason = forms.CharField(
        max_length=300,
        widget=forms.TextInput({"size": 60}),
        help_text="It goes in the ledger, and the participant may see it. Nobody is owed the "
        "same amount for the same reason twice.",
    )

    def clean_cents(self) -> int:
        if not (cents := int(self.cleaned_data["cents"])):
            raise forms.ValidationError("The amount must be more than zero.")
        return cents


def message_form(min_length: int = 1, categories: Sequence[str] = ()) -> type[forms.Form]:
    fields: dict[str, forms.Field] = {
        "message": settings_forms.TextField(
            min_length=min_length,
            max_length=1000,
            widget=forms.Textarea({"rows": 3, "cols": 70}),
            label="Message to them",
            help_text=f"Write at least {min_length} characters." if min_length > 1 else "",
        )
    }
    if categories:
        names = {each: each.replace("_", " ").capitalize() for each in categories}
        fields["category"] = forms.ChoiceField(choices={"": "Choose…", **names})
    return type("MessageForm", (forms.Form,), fields)


def detail(request: HttpRequest, study: Study, claim_id: int) -> HttpResponse:
    claim = get_object_or_404(overview.detailed_claims(study), pk=claim_id)
    action, username = request.POST.get("action", ""), request.user.get_username()
    offered = {
        name: form(request.POST if action == name else None, prefix=name)
        for name, form in _forms_for(claim).items()
    }
    if action in offered and offered[action].is_valid():
        values = offered[action].cleaned_data
        if action == Purpose.EXTRA:
            _owe_extra(request, study, [claim], values)
        else:
            question, consequence, yes = CONFIRMATIONS[action]
            require_confirmation(request, question.format(claim), consequence, yes)
            decisions.reject_or_ask_return(
                claim, action, values["message"], values.get("category", ""), username
            )
        return redirect(request.path)
    if action and action not in offered:
        _decide(request, claim, action)
        return redirect(request.path)

    payments = list(claim.payments.all())
    is_credited = claim.recruitment and claim.recruitment.kind.credit_client
    has_base = any(each.purpose in (Purpose.BASE, Purpose.CREDIT) for each in payments)
    entries = LedgerEntry.objects.filter(payment__claim=claim).select_related("payment")
    context = {
        "claim": claim,
        "why": overview.explain(claim),
        "payments": [
            (e, route_for(e), can_undo(e), is_approved_unless_stopped(e)) for e in payments
        ],
        "can_owe_in_full": not has_base and (is_credited or claim.terms.base_cents),
        "is_credited": is_credited,
        "forms": offered,
        "opened": action,
        "entries": entries.order_by("pk"),
    }
    return render_page(request, study, "claim", f"Payments to {claim}", **context)


def extra_for_all(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    recruitment = get_object_or_404(study.recruitments, name=name)
    finishers = recruitment.claims.filter(participation__status=Participation.Status.FINISHED)
    finishers = finishers.exclude(submission_status=SubmissionStatus.REJECTED)
    shortfall = next((r.shortfall_cents for r in overview.rates(study) if r.recruitment == name), 0)
    initial = {"cents": shortfall, "reason": "The study took longer than we had said."}
    form = ExtraForm(request.POST or None, initial=initial if shortfall else {})
    if form.is_valid():
        _owe_extra(request, study, list(finishers), form.cleaned_data)
        return redirect_to("payments", study.pk)
    intro = f"It will be owed to {counted(finishers.count(), 'finisher')}. You confirm it next."
    extras = Payment.objects.filter(claim__in=finishers, purpose=Purpose.EXTRA)
    given = extras.exclude(state__in=Payment.DROPPED).values_list("cents", "reason")
    for cents, reason, count in given.annotate(count=Count("pk")).order_by("-count")[:5]:
        intro += f" Already added, for {count} of them: {study.money(cents)}, “{reason}”."
    title = f"An extra payment for the finishers of “{name}”"
    return render_page(request, study, "form", title, form=form, intro=intro, button="Add it")


def _owe_extra(request: HttpRequest, study: Study, chosen: list[Claim], values: Any) -> None:
    added = decisions.owe_extra(study, chosen, username=request.user.get_username(), **values)
    if added:
        messages.success(request, f"Added for {added} of {len(chosen)}.")
    if added < len(chosen):
        repeats = f"the {len(chosen) - added} who already had this amount for this reason"
        messages.warning(request, f"It was not added again for {repeats}. Give another reason.")


def _decide(request: HttpRequest, claim: Claim, action: str) -> None:
    study, username = claim.study, request.user.get_username()
    if action == "owe_in_full":
        decisions.owe_in_full(claim, username)
        return
    named = parse_ids([request.POST.get("payment", ""), request.POST.get("revision", "")])
    if len(named) != 2:
        raise ActionRefusedError(decisions.STALE_PAGE)
    pk, revision = named
    if action == "waive":
        decisions.waive(study, pk, revision, username)
    elif action == "undo":
        decisions.undo(study, pk, revision, username)
    elif action in ("went_through", "did_not"):
        question, consequence, yes = CONFIRMATIONS[action]
        require_confirmation(request, question.format(claim), consequence, yes)
        decisions.resolve_held(study, pk, revision, action == "went_through", username)


def _forms_for(claim: Claim) -> dict[str, type[forms.Form]]:
    kind = claim.recruitment.kind if claim.recruitment else None
    offered: dict[str, Any] = {"extra": ExtraForm}
    is_approving = any(
        each.route == Action.APPROVE and each.state in Payment.IN_FLIGHT
        for each in claim.payments.all()
    )
    if kind and claim.submission_status == SubmissionStatus.SUBMITTED and not is_approving:
        if kind.can_ask_for_return and not claim.is_return_requested:
            offered["return"] = message_form()
        offered["rejection"] = message_form(kind.min_rejection_length, kind.rejection_categories)
    return offered
