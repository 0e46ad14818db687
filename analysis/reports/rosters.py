"""A roster records who was in a report, as they stood when it was first built."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field

from experiments.models import Participation, Study
from experiments.models.usable import UNUSABLE_REASON


class ParticipantState(NamedTuple):
    status: str
    excluded: bool
    unusable_reason: str
    is_erased: bool


class Roster(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    taken_at: datetime
    # The keys are participations' ids. Stored rosters have this under the name `fates`.
    states: dict[int, ParticipantState] = Field(alias="fates")


def take(studies: Sequence[Study]) -> Roster:
    people = Participation.objects.filter(study__in=studies)
    return Roster(taken_at=timezone.now(), states=_states(people))


def with_erasures(roster: Roster, studies: Sequence[Study]) -> Roster:
    """Bring the erased up to date. They stay among those who began, as in a new report."""
    erased = _states(Participation.objects.filter(study__in=studies, erased_at__isnull=False))
    states = {pk: erased.get(pk, state) for pk, state in roster.states.items()}
    return Roster(taken_at=roster.taken_at, states=states)


def has_answers_of(roster: Roster, erased: set[int]) -> bool:
    """Say whether any of the erased still had their answers when the roster was taken."""
    return any(not roster.states[pk].is_erased for pk in erased & roster.states.keys())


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
