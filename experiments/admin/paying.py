"""The payments screen, one person's account, and the ledger's download."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import messages
from django.core import signing
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from core.access import Role
from experiments.errors import ActionRefusedError
from experiments.models import Claim, LedgerEntry, Participation, Payment, Study
from experiments.monitoring import obstacles, participant_search
from experiments.payments import budget, decisions, ledger, overview
from experiments.privacy import audit
from experiments.recruiters.services import Action, SubmissionStatus

from . import money_forms
from .pages import StudyPage, csv_download, go, require_confirmation, show

Purpose, State = Payment.Purpose, Payment.State
# Django takes 1,000 fields in a form.
MAX_ROWS = 500
SALT = "experiments.admin.payments"
# Each section's heading, what it means, and whether its rows can be ticked.
SECTIONS = {
    "held": (
        "Held for you",
        "Nothing more is sent for these people until you have looked at the recruiter's site.",
        False,
    ),
    "refused": ("Refused, and still unpaid", "Put the cause right, then confirm them again.", True),
    "owed": ("Owed", "", True),
    "doubtful": (
        "For you to decide",
        "Open one to ask for a return or to reject it. The recruiter approves what is handed in "
        "and left undecided for 21 days. Someone who returned a finished run may have meant to "
        "withdraw their data.",
        True,
    ),
    "by_hand": ("For you to pay by hand", "Pay them yourself, then record it here.", True),
    "sending": ("Being sent", "", False),
    "waiting": ("Not yet handed in", "These can be paid once the recruiter lists them.", False),
}
# For each decision that cannot be undone: the question, its consequence and the button.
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


def screen(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        return _confirm(request, study) if "seen" in request.POST else _review(request, study)
    code, matches = request.GET.get("code", ""), []
    if code:
        people = participant_search.find(Participation.objects.filter(study__in=study.parts), code)
        everyone = Claim.objects.filter(participation__in=people).order_by("pk")
        # A follow-up's participant has the same number and id in the first part.
        matches = list(everyone.filter(study=study)) or list(everyone)
        if len(matches) == 1:
            return go("account", matches[0].study_id, matches[0].pk)
    found = overview.by_section(study)
    sections = [
        {
            "name": name,
            "heading": heading,
            "advice": advice,
            "can_tick": can_tick,
            "count": len(found[name]),
            "cents": sum(row.cents for row in found[name]),
            "rows": found[name][:MAX_ROWS],
        }
        for name, (heading, advice, can_tick) in SECTIONS.items()
        if found.get(name)
    ]
    return show(
        request,
        study,
        "payments",
        title="Payments",
        balance=budget.balance(study),
        obstacles=obstacles.find(study),
        code=code,
        matches=matches,
        miss=code and not matches and participant_search.explain_miss(study, code),
        sections=sections,
        rates=overview.rates(study),
        recruitments=study.recruitments.exclude(job=None).select_related("job"),
    )


def account(request: HttpRequest, study: Study, claim_id: int) -> HttpResponse:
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
    return show(
        request,
        study,
        "account",
        title=f"Payments to {claim}",
        claim=claim,
        why=overview.explain(claim),
        payments=[
            (
                e,
                decisions.route_for(e),
                decisions.can_undo(e),
                decisions.is_approved_unless_stopped(e),
            )
            for e in payments
        ],
        can_owe_in_full=not has_base and (is_credited or claim.terms.base_cents),
        is_credited=is_credited,
        forms=offered,
        opened=action,
        entries=entries.order_by("pk"),
    )


def extra_for_all(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    recruitment = get_object_or_404(study.recruitments, name=name)
    finishers = recruitment.claims.filter(participation__status=Participation.Status.FINISHED)
    finishers = finishers.exclude(submission_status=SubmissionStatus.REJECTED)
    shortfall = next((r.shortfall_cents for r in overview.rates(study) if r.recruitment == name), 0)
    initial = {"cents": shortfall, "reason": "The study took longer than we had said."}
    form = money_forms.ExtraForm(request.POST or None, initial=initial if shortfall else {})
    if form.is_valid():
        _owe_extra(request, study, list(finishers), form.cleaned_data)
        return go("payments", study.pk)
    intro = f"It is added to what each of the {finishers.count()} is owed. You confirm it next."
    extras = Payment.objects.filter(claim__in=finishers, purpose=Purpose.EXTRA)
    given = extras.exclude(state__in=Payment.DROPPED).values_list("cents", "reason")
    for cents, reason, count in given.annotate(count=Count("pk")).order_by("-count")[:5]:
        intro += f" Already added, for {count} of them: {study.money(cents)}, “{reason}”."
    title = f"An extra payment for the finishers of “{name}”"
    return show(request, study, "form", title=title, form=form, intro=intro, button="Add it")


def _owe_extra(request: HttpRequest, study: Study, chosen: list[Claim], values: Any) -> None:
    added = decisions.owe_extra(study, chosen, username=request.user.get_username(), **values)
    if added:
        messages.success(request, f"Added for {added} of {len(chosen)}.")
    if added < len(chosen):
        messages.warning(
            request,
            f"It was not added again for the {len(chosen) - added} who already had this amount for "
            "this reason. To owe it a second time, give another reason.",
        )


def download_ledger(request: HttpRequest, study: Study) -> HttpResponse:
    response = csv_download(f"{study.slug}-ledger.csv")
    ledger.write_csv(study, response)  # type: ignore[arg-type]
    audit.record(study, request.user.get_username(), audit.Action.EXPORTED, "The ledger.")
    return response


def _review(request: HttpRequest, study: Study) -> HttpResponse:
    """A ticked box names its row's payments."""
    chosen = Payment.objects.filter(claim__study=study, state__in=Payment.OWED)
    chosen = chosen.filter(pk__in=_numbers(" ".join(request.POST.getlist("payments")).split()))
    lines = []
    for payment in chosen.select_related("claim__participation", "claim__listing").order_by("pk"):
        route = Payment.BY_HAND if "by_hand" in request.POST else decisions.route_for(payment)
        if route:
            lines.append((payment, route, decisions.fee_for(payment, route)))
    if not lines:
        raise ActionRefusedError("Nothing that can be paid was ticked.")
    seen = [(payment.pk, payment.revision, route) for payment, route, _ in lines]
    cents, fee_cents = sum(each[0].cents for each in lines), sum(each[2] for each in lines)
    return show(
        request,
        study,
        "confirm",
        title="Confirm payments",
        lines=lines,
        people=len({payment.claim_id for payment, _, _ in lines}),
        cents=cents,
        fee_cents=fee_cents,
        total_cents=cents + fee_cents,
        is_by_hand=all(route == Payment.BY_HAND for _, route, _ in lines),
        seen=signing.dumps(seen, salt=SALT, compress=True),
    )


