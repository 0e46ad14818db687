"""Where participants come from. Each recruiter is a module with a `Recruiter`."""

import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from .services import PaymentClient, RecruiterClient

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
    """The link should say who has arrived, and does not, or is not to be believed."""


class SetupError(MissingIdentityError):
    """Nobody can be let in until the researcher corrects the recruitment's settings."""


class NotAcceptedYetError(Exception):
    """The visitor is browsing the recruiter's list, and has not taken the study on."""


class Ending(StrEnum):
    FINISHED = "finished"
    NO_CONSENT = "no_consent"
    WRONG_DEVICE = "wrong_device"
    FAILED_CHECKS = "failed_checks"
    UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Identity:
    person_id: str
    # The recruiter's name for this person's attempt at this study.
    submission_id: str
    is_sandbox: bool = False


@dataclass(frozen=True)
class Visit:
    """An arrival, for the recruiter to vouch for."""

    identity: Identity
    parameters: Parameters
    # This site's own name.
    host: str
    # The recruiter's id for the listing, where psychlab knows it.
    listing_id: str


@dataclass(frozen=True)
class Departure:
    identity: Identity
    ending: Ending
    # The participant's own, if they enrolled.
    own_code: str
    # The same for everyone in the recruitment who ends in this way.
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
    """Every function's first argument is a recruitment's `Settings`."""

    title: str
    # For the researcher: how to set it up.
    advice: str
    Settings: type[RecruiterSettings] = RecruiterSettings
    # What the researcher must add to the link, for the recruiter to fill in.
    query: str = ""
    # From the link's query. None where people are anonymous.
    identify: Callable[[Any, Parameters], Identity | None] = lambda settings, parameters: None
    # A parameter that someone whose link lacks it may type.
    typed_parameter: str = ""
    # Asks the recruiter, and returns the listing's id if it learns it. It raises MissingIdentity
    # for a false arrival, and Trouble if it cannot tell.
    verify: Callable[[Any, Visit], str] | None = None
    # Whether the id alone carries on a run under way in another browser.
    resumes_by_id: bool = True
    # Whether an id in another letter case is the same person.
    ignores_case: bool = False
    # The ids are tickets that psychlab issued.
    uses_tickets: bool = False
    uses_shared_codes: bool = False
    hand_back: Callable[[Any, Departure], HandBack | None] = lambda settings, departure: None
    client: Callable[[Any], RecruiterClient] | None = None
    # Grants course credit, instead of money.
    credit_client: Callable[[Any], PaymentClient] | None = None
    # The recruiter's own categories, if a rejection needs one, and the least it must say.
    rejection_categories: tuple[str, ...] = ()
    min_rejection_length: int = 1
    can_ask_for_return: bool = False
    # A listing can be left as a draft, to be edited on the recruiter's site.
    has_drafts: bool = False
    # A listing lasts only so long, and opening it again extends it, even after it has ended.
    expires: bool = False
    # By currency.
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
