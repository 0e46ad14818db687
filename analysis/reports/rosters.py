"""Who a report is about, as they stood when it was first built."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone
from pydantic import BaseModel

from experiments.models import Participation, Study
from experiments.models.usable import UNUSABLE_REASON


class ParticipantState(NamedTuple):
    status: str
    excluded: bool
    unusable_reason: str
    is_erased: bool


class Roster(BaseModel):
    taken_at: datetime
    # By participation.
    fates: dict[int, ParticipantState]


def take(studies: Sequence[Study]) -> Roster:
    people = Participation.objects.filter(study__in=studies)
    return Roster(taken_at=timezone.now(), fates=_states(people))


def with_erasures(roster: Roster, studies: Sequence[Study]) -> Roster:
    """They stay among those who began, as they would in a new report."""
    erased = _states(Participation.objects.filter(study__in=studies, erased_at__isnull=False))
    fates = {pk: erased.get(pk, state) for pk, state in roster.fates.items()}
    return Roster(taken_at=roster.taken_at, fates=fates)


def has_answers_of(roster: Roster, erased: set[int]) -> bool:
    """Whether any of these participants still had their answers when the roster was taken."""
    return any(not roster.fates[pk].is_erased for pk in erased & roster.fates.keys())


def _states(people: Any) -> dict[int, ParticipantState]:
    needed = people.only("status", "reserved_until", "exclusion_reason", "erased_at")
    return {
        each.pk: ParticipantState(
            each.current_status,
            bool(each.exclusion_reason),
            each.unusable_reason,
            bool(each.erased_at),
        )
        for each in needed.annotate(unusable_reason=UNUSABLE_REASON)
    }
