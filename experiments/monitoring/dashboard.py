"""Summarises for the home page how far each study has got, and what needs a researcher."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from core import words
from experiments.models import Design, Participation, Payment, Recruitment, Study
from experiments.models.usable import USABLE
from experiments.studies import places
from jobs.models import Job

from . import floods, obstacles, quality
from .obstacles import Obstacle

State = Study.State
JOB_STATE = "preparation__job__state"


@dataclass
class Summary:
    study: Study
    filled: int
    target: int
    under_way: int
    # Each need comes with the URL at which to deal with it.
    needs: list[tuple[str, str]] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)


def summarise(studies: list[Study]) -> list[Summary]:
    """Only a study that is staged, open and paid, or has no recruitment adds queries of its own."""
    parts = [*studies, *(study.follows for study in studies if study.follows)]
    people = Participation.objects.filter(study__in=parts, mode=Participation.Mode.LIVE)
    usable: dict[int | None, Counter[str]] = defaultdict(Counter)
    finishers = people.filter(USABLE).values_list("study", "condition")
    for study_id, condition, count in finishers.annotate(Count("pk")):
        usable[study_id][condition] = count
    newest = Design.objects.filter(study=OuterRef("study")).order_by("-version").values("pk")[:1]
    current = Design.objects.filter(study__in=studies, pk=Subquery(newest))
    designs = {
        row[0]: row[1:]
        for row in current.values_list("study", "conditions", "stage_sizes", JOB_STATE)
    }
    under_way, counts = _tally(people.filter(places.reserved())), _counts(studies, people)

    recruitments = defaultdict(list)
    for each in (
        Recruitment.objects.filter(study__in=studies).select_related("listing").order_by("pk")
    ):
        recruitments[each.study_id].append(each)
    summaries = []
    for study in studies:
        (conditions, stage_sizes, job_state), own = designs[study.pk], usable[study.pk]
        targets = Counter(dict.fromkeys(conditions, study.places_per_condition))
        if study.follows_id:
            targets = usable[study.follows_id]
        summary = Summary(study, (own & targets).total(), targets.total(), under_way[study.pk])
        if stage_sizes:
            total = places.totals(places.by_condition(study))
            summary.filled, summary.target = total["filled"], total["target"]
        summary.needs = [
            (text, study.admin_url(page))
            for text, page in _needs(
                summary, job_state, {k: v[study.pk] for k, v in counts.items()}
            )
        ]
        summary.obstacles = obstacles.find(study, recruitments[study.pk])
        summaries.append(summary)
    return summaries


def _counts(studies: list[Study], people: QuerySet[Participation]) -> dict[str, Counter[int]]:
    payments = Payment.objects.filter(claim__study__in=studies).values(study=F("claim__study"))
    stopped = Q(job__state__in=[Job.State.FAILED, Job.State.CANCELLED]) | ~Q(last_error="")
    waiting = people.filter(USABLE, follow_up=None, study__follow_up__in=studies)
    due: Counter[int] = Counter()
    by_id = {study.pk: study for study in studies}
    for study_id, finished_at in waiting.values_list("study__follow_up", "finished_at"):
        due[study_id] += _is_due(by_id[study_id], finished_at)
    return {
        "flagged": _tally(quality.flagged(people).filter(quality.UNDECIDED)),
        "owed": _tally(payments.filter(state__in=Payment.OWED), "claim"),
        "held": _tally(payments.filter(state=Payment.State.HELD), "claim"),
        "recruiter_errors": _tally(Recruitment.objects.filter(stopped, study__in=studies)),
        "due": due,
        "suspects": floods.suspects(studies),
    }


def _needs(
    summary: Summary, job_state: str | None, count: dict[str, int]
) -> Iterator[tuple[str, str]]:
    study = summary.study
    if count["suspects"] and study.state != State.CLOSED:
        yield f"Check {count['suspects']:,} arrivals that may be a flood", "monitor"
    if count["held"]:
        yield f"Check the held payments of {words.people(count['held'])}", "payments"
    if count["recruiter_errors"]:
        yield "A recruiter cannot be reached, or has refused", "payments"
    if count["owed"]:
        yield f"Pay {words.people(count['owed'])}", "payments"
    if count["flagged"]:
        yield f"Review the flags of {words.people(count['flagged'])}", "review"
    if job_state in (Job.State.FAILED, Job.State.CANCELLED):
        yield "Its preparation has stopped", "galleries"
    if count["due"] and study.state != State.CLOSED:
        yield f"Invite {words.people(count['due'])} whose follow-up is due", "follow_up"
    if study.state == State.DRAFT:
        yield "Check it, and launch", "launch"
    if study.state == State.OPEN and summary.filled == summary.target and not study.follows_id:
        yield "It is full: close it", "monitor"


def _is_due(follow_up: Study, finished_at: datetime | None) -> bool:
    hours = (timezone.now() - (finished_at or timezone.now())) / timedelta(hours=1)
    return follow_up.min_delay_hours <= hours <= follow_up.max_delay_hours


def _tally(rows: QuerySet[Any, Any], counted: str = "pk") -> Counter[int]:
    return Counter(dict(rows.values_list("study").annotate(Count(counted, distinct=True))))
