"""Recruits and pays through Mechanical Turk's API, as AWS last documented it."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any
from xml.sax.saxutils import escape

import boto3
from botocore import exceptions
from botocore.config import Config
from pydantic import Field

from . import (
    Departure,
    Ending,
    HandBack,
    Identity,
    NotAcceptedYetError,
    Parameters,
    Recruiter,
    RecruiterSettings,
    read_id,
    web,
)
from .pay import cents_to_decimal
from .services import (
    Action,
    Availability,
    NewListing,
    PaymentOrder,
    PreparedCall,
    Quote,
    RecruiterBusyError,
    RecruiterRefusedError,
    RemoteListing,
    Submission,
    SubmissionStatus,
    UnknownOutcomeError,
)

LIVE_SITE = "https://www.mturk.com"
SANDBOX_SITE = "https://workersandbox.mturk.com"
LIVE_API = "https://mturk-requester.us-east-1.amazonaws.com"
SANDBOX_API = "https://mturk-requester-sandbox.us-east-1.amazonaws.com"
CREDENTIALS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
PREVIEW_ASSIGNMENT = "ASSIGNMENT_ID_NOT_AVAILABLE"
NAMESPACE = (
    "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/"
    "ExternalQuestion.xsd"
)
FEE_RATE, LARGE_HIT_FEE_RATE, LARGE_HIT_PLACES = 0.2, 0.4, 10
AUTO_APPROVAL_DELAY = timedelta(days=21)
APPROVAL_RATE = "000000000000000000L0"


class Settings(RecruiterSettings):
    is_sandbox: bool = Field(
        default=False, title="Use the sandbox", description="Its money is not real."
    )
    lifetime_hours: int = Field(default=72, ge=1, le=24 * 365, title="HIT lifetime (hours)")
    min_approval_percent: int = Field(default=95, ge=0, le=100, title="Lowest approval rate (%)")


def identify(settings: Settings, parameters: Parameters) -> Identity:
    if parameters.get("assignmentId") == PREVIEW_ASSIGNMENT:
        raise NotAcceptedYetError
    worker = read_id(parameters, "workerId", r"A[A-Z0-9]{1,63}")
    assignment = read_id(parameters, "assignmentId", r"[A-Z0-9]{1,64}")
    # Anyone can edit turkSubmitTo, so it only ever picks between MTurk's own two sites.
    is_sandbox = parameters.get("turkSubmitTo", "").rstrip("/") == SANDBOX_SITE
    return Identity(worker, assignment, settings.is_sandbox or is_sandbox)


def hand_back(settings: Settings, departure: Departure) -> HandBack | None:
    if departure.ending not in (Ending.FINISHED, Ending.UNFINISHED):
        return None
    return HandBack(
        url=f"{SANDBOX_SITE if departure.identity.is_sandbox else LIVE_SITE}/mturk/externalSubmit",
        method="post",
        fields={"assignmentId": departure.identity.submission_id, "code": departure.own_code},
    )


class MTurk:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def quote(self, reward_cents: int, places: int) -> Quote:
        funds_cents = _cents(self._call("get_account_balance")["AvailableBalance"])
        rate = LARGE_HIT_FEE_RATE if places >= LARGE_HIT_PLACES else FEE_RATE
        return Quote("USD", rate, FEE_RATE, funds_cents, self._settings.is_sandbox)

    def create(self, listing: NewListing) -> str:
        # UniqueRequestToken prevents a second HIT for only a day, and makes a repeat an error.
        for hit in self._paginate("list_hits", "HITs"):
            if hit.get("RequesterAnnotation") == listing.key:
                return str(hit["HITId"])
        question = (
            f'<ExternalQuestion xmlns="{NAMESPACE}"><ExternalURL>{escape(listing.url)}'
            "</ExternalURL><FrameHeight>0</FrameHeight></ExternalQuestion>"
        )
        reply = self._call(
            "create_hit",
            Title=listing.title,
            Description=listing.description,
            Reward=_dollars(listing.reward_cents),
            MaxAssignments=listing.places,
            LifetimeInSeconds=self._settings.lifetime_hours * 3600,
            AssignmentDurationInSeconds=math.ceil(3 * listing.minutes + 15) * 60,
            AutoApprovalDelayInSeconds=int(AUTO_APPROVAL_DELAY.total_seconds()),
            Question=question,
            QualificationRequirements=self._requirements(listing),
            RequesterAnnotation=listing.key,
            UniqueRequestToken=listing.key,
        )
        return str(reply["HIT"]["HITId"])

    def adjust(
        self, listing_id: str, places: int, availability: Availability | None
    ) -> RemoteListing:
        hit, now = self._call("get_hit", HITId=listing_id)["HIT"], datetime.now(UTC)
        if places > hit["MaxAssignments"]:
            self._call(
                "create_additional_assignments_for_hit",
                HITId=listing_id,
                NumberOfAdditionalAssignments=places - hit["MaxAssignments"],
                # With this token, MTurk refuses to add places twice from the same total.
                UniqueRequestToken=f"{listing_id[-48:]}-{hit['MaxAssignments']}",
            )
        expiry = hit["Expiration"]
        if availability:
            hours = self._settings.lifetime_hours if availability == Availability.OPEN else -24
            expiry = now + timedelta(hours=hours)
            self._call("update_expiration_for_hit", HITId=listing_id, ExpireAt=expiry)
        found = Availability.OPEN if expiry > now else Availability.PAUSED
        working = hit.get("NumberOfAssignmentsPending", 0)
        return RemoteListing(found, max(places, hit["MaxAssignments"]), working)

    def submissions(self, listing_id: str) -> Iterator[Submission]:
        found = self._paginate("list_assignments_for_hit", "Assignments", HITId=listing_id)
        return map(_submission, found)

    def look_up(self, submission_id: str) -> Submission:
        assignment = self._call("get_assignment", AssignmentId=submission_id)["Assignment"]
        bonuses = self._paginate("list_bonus_payments", "BonusPayments", AssignmentId=submission_id)
        return _submission(assignment, sum(_cents(each["BonusAmount"]) for each in bonuses))

    def prepare(self, order: PaymentOrder) -> PreparedCall:
        bonus = {
            "WorkerId": order.submission.person_id,
            "BonusAmount": _dollars(order.cents),
            "Reason": order.message,
            "UniqueRequestToken": order.key,
        }
        calls: dict[Action, tuple[str, dict[str, str]]] = {
            Action.APPROVE: ("approve_assignment", {}),
            Action.REJECT: ("reject_assignment", {"RequesterFeedback": order.message}),
            Action.BONUS: ("send_bonus", bonus),
        }
        operation, details = calls[order.action]
        return PreparedCall(
            lambda: self._call(operation, AssignmentId=order.submission.id, **details)
        )

    def _requirements(self, listing: NewListing) -> list[dict[str, Any]]:
        requirements = [
            {
                "QualificationTypeId": APPROVAL_RATE,
                "Comparator": "GreaterThanOrEqualTo",
                "IntegerValues": [self._settings.min_approval_percent],
            }
        ]
        for comparator, name, workers in (
            ("DoesNotExist", listing.key, listing.earlier_people),
            ("Exists", f"{listing.key}-invited", listing.invited_people),
        ):
            if workers:
                rule = {
                    "QualificationTypeId": self._grant_qualification(name, workers),
                    "Comparator": comparator,
                }
                requirements.append({**rule, "ActionsGuarded": "DiscoverPreviewAndAccept"})
        return requirements

    def _grant_qualification(self, name: str, workers: Sequence[str]) -> str:
        """Give these workers a qualification, and return its id. A retry skips those done."""
        mine = {"Query": name, "MustBeRequestable": False, "MustBeOwnedByCaller": True}
        made = self._paginate("list_qualification_types", "QualificationTypes", **mine)
        kind = next((each for each in made if each["Name"] == name), None)
        if kind is None:
            kind = self._call(
                "create_qualification_type",
                Name=name,
                Description="Has taken part in a related study.",
                QualificationTypeStatus="Active",
            )["QualificationType"]
        named = {"QualificationTypeId": kind["QualificationTypeId"]}
        marked = self._paginate("list_workers_with_qualification_type", "Qualifications", **named)
        for worker in sorted(set(workers) - {each["WorkerId"] for each in marked}):
            # MTurk refuses made-up ids. A real worker who is missed is refused on arrival.
            with contextlib.suppress(RecruiterRefusedError):
                self._call(
                    "associate_qualification_with_worker",
                    WorkerId=worker,
                    IntegerValue=1,
                    SendNotification=False,
                    **named,
                )
        return str(kind["QualificationTypeId"])

    def _call(self, operation: str, **arguments: Any) -> Any:
        with _translate_errors():
            return getattr(self._client, operation)(**arguments)

    def _paginate(self, operation: str, key: str, **arguments: Any) -> Iterator[Any]:
        with _translate_errors():
            paginator = self._client.get_paginator(operation)
            for page in paginator.paginate(PaginationConfig={"PageSize": 100}, **arguments):
                yield from page[key]

    @property
    def _client(self) -> Any:
        # Without explicit credentials, botocore would spend from any account that it found.
        key_id, secret, token = (os.environ.get(name, "").strip() for name in CREDENTIALS)
        if not (key_id and secret):
            raise RecruiterRefusedError(
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are not both set."
            )
        default_url = SANDBOX_API if self._settings.is_sandbox else LIVE_API
        return _connect(os.environ.get("MTURK_API_URL") or default_url, key_id, secret, token)


@functools.cache
def _connect(endpoint: str, key_id: str, secret: str, token: str) -> Any:
    # A silent retry of a call that pays would hide its first outcome.
    config = Config(
        retries={"total_max_attempts": 1}, connect_timeout=web.TIMEOUT_S, read_timeout=web.TIMEOUT_S
    )
    session = boto3.Session(key_id, secret, token or None, "us-east-1")
    return session.client("mturk", endpoint_url=endpoint, config=config)


@contextlib.contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        problem = error.response["Error"]
        code, message = problem.get("Code", ""), problem.get("Message", "")
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if "Throttling" in code or status == 429:
            raise RecruiterBusyError("MTurk asked us to slow down.") from None
        if status >= 500 or code == "ServiceFault" or "HitAlreadyExists" in str(error.response):
            raise UnknownOutcomeError(f"MTurk answered with status {status} ({code}).") from None
        # Messages about a signature quote the request, credentials and all.
        raise RecruiterRefusedError(
            f"MTurk refused: {message if code == 'RequestError' else code}"
        ) from None
    except (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError):
        raise RecruiterBusyError("MTurk could not be reached.") from None
    except exceptions.BotoCoreError as error:
        raise UnknownOutcomeError(f"MTurk did not answer ({type(error).__name__}).") from None


def _submission(assignment: Any, bonus_cents: int = 0) -> Submission:
    status = SubmissionStatus(assignment["AssignmentStatus"].lower())
    return Submission(
        assignment["AssignmentId"], assignment["WorkerId"], status, bonus_cents=bonus_cents
    )


def _cents(dollars: str) -> int:
    return round(Decimal(dollars) * 100)


def _dollars(cents: int) -> str:
    return str(cents_to_decimal(cents))


recruiter = Recruiter(
    title="MTurk (AWS announced its closure for 2026-09-30)",
    help_text="Publishing makes one HIT, and pausing expires it. A HIT begun with fewer than 10 "
    "places cannot reach 10: add another recruitment instead.",
    Settings=Settings,
    identify=identify,
    hand_back=hand_back,
    client=MTurk,
    expires=True,
    large_listing_places=LARGE_HIT_PLACES,
)
