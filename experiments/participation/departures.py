"""Decides where someone is sent when their visit ends."""

from experiments.models import Participation, Recruitment, Ticket
from experiments.recruiters import Departure, Ending, HandBack, Identity

from .arrivals import Arrival

Status = Participation.Status
ENDINGS: dict[str, Ending] = {
    Status.FINISHED: Ending.FINISHED,
    Status.SCREENED_OUT: Ending.FAILED_CHECKS,
    Status.INCOMPLETE: Ending.UNFINISHED,
    Status.TIMED_OUT: Ending.UNFINISHED,
    # NO_CONSENT would ask them to return the task before the researcher could offer any pay.
    Status.WITHDRAWN: Ending.UNFINISHED,
    Status.ERASED: Ending.UNFINISHED,
}


def before_enrolment(arrival: Arrival) -> dict[str, HandBack]:
    if not (arrival.recruitment and arrival.identity):
        return {}
    exits = {
        ending: _hand_back(arrival.recruitment, arrival.identity, arrival.ticket, ending, "")
        for ending in (Ending.NO_CONSENT, Ending.WRONG_DEVICE)
    }
    return {ending: each for ending, each in exits.items() if each}


def after_run(participation: Participation, own_code: str) -> HandBack | None:
    known = getattr(participation, "identity", None)
    if not (known and known.person_id and participation.recruitment):
        return None
    identity = Identity(known.person_id, known.submission_id, known.is_sandbox)
    ending = Ending.FINISHED if participation.has_finished else ENDINGS[participation.status]
    ticket = getattr(participation, "ticket", None)
    return _hand_back(participation.recruitment, identity, ticket, ending, own_code)


def _hand_back(
    recruitment: Recruitment,
    identity: Identity,
    ticket: Ticket | None,
    ending: Ending,
    own_code: str,
) -> HandBack | None:
    if ticket and ticket.station:
        return HandBack(url=ticket.station.link)
    departure = Departure(identity, ending, own_code, recruitment.shared_codes()[ending])
    return recruitment.kind.hand_back(recruitment.typed_settings(), departure)
