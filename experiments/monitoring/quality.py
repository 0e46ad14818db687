"""Flags on finishers, and a researcher's decisions about them."""

from collections.abc import Iterable
from datetime import datetime
from statistics import fmean
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from experiments.models import Flag, Participation
from experiments.models.records import TRIAL_FLAGS, is_flagged
from experiments.paradigms.common.quality_rules import FinishedRun, Response
from experiments.privacy import audit
from experiments.privacy.audit import Action

UNDECIDED = Q(exclusion_reason="", is_kept=False)


def assess(person: Participation) -> None:
    """Flags a live participant as they finish, by the rules of the design that they began with."""
    assert person.finished_at
    paradigm, plan, settings = person.study.paradigm, person.plan, person.design.typed_settings()
    rows: Any = person.trials.all().with_interruptions().order_by("index")
    columns = ("index", "response", "correct", "rt_ms", "input_method", *TRIAL_FLAGS)
    responses = [
        Response._make([plan.trials[row[0]], *row[1:5], row.mistimed, is_flagged(row)])
        for row in rows.values_list(*columns, named=True)
    ]
    scored = [each for each in responses if paradigm.trial_kinds[each.trial.kind].is_scored]
    tab_events = person.events.filter(kind__in=["tab_hidden", "tab_shown", "page_opened"])
    run = FinishedRun(
        plan,
        responses,
        # A design without a test is judged by its other answers.
        scored or [each for each in responses if len(each.trial.choices) > 1],
        _away_s(tab_events.order_by("occurred_at", "pk").values_list("kind", "occurred_at")),
        (person.finished_at - person.started_at).total_seconds(),
        bool(person.device.get("is_automated")),
    )
    Flag.objects.bulk_create(
        Flag(participation=person, rule=rule.name, reason=reason)
        for rule in paradigm.quality_rules
        if (reason := rule.check(settings, run))
    )
    used = [each.correct for each in scored if not each.is_flagged]
    person.test_accuracy = fmean(used) if used else None
    person.save(update_fields=["test_accuracy"])


def flagged(people: QuerySet[Participation]) -> QuerySet[Participation]:
    return people.filter(Exists(Flag.objects.filter(participation=OuterRef("pk"))))


@transaction.atomic
def decide(
    person: Participation, username: str, *, reason: str = "", keep: bool = False, is_blind: bool
) -> None:
    """A reason excludes the person. With no reason and no `keep`, a decision is undone."""
    person.lock()
    if (person.exclusion_reason, person.is_kept) == (reason, keep):
        return
    person.exclusion_reason, person.is_kept = reason, keep
    person.save(update_fields=["exclusion_reason", "is_kept"])
    action = Action.EXCLUDED if reason else Action.KEPT if keep else Action.UNDID
    sight = "with the condition hidden" if is_blind else "with the condition in view"
    detail = f"{person}, {sight}" + (f": {reason}" if reason else ".")
    audit.record(person.study, username, action, detail)


def _away_s(events: Iterable[tuple[str, datetime]]) -> float:
    away_s, left_at = 0.0, None
    for kind, at in events:
        if kind == "tab_hidden":
            left_at = left_at or at
        elif left_at:
            away_s, left_at = away_s + (at - left_at).total_seconds(), None
    return away_s
