"""Finds a participant by whatever they hold: a code, a ticket, a recruiter's id or their number."""

import re

from django.db.models import Q, QuerySet

from experiments.models import Participation, Study


def find(people: QuerySet[Participation], typed: str) -> QuerySet[Participation]:
    """Letter case does not matter, and in a code neither do spaces and hyphens."""
    as_typed, code = typed.replace("\0", "").strip(), _normalise(typed)
    if not code:
        return people.none()
    if number := re.fullmatch(r"P([0-9]{1,6})", code):
        return people.filter(number=number[1])
    return people.filter(
        Q(completion_code=code)
        | Q(claim_code=f"HELP-{code.removeprefix('HELP')}")
        | Q(ticket__code=code)
        | Q(identity__person_id__iexact=as_typed)
        | Q(identity__submission_id__iexact=as_typed)
    )


def explain_miss(study: Study, typed: str) -> str:
    """Explains why a search has found nobody in this study."""
    code, shown = _normalise(typed), f"“{typed.strip()[:64]}”"
    for each in study.recruitments.all():
        if each.kind.uses_shared_codes and code in each.shared_codes().values():
            return f"{shown} is shared by many in “{each}”. Ask for their {each.kind.title} id."
        if each.tickets.filter(code=code).exists():
            return f"{shown} is a ticket of “{each}” with which nobody has taken part."
    return f"Nobody in this study has the code {shown}. It is wrong, or is from another study."


def _normalise(typed: str) -> str:
    return "".join(filter(str.isalnum, typed)).upper()
