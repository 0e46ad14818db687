"""Works out who has followed a link, and whether they have been here before."""

import hashlib
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.core import signing
from django.db.models import Q
from django.utils.crypto import constant_time_compare, salted_hmac

from . import invitations, recruiters
from .models import Participation, RecruiterIdentity, Recruitment, Study, Ticket
from .refusals import Refusal

KEY_LIFETIME = timedelta(days=7)
KEY_SALT = "experiments.arrivals.key"
# In a link, our own word that the recruiter has vouched for it.
PASS_PARAMETER = "pass"


@dataclass(frozen=True)
class Arrival:
    study: Study
    recruitment: Recruitment | None = None
    identity: recruiters.Identity | None = None
    mode: str = Participation.Mode.LIVE
    key: str = ""
    # Makes a simulation repeatable.
    seed: int | None = None
    ticket: Ticket | None = None
    # To a follow-up, by their own link: their run of the first part.
    invited: Participation | None = None
    # A preview's choices.
    condition: str = ""
    first_phase: str = ""

    def browser_hash(self, browser_key: str) -> str:
        return hashlib.sha256(f"{self.study.pk} {self.key} {browser_key}".encode()).hexdigest()

    def person_hash(self) -> str:
        assert self.recruitment
        assert self.identity
        return hash_person(self.recruitment.recruiter, self.identity.person_id)

    def pass_code(self) -> str:
        """A recruiter's own signature expires too soon to outlast the consent page."""
        assert self.recruitment
        assert self.identity
        visit = f"{self.recruitment.pk} {self.identity.person_id} {self.identity.submission_id}"
        return salted_hmac("experiments.arrivals.pass", visit, algorithm="sha256").hexdigest()[:32]


def hash_person(recruiter: str, person_id: str) -> str:
    person = f"{recruiter} {person_id}"
    return salted_hmac("experiments.arrivals.person", person, algorithm="sha256").hexdigest()


def sign_key(
    study: Study, mode: str, seed: int | None = None, condition: str = "", first_phase: str = ""
) -> str:
    """Admits previews or simulated participants. Each key starts afresh in a browser."""
    content = [study.pk, mode, seed, secrets.token_urlsafe(6), condition, first_phase]
    return signing.dumps(content, salt=KEY_SALT)


def find_study(slug: str) -> Study:
    if study := Study.objects.filter(slug=slug).first():
        return study
    raise Refusal("unknown_study", "There is no study at this address.", 404)


def read(study: Study, recruitment_name: str | None, parameters: Mapping[str, str]) -> Arrival:
    """Interpret a link. Nothing is stored."""
    if recruitment_name is None and "key" in parameters:
        return _read_key(study, parameters["key"])
    code = parameters.get(invitations.PARAMETER)
    invited = invitations.holder(study, code) if code and study.follows_id else None
    if recruitment_name is None:
        return Arrival(study, invited=invited)
    recruitment = study.recruitments.filter(name=recruitment_name).first()
    if recruitment is None:
        raise Refusal("unknown_study", "There is no study at this address.", 404)
    kind = recruitment.kind
    try:
        identity = kind.identify(recruitment.typed_settings(), parameters)
        arrival = Arrival(study, recruitment, identity, invited=invited)
        _check_with_recruiter(arrival, parameters)
    except recruiters.JustLooking:
        raise Refusal("recruiter_preview", "The task has not been accepted yet.") from None
    except recruiters.MissingIdentity as error:
        raise Refusal("missing_id", str(error), 400) from error
    if identity and kind.uses_tickets:
        ticket = recruitment.tickets.filter(code=identity.person_id, is_cancelled=False).first()
        if ticket is None:
            raise Refusal("missing_id", "There is no such ticket, or it was cancelled.", 400)
        return replace(arrival, ticket=ticket)
    return arrival


