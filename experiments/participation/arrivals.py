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

from experiments import recruiters
from experiments.errors import ApiError
from experiments.models import Participation, RecruiterIdentity, Recruitment, Study, Ticket
from experiments.privacy import browser_access
from experiments.privacy.browser_access import Access
from experiments.privacy.id_hashes import hash_as_spelt, hash_person
from experiments.recruiters.services import RecruiterError, RecruiterRefusedError
from experiments.studies import invitations

KEY_LIFETIME = timedelta(days=7)
KEY_SALT = "experiments.arrivals.key"
# We add this parameter to a link once the recruiter has verified it.
PASS_PARAMETER = "pass"
Mode, Status = Participation.Mode, Participation.Status


@dataclass(frozen=True)
class Arrival:
    study: Study
    recruitment: Recruitment | None = None
    identity: recruiters.Identity | None = None
    mode: str = Mode.LIVE
    key: str = ""
    # A seed makes a simulation repeatable.
    seed: int | None = None
    ticket: Ticket | None = None
    # An invitation link to a follow-up names the person's run of the first part.
    invited: Participation | None = None
    # Only a preview can choose its condition and its first phase.
    condition: str = ""
    first_phase: str = ""

    def browser_hash(self, browser_key: str) -> str:
        return hashlib.sha256(f"{self.study.pk} {self.key} {browser_key}".encode()).hexdigest()

    def person_hash(self) -> str:
        assert self.recruitment
        assert self.identity
        return hash_person(self.recruitment.recruiter, self.identity.person_id)

    def pass_code(self) -> str:
        """Signs a verified link, since the recruiter's own signature may expire during consent."""
        assert self.recruitment
        assert self.identity
        visit = f"{self.recruitment.pk} {self.identity.person_id} {self.identity.submission_id}"
        return salted_hmac("experiments.arrivals.pass", visit, algorithm="sha256").hexdigest()[:32]


def sign_key(
    study: Study, mode: str, seed: int | None = None, condition: str = "", first_phase: str = ""
) -> str:
    """Makes a link's key for previews or simulated participants. Each key starts a new run."""
    content = [study.pk, mode, seed, secrets.token_urlsafe(6), condition, first_phase]
    return signing.dumps(content, salt=KEY_SALT)


def find_study(slug: str) -> Study:
    if study := Study.objects.filter(slug=slug).first():
        return study
    raise ApiError("unknown_study", "There is no study at this address.", 404)


def read(study: Study, recruitment_name: str | None, parameters: Mapping[str, str]) -> Arrival:
    """Works out who has followed a link. It takes no place in the study."""
    if recruitment_name is None and "key" in parameters:
        return _read_key(study, parameters["key"])
    code = parameters.get(invitations.PARAMETER)
    invited = invitations.find_invitee(study, code) if code and study.follows_id else None
    if recruitment_name is None:
        return Arrival(study, invited=invited)
    recruitment = study.recruitments.filter(name=recruitment_name).first()
    if recruitment is None:
        raise ApiError("unknown_study", "There is no study at this address.", 404)
    kind = recruitment.kind
    try:
        identity = kind.identify(recruitment.typed_settings(), parameters)
        # A recruiter's test site sends researchers, and no participants.
        mode = Mode.PREVIEW if identity and identity.is_sandbox else Mode.LIVE
        arrival = Arrival(study, recruitment, identity, mode, invited=invited)
        _check_with_recruiter(arrival, parameters)
    except recruiters.NotAcceptedYetError:
        raise ApiError("recruiter_preview", "The task has not been accepted yet.") from None
    except recruiters.MissingIdentityError as error:
        if isinstance(error, recruiters.SetupError):
            _note_fault(recruitment, f"People are being turned away. {error}")
        was_typed = kind.typed_parameter and parameters.get(kind.typed_parameter, "").strip()
        raise ApiError("wrong_code" if was_typed else "missing_id", str(error), 400) from error
    if identity and kind.uses_tickets:
        ticket = recruitment.tickets.filter(code=identity.person_id, is_cancelled=False).first()
        if ticket is None:
            raise ApiError("wrong_code", "There is no such ticket, or it was cancelled.", 400)
        return replace(arrival, ticket=ticket)
    return arrival


def earlier_run(arrival: Arrival, browser_key: str) -> Access | None:
    """Returns None for a newcomer, and refuses a browser that may not open its link's run."""
    browser_hash = arrival.browser_hash(browser_key)
    if arrival.identity:
        known = _known_identity(arrival)
        return _reopen(known, arrival, browser_hash) if known else None
    if arrival.study.follows_id and arrival.mode == Mode.LIVE:
        first = first_part(arrival, browser_key)
        person = first.second_part if first else None
    else:
        person = Participation.objects.filter(browser_hash=browser_hash).first()
    return Access(person).require_open() if person else None


