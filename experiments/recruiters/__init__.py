"""The services that send participants. Each is a module that defines a `Recruiter`."""

import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from .services import PaymentClient, RecruiterClient, SubmissionStatus

RECRUITERS = {
    "prolific": "experiments.recruiters.prolific:recruiter",
    "lab": "experiments.recruiters.lab:recruiter",
    "sona": "experiments.recruiters.sona:recruiter",
    "connect": "experiments.recruiters.connect:recruiter",
    "link": "experiments.recruiters.link:recruiter",
    "mturk": "experiments.recruiters.mturk:recruiter",
}

Parameters = Mapping[str, str]


class MissingIdentityError(Exception):
    """The link lacks the participant's id, or the recruiter does not confirm that id."""


class SetupError(MissingIdentityError):
    """Nobody can be let in until the researcher corrects the recruitment's settings."""


class NotAcceptedYetError(Exception):
    """The visitor is previewing the study on the recruiter's site, and has not accepted it."""


class Ending(StrEnum):
    FINISHED = "finished"
    NO_CONSENT = "no_consent"
    WRONG_DEVICE = "wrong_device"
    FAILED_CHECKS = "failed_checks"
    UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Identity:
    person_id: str
    # A submission is the recruiter's record of one person's attempt at one study.
    submission_id: str
    is_sandbox: bool = False


@dataclass(frozen=True)
class Visit:
    """The details that a recruiter needs to verify an arrival."""

    identity: Identity
    parameters: Parameters
    host: str
    # The recruiter's id for the listing is empty until psychlab has learnt it.
    listing_id: str


@dataclass(frozen=True)
class Departure:
    identity: Identity
    ending: Ending
    # Only a participant who enrolled has a completion code of their own.
    own_code: str
    # Everyone in a recruitment who has the same ending gets the same shared code.
    shared_code: str


class HandBack(BaseModel):
    """Where the participant's own browser goes next."""

    url: str
    method: Literal["get", "post"] = Field(default="get", description="A link, or a form.")
    fields: dict[str, str] = {}
    site: str = Field(default="", description="What to call it. A lab's station has no name.")
    code: str | None = Field(default=None, description="The recruiter's own, to show instead.")


class RecruiterSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


@dataclass(frozen=True)
class Recruiter:
    """Describes one recruiter. Each of its functions takes a recruitment's `Settings` first."""

    title: str
    # For the researcher: how to set it up.
    help_text: str
    Settings: type[RecruiterSettings] = RecruiterSettings
    # This query string is added to the study's link, and the recruiter fills in its values.
    query: str = ""
    # This reads the ids from the link's query, or returns None if people are anonymous.
    identify: Callable[[Any, Parameters], Identity | None] = lambda settings, parameters: None
    # A participant whose link lacks this parameter is asked to type it.
    typed_parameter: str = ""
    # This asks the recruiter about an arrival, and returns the listing's id if it learns it. It
    # raises MissingIdentityError for a forged arrival, and RecruiterError if it cannot tell.
    verify: Callable[[Any, Visit], str] | None = None
    # If this is true, the id alone is enough to resume a run in another browser.
    resumes_by_id: bool = True
    # Whether an id in another letter case is the same person.
    ignores_case: bool = False
    # The ids are tickets that psychlab issued.
    uses_tickets: bool = False
    uses_shared_codes: bool = False
    hand_back: Callable[[Any, Departure], HandBack | None] = lambda settings, departure: None
    # A recruiter has a `client` if psychlab can publish and pay through it.
    client: Callable[[Any], RecruiterClient] | None = None
    # It has a `credit_client` if it grants course credit instead of money.
    credit_client: Callable[[Any], PaymentClient] | None = None
    # The recruiter's own categories, if a rejection needs one, and the least it must say.
    rejection_categories: tuple[str, ...] = ()
    min_rejection_length: int = 1
    can_ask_for_return: bool = False
    # A draft is a listing that the researcher can still edit on the recruiter's site.
    has_drafts: bool = False
    # Where listings expire, opening one again extends it, even after it has ended.
    expires: bool = False
    # A submission with one of these statuses leaves its place on the listing to someone else.
    freeing_statuses: tuple[SubmissionStatus, ...] = ()
    # A listing that begins with fewer places than this can never reach this many.
    large_listing_places: int = 0
    # The keys are currency codes.
    min_hourly_cents: Mapping[str, int] = field(default_factory=dict)

    @property
    def can_publish(self) -> bool:
        return self.client is not None

    def normalise_id(self, person_id: str) -> str:
        return person_id.upper() if self.ignores_case else person_id


def load(name: str) -> Recruiter:
    recruiter: Recruiter = pkgutil.resolve_name(RECRUITERS[name])
    return recruiter


def read_id(parameters: Parameters, name: str, pattern: str) -> str:
    value = parameters.get(name, "").strip()
    # A page that failed to fill in an id often writes one of these words.
    if not re.fullmatch(pattern, value) or value.lower() in ("undefined", "null", "none"):
        raise MissingIdentityError(f"The link has no valid {name}.")
    return value
