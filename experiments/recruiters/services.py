"""The interface that a recruiter's API client implements. Money is in whole cents."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Protocol


class RecruiterError(Exception):
    """A call to a recruiter failed. Researchers see the message, so it holds no credential."""


class RecruiterRefusedError(RecruiterError):
    """Nothing was done, and asking again would not help."""


class NotFoundError(RecruiterRefusedError):
    """The recruiter has no study, submission or other object with that id."""


class RecruiterBusyError(RecruiterError):
    """Nothing was done, and the call can be made again later."""


class UnknownOutcomeError(RecruiterError):
    """The call may or may not have taken effect."""


class SubmissionStatus(StrEnum):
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
    # A full listing has no free place, but a return or a rejection can free one.
    FULL = "full"
    ENDED = "ended"
    # A listing in a state that we do not recognise may be taking people.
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
    started_at: datetime | None = None
    duration_s: float | None = None
    # This is the sum of all bonuses paid for the submission. Only `look_up` fills it in.
    bonus_cents: int = 0


@dataclass(frozen=True)
class PaymentOrder:
    action: Action
    listing_id: str
    submission: Submission
    # The key is the same on every try, so that the recruiter can recognise a repeat.
    key: str
    cents: int = 0
    # The participant sees the message.
    message: str = ""
    category: str = ""


@dataclass(frozen=True)
class PreparedCall:
    """The one request of an order that has an effect. `send` must never retry it."""

    send: Callable[[], object]
    # The fee is None unless the recruiter has stated it.
    fee_cents: int | None = None


@dataclass(frozen=True)
class Quote:
    currency: str
    # A rate of 0.2 adds a fifth to the amount paid.
    base_fee_rate: float
    bonus_fee_rate: float
    funds_cents: int
    is_sandbox: bool = False


@dataclass(frozen=True)
class NewListing:
    key: str
    title: str
    description: str
    url: str
    minutes: int
    reward_cents: int
    places: int
    allows_mobile: bool
    # Each `Ending` has a completion code.
    codes: Mapping[str, str]
    # These people, and those who took these listings, are excluded. The ids are the recruiter's.
    earlier_listings: Sequence[str] = ()
    earlier_people: Sequence[str] = ()
    # If anyone is invited, nobody else is offered the listing.
    invited_people: Sequence[str] = ()
    # `allows_mobile` alone admits tablets. Phones need this too.
    allows_phones: bool = True


@dataclass(frozen=True)
class RemoteListing:
    availability: Availability
    places: int
    # This many places are taken by people whom `submissions` does not list until they submit.
    unlisted_count: int = 0
    # The remaining fields are set only by a recruiter whose site can edit drafts.
    title: str = ""
    minutes: int = 0
    reward_cents: int = 0
    # The cost covers all places, with fees and tax.
    cost_cents: float = 0
    url: str = ""
    codes: Sequence[str] = ()


class PaymentClient(Protocol):
    def look_up(self, submission_id: str) -> Submission | None:
        """Return None if the API has no records, so that only a reply can confirm a payment."""

    def prepare(self, order: PaymentOrder) -> PreparedCall:
        """Get a payment ready to send. This pays nothing, however often it is called."""


class RecruiterClient(PaymentClient, Protocol):
    def quote(self, reward_cents: int, places: int) -> Quote: ...

    def create(self, listing: NewListing) -> str:
        """Create a listing and return its id. A repeat must never leave two listings open."""

    def adjust(
        self, listing_id: str, places: int, availability: Availability | None
    ) -> RemoteListing:
        """Raise the listing's places to `places`, set any availability, and return its state."""

    def submissions(self, listing_id: str) -> Iterator[Submission]: ...
