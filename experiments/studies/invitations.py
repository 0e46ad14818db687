"""Decides who may take a follow-up, and when."""

import hashlib
import re
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from pydantic import BaseModel, Field

from experiments.errors import ApiError
from experiments.models import Participation, Study
from experiments.models.usable import USABLE

PARAMETER = "invitation"
Mode = Participation.Mode


class Invitation(BaseModel):
    link: str = Field(description="A path on this site, for this person alone.")
    opens_at: datetime
    closes_at: datetime


def finishers(follow_up: Study, mode: str = Mode.LIVE) -> QuerySet[Participation]:
    """The first part's usable finishers are invited, whether or not they are due yet."""
    return follow_up.first_part.participations.filter(USABLE, mode=mode)


def awaited(follow_up: Study) -> QuerySet[Participation]:
    """Selects those who have not begun the follow-up and still can, now or later."""
    since = timezone.now() - timedelta(hours=follow_up.max_delay_hours)
    return finishers(follow_up).filter(follow_up=None, finished_at__gte=since)


def due(follow_up: Study) -> QuerySet[Participation]:
    until = timezone.now() - timedelta(hours=follow_up.min_delay_hours)
    return awaited(follow_up).filter(finished_at__lte=until)


def invitation_for(first_part: Participation, follow_up: Study) -> Invitation:
    assert first_part.finished_at
    return Invitation(
        link=f"{follow_up.link}?{PARAMETER}={_code(first_part)}",
        opens_at=first_part.finished_at + timedelta(hours=follow_up.min_delay_hours),
        closes_at=first_part.finished_at + timedelta(hours=follow_up.max_delay_hours),
    )


def find_invitee(follow_up: Study, code: str) -> Participation:
    if match := re.fullmatch(r"([0-9]{1,9})-\w+", code := code.strip()):
        person = follow_up.first_part.live.filter(number=match[1]).first()
        if person and constant_time_compare(code, _code(person)):
            return person
    raise ApiError("not_invited", "There is no such invitation.", 403)


def admit(first_part: Participation | None, follow_up: Study) -> Participation:
    """Refuses a newcomer to the follow-up unless they are invited and due."""
    if not (first_part and finishers(follow_up).filter(pk=first_part.pk).exists()):
        raise ApiError("not_invited", "The follow-up is for finishers of the first part.", 403)
    if follow_up.participations.filter(first_part=first_part).exists():
        raise ApiError("already_took_part", "This person has begun it by another link.")
    invitation = invitation_for(first_part, follow_up)
    if timezone.now() < invitation.opens_at:
        raise ApiError("too_early", "It is not open to them yet.", opens_at=invitation.opens_at)
    if timezone.now() > invitation.closes_at:
        raise ApiError("too_late", "The time for this person's follow-up has passed.")
    return first_part


def _code(person: Participation) -> str:
    digest = hashlib.sha256(f"invitation {person.token}".encode()).hexdigest()
    return f"{person.number}-{digest[:24]}"