def _reopen(known: RecruiterIdentity, arrival: Arrival, browser_hash: str) -> Access:
    identity, recruitment, person = arrival.identity, arrival.recruitment, known.participation
    assert identity
    assert recruitment
    spell = recruitment.kind.normalise_id
    is_new_submission = spell(known.submission_id) != spell(identity.submission_id)
    # Handing back a second submission for the same work could get it paid twice.
    may_hand_back = person.status == Status.IN_PROGRESS and known.is_sandbox == identity.is_sandbox
    if not known.person_id or (is_new_submission and not may_hand_back):
        raise ApiError("already_took_part", "This person has already taken part.")
    if known.browser_hash != browser_hash:
        may_resume = recruitment.kind.resumes_by_id and not is_new_submission
        if resumed := may_resume and browser_access.resume_elsewhere(person, browser_hash):
            return resumed
        raise ApiError("id_in_use", "This link has been used in another browser.")
    if is_new_submission:
        known.submission_id = identity.submission_id
        known.save(update_fields=["submission_id"])
        # The new submission needs its own recruitment's completion code.
        same = Participation.objects.filter(pk=person.pk)
        same.update(recruitment=recruitment, left_recruiter=False)
    return Access(person).require_open()


def proves_first_part(arrival: Arrival, first: Participation, browser_key: str) -> bool:
    """Says whether someone has shown more than an id to prove that the first part is theirs."""
    if arrival.invited:
        # An invitation is shown to whichever browser finished the run.
        return not first.resumptions.filter(is_current=True).exists()
    known = getattr(first, "identity", first)
    return known.browser_hash == replace(arrival, study=first.study).browser_hash(browser_key)


def first_part(arrival: Arrival, browser_key: str) -> Participation | None:
    """Finds the first part's run of someone who arrives at a follow-up."""
    there = replace(arrival, study=arrival.study.first_part)
    if arrival.invited:
        return arrival.invited
    if arrival.identity:
        known = _known_identity(there)
        return known.participation if known else None
    return Participation.objects.filter(browser_hash=there.browser_hash(browser_key)).first()


def took_part_in(studies: Iterable[Study], arrival: Arrival, browser_key: str) -> bool:
    """People are recognised by their recruiter's id or, if they have none, by their browser."""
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
    if not (recruitment and identity and recruitment.kind.verify):
        return
    if constant_time_compare(parameters.get(PASS_PARAMETER, ""), arrival.pass_code()):
        return
    known = _known_identity(arrival)
    if known and known.submission_id == identity.submission_id:
        return
    host, listing = urlsplit(settings.PUBLIC_URL).hostname or "localhost", recruitment.published
    listing_id = (listing and listing.remote_id) or recruitment.seen_listing_id
    visit = recruiters.Visit(identity, parameters, host, listing_id)
    try:
        seen_id = recruitment.kind.verify(recruitment.typed_settings(), visit)
    except RecruiterRefusedError as error:
        _note_fault(recruitment, f"People are being let in unchecked. {error}")
    except RecruiterError:
        # The recruiter's outage stops nobody. Only its own submissions are ever paid.
        pass
    else:
        checked = {"arrival_fault": "", "seen_listing_id": seen_id or recruitment.seen_listing_id}
        Recruitment.objects.filter(pk=recruitment.pk).exclude(**checked).update(**checked)


def _note_fault(recruitment: Recruitment, fault: str) -> None:
    if fault != recruitment.arrival_fault:
        Recruitment.objects.filter(pk=recruitment.pk).update(arrival_fault=fault)


def _known_identity(arrival: Arrival) -> RecruiterIdentity | None:
    assert arrival.recruitment
    assert arrival.identity
    recruiter, person_id = arrival.recruitment.recruiter, arrival.identity.person_id
    known = RecruiterIdentity.objects.filter(study=arrival.study)
    # The id itself still finds someone after the site's secret key has been replaced.
    same_id = Q(person_id=person_id, participation__recruitment__recruiter=recruiter)
    # An unlinked id may have been hashed in any spelling.
    spellings = {person_id}
    if arrival.recruitment.kind.ignores_case:
        spellings |= {person_id.upper(), person_id.lower()}
    hashes = [hash_as_spelt(recruiter, each) for each in spellings]
    found = list(known.filter(same_id | Q(person_hash__in=hashes)).order_by("pk"))
    return max(found, key=lambda each: each.person_id == person_id, default=None)


def _read_key(study: Study, key: str) -> Arrival:
    try:
        content = signing.loads(key, salt=KEY_SALT, max_age=KEY_LIFETIME)
        study_id, mode, seed, _, condition, first_phase = content
    except signing.BadSignature:
        study_id = None
    if study_id != study.pk:
        raise ApiError("wrong_key", "This link's key has expired, or is not for this study.", 403)
    return Arrival(
        study, mode=mode, key=key, seed=seed, condition=condition, first_phase=first_phase
    )
