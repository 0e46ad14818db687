from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.core import signing
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from experiments.errors import ActionRefusedError
from experiments.models import Claim, Participation, Payment, Study
from experiments.monitoring import obstacles, participant_search
from experiments.payments import budget, decisions, ledger
from experiments.payments.overview import by_section, cents_by_payment, rates, rows
from experiments.privacy import audit

from .pages import csv_response, redirect_to, render_page

# The page's sections share this many rows, since each takes time to draw.
ROWS_PER_PAGE = 100
# Confirming locks the study, so one form covers at most this many people.
MAX_BATCH = 500
# People who are not shown can be ticked all together in these sections, which need no judgement.
BATCHED_SECTIONS = ("owed", "by_hand")
# The medians need everyone's time, so a larger study has its hourly pay on a page of its own.
MAX_CLAIMS_WITH_RATES = 2000
SALT = "experiments.admin.payments"
# Each section has a heading and an explanation, and says whether its rows can be ticked.
SECTIONS = {
    "held": (
        "Held until you check",
        "Nothing more is sent for these people until you have looked at the recruiter's site.",
        False,
    ),
    "refused": ("Refused, and still unpaid", "Fix the cause, then confirm them again.", True),
    "owed": ("Owed", "", True),
    "doubtful": (
        "For you to decide",
        "Open a submission to reject it or ask for its return. The recruiter approves any that "
        "is left undecided for 21 days. Someone who returned a finished run may have meant to "
        "withdraw their data.",
        True,
    ),
    "by_hand": ("For you to pay by hand", "Pay them yourself, then record it here.", True),
    "sending": ("Being sent", "", False),
    "waiting": ("Not yet submitted", "These can be paid once the recruiter lists them.", False),
}


def overview(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        return _confirm(request, study) if "seen" in request.POST else _review(request, study)
    if "hourly" in request.GET:
        return render_page(request, study, "hourly_pay", "Hourly pay", rates=rates(study))
    code, matches = request.GET.get("code", ""), []
    if code:
        people = participant_search.find(Participation.objects.filter(study__in=study.parts), code)
        everyone = Claim.objects.filter(participation__in=people).order_by("pk")
        # A follow-up's participant has the same number and id in the first part.
        matches = list(everyone.filter(study=study)) or list(everyone)
        if len(matches) == 1:
            return redirect_to("claim", matches[0].study_id, matches[0].pk)
    recruitments = list(study.recruitments.select_related("job", "listing").order_by("pk"))
    balance, is_large = budget.balance(study), study.claims.count() > MAX_CLAIMS_WITH_RATES
    context = {
        "balance": balance,
        "obstacles": obstacles.find(study, recruitments, balance),
        "code": code,
        "matches": matches,
        "miss": code and not matches and participant_search.explain_miss(study, code),
        "sections": _sections(request, study),
        "is_large": is_large,
        "rates": [] if is_large else rates(study),
        "recruitments": [each for each in recruitments if each.job],
    }
    return render_page(request, study, "payments", "Payments", **context)


def _sections(request: HttpRequest, study: Study) -> list[dict[str, Any]]:
    """The parameter with a section's name says how many of its people to skip."""
    found, shown, rows_left = by_section(study), {}, ROWS_PER_PAGE
    sections: dict[str, dict[str, Any]] = {}
    # The shortest sections choose first, and leave the rows that they do not need to the others.
    for name in sorted(found, key=lambda name: len(found[name].claim_ids)):
        ids, size = found[name].claim_ids, rows_left // (len(found) - len(sections))
        rows_left -= min(size, len(ids))
        start = next((n for n in parse_ids(request.GET.getlist(name)) if n < len(ids)), 0)
        stop = min(start + size, len(ids))
        shown[name] = ids[start:stop]
        further = ids[stop : start + MAX_BATCH] if name in BATCHED_SECTIONS else []
        amounts = cents_by_payment(study, name, further) if further else {}
        sections[name] = {
            "count": len(ids),
            "cents": found[name].cents,
            "first": start + 1,
            "last": stop,
            "previous": start and _link(request, name, max(start - size, 0)),
            "next": stop < len(ids) and _link(request, name, stop),
            "further_count": len(further),
            "further_cents": sum(amounts.values()),
            "further_ids": " ".join(map(str, amounts)),
        }
    details = rows(study, shown)
    return [
        sections[name]
        | {"name": name, "heading": heading, "explanation": explanation}
        | {"can_tick": can_tick, "rows": details[name]}
        for name, (heading, explanation, can_tick) in SECTIONS.items()
        if name in sections
    ]


def _link(request: HttpRequest, section: str, start: int) -> str:
    starts = {name: request.GET[name] for name in SECTIONS if name in request.GET}
    return f"?{urlencode(starts | {section: start})}#{section}"


def download_ledger(request: HttpRequest, study: Study) -> HttpResponse:
    audit.record(study, request.user.get_username(), audit.Action.EXPORTED, "The ledger.")
    return csv_response(f"{study.slug}-ledger.csv", ledger.rows(study))


def _review(request: HttpRequest, study: Study) -> HttpResponse:
    """Show the ticked payments for confirmation. Each box's value lists its row's payment ids."""
    chosen = Payment.objects.filter(claim__study=study, state__in=Payment.OWED)
    chosen = chosen.filter(pk__in=parse_ids(" ".join(request.POST.getlist("payments")).split()))
    names = Prefetch("claim__participation", Participation.objects.only("mode", "number"))
    lines = []
    for payment in chosen.prefetch_related(names).order_by("pk"):
        route = Payment.BY_HAND if "by_hand" in request.POST else decisions.route_for(payment)
        if route:
            lines.append((payment, route, decisions.fee_for(payment, route)))
    if not lines:
        raise ActionRefusedError("Nothing that can be paid was ticked.")
    seen = [(payment.pk, payment.revision, route) for payment, route, _ in lines]
    cents, fee_cents = sum(each[0].cents for each in lines), sum(each[2] for each in lines)
    context = {
        "lines": lines,
        "people": len({payment.claim_id for payment, _, _ in lines}),
        "cents": cents,
        "fee_cents": fee_cents,
        "total_cents": cents + fee_cents,
        "is_by_hand": all(route == Payment.BY_HAND for _, route, _ in lines),
        "seen": signing.dumps(seen, salt=SALT, compress=True),
    }
    return render_page(request, study, "confirm_payments", "Confirm payments", **context)


def _confirm(request: HttpRequest, study: Study) -> HttpResponse:
    try:
        seen = signing.loads(request.POST["seen"], salt=SALT)
    except signing.BadSignature:
        raise ActionRefusedError(decisions.STALE_PAGE) from None
    decisions.confirm(study, seen, request.user.get_username())
    messages.success(request, f"Confirmed: {len(seen)}. The ledger records each outcome.")
    return redirect(request.path)


def parse_ids(words: Iterable[str]) -> list[int]:
    return [int(word) for word in words if word.isdecimal() and len(word) < 10]
