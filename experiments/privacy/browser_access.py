"""Decides what a browser may do with a run. A recruiter's id or a ticket is no secret.

The browser that enrolled has the run's own token. Any other gets a `Resumption`, which can carry
on a run under way. In the lab, a browser loses its rights as it passes to the next person.
"""

import secrets
from typing import Literal, NamedTuple

from django.db.models import Q, QuerySet

from experiments.errors import ApiError
from experiments.models import Participation, Resumption, Station, Ticket

# This is far more browsers than one person uses, even if each visit looks like a new one.
MAX_RESUMPTIONS = 100
ErasureScope = Literal["run", "both_parts", "follow_up_only", "none"]


class Access(NamedTuple):
    participation: Participation
    # The browser that has the run's own token needs no resumption.
    resumption: Resumption | None = None

    @property
    def token(self) -> str:
        return (self.resumption or self.participation).token

    @property
    def erasure_scope(self) -> ErasureScope:
        person = self.participation
        if self.resumption or self._ticket_access != Ticket.Access.FULL:
            return "none"
        if person.first_part_id:
            return "both_parts" if person.may_erase_first_part else "follow_up_only"
        # They may begin the follow-up while a page of the first part is still open.
        return "both_parts" if person.study.second_part else "run"

    @property
    def is_open(self) -> bool:
        """Says whether this browser may still see the run and its code."""
        if self._ticket_access == Ticket.Access.CLOSED:
            return False
        return not self.resumption or self.resumption.is_current or self.participation.can_carry_on

    def require_open(self) -> "Access":
        if not self.is_open:
            raise ApiError("run_closed", "This browser can no longer open the run.", 403)
        return self

    def take_over(self) -> None:
        """Records that the run goes on in this browser, so that no other sees how it ends."""
        if not self.participation.has_finished:
            is_this_one = Q(pk=self.resumption.pk if self.resumption else 0)
            self.participation.resumptions.update(is_current=is_this_one)

    @property
    def _ticket_access(self) -> str:
        ticket = getattr(self.participation, "ticket", None)
        return ticket.access if ticket else Ticket.Access.FULL


def resume_elsewhere(person: Participation, browser_hash: str) -> Access | None:
    """Admits a browser that did not begin the run, or returns None if it is closed to it."""
    resumption = person.resumptions.filter(browser_hash=browser_hash).first()
    if not resumption and person.can_carry_on and person.resumptions.count() < MAX_RESUMPTIONS:
        resumption, _ = person.resumptions.get_or_create(
            browser_hash=browser_hash, defaults={"token": secrets.token_urlsafe(32)}
        )
    access = Access(person, resumption)
    return access if resumption and access.is_open else None


def leave_station(station: Station) -> None:
    """Restricts a station's runs once its start page shows, as someone else may be there."""
    for ticket in _still_open(station.tickets.all()):
        _restrict(ticket, may_carry_on=True)


def hand_over_browser(ticket: Ticket, browser_hash: str) -> None:
    """A new ticket has begun in this browser, so its earlier tickets were other people's."""
    here = Q(participation__identity__browser_hash=browser_hash)
    here |= Q(participation__resumptions__browser_hash=browser_hash)
    earlier = Ticket.objects.filter(here, recruitment__study=ticket.recruitment.study_id)
    for each in _still_open(earlier.exclude(pk=ticket.pk)):
        # Someone with a printed ticket can type it again, and a station's are never seen.
        _restrict(each, may_carry_on=each.station_id is None)


def _still_open(tickets: QuerySet[Ticket]) -> QuerySet[Ticket]:
    used = tickets.exclude(participation=None).exclude(access=Ticket.Access.CLOSED)
    return used.select_related("participation__study")


def _restrict(ticket: Ticket, *, may_carry_on: bool) -> None:
    assert ticket.participation
    stays_open = may_carry_on and ticket.participation.can_carry_on
    ticket.access = Ticket.Access.NO_ERASURE if stays_open else Ticket.Access.CLOSED
    ticket.save(update_fields=["access"])
