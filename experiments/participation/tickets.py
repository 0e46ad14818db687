"""The lab's single-use links, and its stations."""

from django.db.models import QuerySet

from experiments.models import Recruitment, Station, Ticket

MAX_AT_ONCE = 2000


def issue(recruitment: Recruitment, count: int) -> None:
    Ticket.objects.bulk_create(Ticket(recruitment=recruitment) for _ in range(count))


def handed_out(recruitment: Recruitment) -> QuerySet[Ticket]:
    return recruitment.tickets.filter(station=None).select_related("participation").order_by("pk")


def unused(recruitment: Recruitment) -> QuerySet[Ticket]:
    return handed_out(recruitment).filter(participation=None, is_cancelled=False)


def next_at(station: Station) -> Ticket:
    """A ticket that was never used, as when someone declined, serves for the next person."""
    waiting = station.tickets.filter(participation=None).first()
    return waiting or station.tickets.create(recruitment=station.recruitment)


def interrupted_at(station: Station) -> Ticket | None:
    """Returns the ticket of the station's latest run, if that run can still be carried on."""
    latest = station.tickets.exclude(participation=None).order_by("pk").last()
    return latest if latest and latest.participation and latest.participation.can_carry_on else None
