"""Summarises for the home page how far each study has got, and what needs a researcher."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery

from core import words
from experiments.models import Claim, Design, Participation, Payment, Recruitment, Study
from experiments.models.usable import USABLE
from experiments.studies import invitations, places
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
    """Only a follow-up, or a study that is staged, paid or unrecruited, adds its own queries."""
    parts = [*studies, *(study.follows for study in studies if study.follows)]
    people = Participation.objects.filter(study__in=parts, mode=Participation.Mode.LIVE)
    usable: dict[int | None, Counter[str]] = defaultdict(Counter)
    under_way: Counter[int] = Counter()
    rows: Any = people.values_list("study", "condition").annotate(
        usable=Count("pk", filter=USABLE), under_way=Count("pk", filter=places.reserved())
    )
    for study_id, condition, usable_count, under_way_count in rows:
        usable[study_id][condition] = usable_count
        under_way[study_id] += under_way_count
    newest = Design.objects.filter(study=OuterRef("study")).order_by("-version").values("pk")[:1]
    current = Design.objects.filter(study__in=studies, pk=Subquery(newest))
    designs = {
        row[0]: row[1:]
        for row in current.values_list("study", "conditions", "stage_sizes", JOB_STATE)
    }
    counts = _counts(studies, people)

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
    claims = Claim.objects.filter(study__in=studies)
    payments = Payment.objects.filter(claim=OuterRef("pk"))
    stopped = Q(job__state__in=[Job.State.FAILED, Job.State.CANCELLED]) | ~Q(last_error="")
    unclosed = [study for study in studies if study.state != State.CLOSED]
    return {
        "flagged": _tally(quality.flagged(people).filter(quality.UNDECIDED)),
        "owed": _tally(claims.filter(Exists(payments.filter(state__in=Payment.OWED)))),
        "held": _tally(claims.filter(Exists(payments.filter(state=Payment.State.HELD)))),
        "recruiter_errors": _tally(Recruitment.objects.filter(stopped, study__in=studies)),
        "due": Counter({e.pk: invitations.due(e).count() for e in unclosed if e.follows_id}),
        "suspects": floods.suspects(unclosed),
    }


def _needs(
    summary: Summary, job_state: str | None, count: dict[str, int]
) -> Iterator[tuple[str, str]]:
    study = summary.study
    if count["suspects"]:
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
    if count["due"]:
        yield f"Invite {words.people(count['due'])} whose follow-up is due", "follow_up"
    if study.state == State.DRAFT:
        yield "Check it, and launch", "launch"
    if study.state == State.OPEN and summary.filled == summary.target and not study.follows_id:
        yield "It is full: close it", "monitor"


def _tally(rows: QuerySet[Any, Any]) -> Counter[int]:
    return Counter(dict(rows.values_list("study").annotate(Count("pk"))))
