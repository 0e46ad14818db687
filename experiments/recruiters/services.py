"""What psychlab asks of a recruiter's service. Money is whole cents."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol


class RecruiterError(Exception):
    """Its message is for the researcher, and holds no credential."""


class RecruiterRefusedError(RecruiterError):
    """Nothing was done, and asking again would not help."""


class NotFoundError(RecruiterRefusedError):
    """The recruiter knows no such thing."""


class RecruiterBusyError(RecruiterError):
    """Nothing was done. Ask again later."""


class UnknownOutcomeError(RecruiterError):
    """It may or may not have been done."""


class SubmissionStatus(StrEnum):
    """A submission's, at the recruiter."""

    WORKING = "working"
    SUBMITTED = "submitted"
    APPROVED = "approved"
    REJECTED = "rejected"
    RETURNED = "returned"
    TIMED_OUT = "timed_out"
    OTHER = "other"


class Availability(StrEnum):
    DRAFT = "draft"
    OPEN = "open"
    PAUSED = "paused"
    # No place is free just now. A return or a rejection can free one.
    FULL = "full"
    ENDED = "ended"
    # The recruiter has named a state that we do not know, so it may be taking people.
    UNKNOWN = "unknown"


class Action(StrEnum):
    APPROVE = "approve"
    BONUS = "bonus"
    REJECT = "reject"
    ASK_RETURN = "ask_return"
    CREDIT = "credit"


@dataclass(frozen=True)
class Submission:
    id: str
    person_id: str
    status: SubmissionStatus
    is_return_requested: bool = False
    duration_s: float | None = None
    # Everything that it has been paid as a bonus. Only `look_up` fills this in.
    bonus_cents: int = 0


@dataclass(frozen=True)
class Order:
    action: Action
    listing_id: str
    submission: Submission
    # The same on every try.
    key: str
    cents: int = 0
    # For the participant.
    message: str = ""
    category: str = ""


@dataclass(frozen=True)
class Call:
    """The one step of an order that has an effect. It is never retried silently."""

    send: Callable[[], object]
    # If the recruiter has named it.
    fee_cents: int | None = None


@dataclass(frozen=True)
class Quote:
    currency: str
    # As shares of the amount.
    base_fee_rate: float
    bonus_fee_rate: float
    funds_cents: int
    is_sandbox: bool = False


@dataclass(frozen=True)
class Offer:
    key: str
    title: str
    description: str
    url: str
    minutes: int
    reward_cents: int
    places: int
    allows_mobile: bool
    # By `Ending`.
    codes: Mapping[str, str]
    # Who has taken part before: the recruiter's ids for other listings, and for people.
    earlier_listings: Sequence[str] = ()
    earlier_people: Sequence[str] = ()
    # If there are any, nobody else is offered it.
    invited_people: Sequence[str] = ()
    # As well as tablets, where mobile devices are allowed.
    allows_phones: bool = True


@dataclass(frozen=True)
class Posting:
    availability: Availability
    places: int
    # These are set by a recruiter on whose site a draft can be edited.
    title: str = ""
    minutes: int = 0
    reward_cents: int = 0
    # For all its places, with fees and tax.
    cost_cents: float = 0
    url: str = ""
    codes: Sequence[str] = ()


class PaymentClient(Protocol):
    def look_up(self, submission_id: str) -> Submission | None:
        """None if its records cannot be read, so that only a call's own reply can confirm it."""

    def prepare(self, order: Order) -> Call:
        """Pays nothing, however often it is called."""


class RecruiterClient(PaymentClient, Protocol):
    def quote(self, reward_cents: int, places: int) -> Quote: ...

    def create(self, offer: Offer) -> str:
        """The listing's id. A repeat never leaves two listings open."""

    def adjust(self, listing_id: str, places: int, availability: Availability | None) -> Posting:
        """Bring it up to so many places, and to this availability, and say how it stands."""

    def submissions(self, listing_id: str) -> Iterator[Submission]: ...
