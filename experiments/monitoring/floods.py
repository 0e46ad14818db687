"""Notices places being taken by what may not be people. Nobody is refused, and no address is used.

A class that arrives together looks the same at first, and clears itself by finishing.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import TruncMinute
from django.utils import timezone

from experiments.models import Participation, Study
from experiments.privacy import audit
from experiments.studies import places

MIN_ARRIVALS_PER_MINUTE, MIN_IDLE = 10, 5
IDLE_AFTER, REMEMBERED_FOR = timedelta(minutes=5), timedelta(days=3)


def suspects(studies: Sequence[Study]) -> Counter[int]:
    """Counts, by study, the unfinished people who came in a burst or have done nothing."""
    minutes: Any = _unverified(studies).values_list("study", TruncMinute("started_at"))
    in_bursts: Counter[int] = Counter()
    idle: Counter[int] = Counter()
    for study_id, _, count, idle_count in minutes.annotate(
        count=Count("pk"), idle=Count("pk", filter=_idle() & places.reserved())
    ):
        in_bursts[study_id] += count if count >= MIN_ARRIVALS_PER_MINUTE else 0
        idle[study_id] += idle_count
    return in_bursts | Counter({pk: count for pk, count in idle.items() if count >= MIN_IDLE})


@transaction.atomic
def free_places(study: Study, username: str) -> int:
    """Frees unverified people's places. A real person's next answer takes their place back."""
    study.lock()
    count = _unverified([study]).filter(places.reserved()).update(reserved_until=timezone.now())
    audit.record(study, username, audit.Action.SET_STATE, f"Freed held places: {count}.")
    return count


def _unverified(studies: Sequence[Study]) -> QuerySet[Participation]:
    """Selects unfinished people who have no ticket, invitation or recruiter's record."""
    return Participation.objects.filter(
        study__in=studies,
        mode=Participation.Mode.LIVE,
        status=Participation.Status.IN_PROGRESS,
        started_at__gt=timezone.now() - REMEMBERED_FOR,
        ticket=None,
        first_part=None,
        claim__submission_status="",
    )


def _idle() -> Q:
    has_never_worked = Q(active_at__lt=F("started_at") + timedelta(seconds=1))
    return has_never_worked & Q(started_at__lt=timezone.now() - IDLE_AFTER)