def _confirm(request: HttpRequest, study: Study) -> HttpResponse:
    try:
        seen = signing.loads(request.POST["seen"], salt=SALT)
    except signing.BadSignature:
        raise ActionRefusedError(decisions.STALE_PAGE) from None
    decisions.confirm(study, seen, request.user.get_username())
    messages.success(request, f"Confirmed: {len(seen)}. The ledger records each outcome.")
    return redirect(request.path)


def _decide(request: HttpRequest, claim: Claim, action: str) -> None:
    study, username = claim.study, request.user.get_username()
    if action == "owe_in_full":
        decisions.owe_in_full(claim, username)
        return
    named = _numbers([request.POST.get("payment", ""), request.POST.get("revision", "")])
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
    offered: dict[str, Any] = {Purpose.EXTRA.value: money_forms.ExtraForm}
    is_approving = any(
        each.route == Action.APPROVE and each.state in Payment.IN_FLIGHT
        for each in claim.payments.all()
    )
    if kind and claim.submission_status == SubmissionStatus.SUBMITTED and not is_approving:
        if kind.can_ask_for_return and not claim.is_return_requested:
            offered[Purpose.RETURN.value] = money_forms.ReturnForm
        offered[Purpose.REJECTION.value] = money_forms.rejection_form(kind)
    return offered


def _numbers(words: Iterable[str]) -> list[int]:
    return [int(word) for word in words if word.isdecimal() and len(word) < 10]


# They show recruiters' ids, so viewers cannot look.
PAGES = [
    StudyPage("payments/", "payments", screen, "spend", Role.EDITOR),
    StudyPage("payments/<int:claim_id>/", "account", account, "spend", Role.EDITOR),
    StudyPage("payments/ledger/", "ledger", download_ledger, role=Role.EDITOR),
    StudyPage(
        "recruitments/<slug:name>/extra/", "extra_for_all", extra_for_all, "spend", Role.EDITOR
    ),
]