def earlier_participation(arrival: Arrival, browser_key: str) -> Participation | None:
    if arrival.identity is None:
        if arrival.study.follows_id and arrival.mode == Participation.Mode.LIVE:
            first = first_part(arrival, browser_key)
            return first.second_part if first else None
        return Participation.objects.filter(browser_hash=arrival.browser_hash(browser_key)).first()
    known = _known_identity(arrival)
    if known is None:
        return None
    if not known.person_id:
        raise Refusal("already_took_part", "This person has already taken part.")
    assert arrival.recruitment
    is_under_way = known.participation.status == Participation.Status.IN_PROGRESS
    reopens = arrival.recruitment.kind.id_reopens
    if reopens != "always" and known.browser_hash != arrival.browser_hash(browser_key):
        if reopens == "never" or not is_under_way:
            raise Refusal("id_in_use", "This link has been used in another browser.")
        known.browser_hash = arrival.browser_hash(browser_key)
        known.save(update_fields=["browser_hash"])
    if known.submission_id != arrival.identity.submission_id:
        # Handing back a second submission for the same work could get it paid twice.
        if not is_under_way:
            raise Refusal("already_took_part", "This person has already taken part.")
        known.submission_id = arrival.identity.submission_id
        known.is_sandbox = arrival.identity.is_sandbox
        known.save(update_fields=["submission_id", "is_sandbox"])
        # The new submission needs its own recruitment's completion code.
        same = Participation.objects.filter(pk=known.participation_id)
        same.update(recruitment=arrival.recruitment, left_recruiter=False)
    return known.participation


def first_part(arrival: Arrival, browser_key: str) -> Participation | None:
    """Of someone who arrives at a follow-up."""
    there = replace(arrival, study=arrival.study.first_part)
    if arrival.invited:
        return arrival.invited
    if arrival.identity:
        known = _known_identity(there)
        return known.participation if known else None
    return Participation.objects.filter(browser_hash=there.browser_hash(browser_key)).first()


def took_part_in(studies: Iterable[Study], arrival: Arrival, browser_key: str) -> bool:
    """By their recruiter's id, or by their browser where they came without one."""
    if arrival.ticket and arrival.ticket.station_id:
        return False
    for study in studies:
        there = replace(arrival, study=study)
        if study.participations.filter(browser_hash=there.browser_hash(browser_key)).exists() or (
            there.identity and _known_identity(there)
        ):
            return True
    return False


def _check_with_recruiter(arrival: Arrival, parameters: Mapping[str, str]) -> None:
    recruitment, identity = arrival.recruitment, arrival.identity
    if not (recruitment and identity and recruitment.kind.vouch):
        return
    if constant_time_compare(parameters.get(PASS_PARAMETER, ""), arrival.pass_code()):
        return
    known = _known_identity(arrival)
    if not (known and known.submission_id == identity.submission_id):
        host = urlsplit(settings.PUBLIC_URL).hostname or "localhost"
        recruitment.kind.vouch(recruitment.typed_settings(), identity, parameters, host)


def _known_identity(arrival: Arrival) -> RecruiterIdentity | None:
    assert arrival.recruitment
    assert arrival.identity
    # The id itself still finds someone after the site's secret key has been replaced.
    same_id = Q(
        person_id=arrival.identity.person_id,
        participation__recruitment__recruiter=arrival.recruitment.recruiter,
    )
    return RecruiterIdentity.objects.filter(
        Q(person_hash=arrival.person_hash()) | same_id, study=arrival.study
    ).first()


def _read_key(study: Study, key: str) -> Arrival:
    try:
        study_id, mode, seed, _, *choices = signing.loads(key, salt=KEY_SALT, max_age=KEY_LIFETIME)
    except signing.BadSignature:
        study_id = None
    if study_id != study.pk:
        raise Refusal("wrong_key", "This link's key has expired, or is not for this study.", 403)
    chosen = dict(zip(("condition", "first_phase"), choices, strict=False))
    return Arrival(study, mode=mode, key=key, seed=seed, **chosen)
