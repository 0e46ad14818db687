import contextlib
import itertools
import math
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from experiments.recruiters.services import (
    Action,
    Availability,
    NewListing,
    NotFoundError,
    PaymentOrder,
    PreparedCall,
    Quote,
    RecruiterRefusedError,
    RemoteListing,
    Submission,
    SubmissionStatus,
    UnknownOutcomeError,
)

from .. import Ending, web
from ..pay import cents_to_decimal
from . import prescreeners
from .settings import Settings, api_token, api_url

SUBMISSION_STATUSES = {
    "RESERVED": SubmissionStatus.WORKING,
    "ACTIVE": SubmissionStatus.WORKING,
    "AWAITING REVIEW": SubmissionStatus.SUBMITTED,
    "APPROVED": SubmissionStatus.APPROVED,
    "REJECTED": SubmissionStatus.REJECTED,
    "RETURNED": SubmissionStatus.RETURNED,
    "TIMED-OUT": SubmissionStatus.TIMED_OUT,
}
AVAILABILITIES = {
    "UNPUBLISHED": Availability.DRAFT,
    "SCHEDULED": Availability.OPEN,
    "PUBLISHING": Availability.OPEN,
    "ACTIVE": Availability.OPEN,
    "PAUSED": Availability.PAUSED,
    # Prolific says this both of a study with no place free and of one that has been stopped.
    "AWAITING REVIEW": Availability.FULL,
    "COMPLETED": Availability.ENDED,
}
TRANSITIONS = {
    (Availability.DRAFT, Availability.OPEN): "PUBLISH",
    (Availability.PAUSED, Availability.OPEN): "START",
    (Availability.FULL, Availability.OPEN): "START",
    (Availability.OPEN, Availability.PAUSED): "PAUSE",
    (Availability.OPEN, Availability.ENDED): "STOP",
    (Availability.PAUSED, Availability.ENDED): "STOP",
}
# Each ending has a code type, and a reason if it asks for a return. No code approves or rejects.
CODES = {
    Ending.FINISHED: ("COMPLETED", ""),
    Ending.NO_CONSENT: ("NO_CONSENT", "You did not consent to take part."),
    Ending.WRONG_DEVICE: ("INCOMPATIBLE_DEVICE", "The study does not run on your device."),
    Ending.FAILED_CHECKS: ("FAILED_ATTENTION_CHECK", "You did not pass the comprehension check."),
    Ending.UNFINISHED: ("OTHER", ""),
}
STUDY_NOT_VISIBLE = (
    "PROLIFIC_API_TOKEN cannot see the study on Prolific. Use the token of an account in the "
    "study's workspace, and check that the study has not been deleted there."
)


class Prolific:
    def __init__(self, settings: Settings, timeout_s: float = web.TIMEOUT_S) -> None:
        self._settings, self._timeout_s = settings, timeout_s

    def quote(self, reward_cents: int, places: int) -> Quote:
        if not (self._settings.workspace_id and self._settings.project_id):
            raise RecruiterRefusedError(
                "Give this recruitment Prolific's workspace id and project id first."
            )
        balance = self._call("GET", f"workspaces/{self._settings.workspace_id}/balance")
        sizes = {"reward": reward_cents, "total_available_places": places}
        total_cents = self._call("POST", "study-cost-calculator", json=sizes)["total_cost"]
        rate = total_cents / (reward_cents * places) - 1
        return Quote(balance["currency_code"], rate, rate, int(balance["available_balance"]))

    def create(self, listing: NewListing) -> str:
        """Create a draft. If the reply is lost, the draft stays unpublished and costs nothing."""
        mobile = ["tablet", *["mobile"] * listing.allows_phones]
        study = {
            "name": listing.title,
            "description": listing.description,
            "external_study_url": listing.url,
            "prolific_id_option": "url_parameters",
            "total_available_places": listing.places,
            "estimated_completion_time": listing.minutes,
            "reward": listing.reward_cents,
            "completion_codes": [_code(listing.codes[each], *CODES[each]) for each in Ending],
            "project": self._settings.project_id,
            "device_compatibility": ["desktop", *mobile * listing.allows_mobile],
            **self._filters(listing),
        }
        if self._settings.uses_signed_url:
            study["is_external_study_url_secure"] = True
        return str(self._call("POST", "studies", json=study)["id"])

    def adjust(
        self, listing_id: str, places: int, availability: Availability | None
    ) -> RemoteListing:
        path = f"studies/{listing_id}"
        found = _remote_listing(self.read_study(listing_id))
        if places > found.places:
            found = _remote_listing(
                self._call("PATCH", path, json={"total_available_places": places})
            )
        if (found.availability, availability) == (Availability.FULL, Availability.ENDED):
            # Prolific may refuse to stop a study that is already taking nobody.
            with contextlib.suppress(RecruiterRefusedError):
                found = _remote_listing(
                    self._call("POST", f"{path}/transition", json={"action": "STOP"})
                )
        elif availability and (action := TRANSITIONS.get((found.availability, availability))):
            found = _remote_listing(
                self._call("POST", f"{path}/transition", json={"action": action})
            )
        return found

    def submissions(self, listing_id: str) -> Iterator[Submission]:
        query = {"study": listing_id, "page_size": 100, "ordering": "started_at"}
        for page in itertools.count(1):
            reply = self._call("GET", "submissions", params={**query, "page": page})
            yield from (_submission(each, each["participant_id"]) for each in reply["results"])
            # A page past the end would be a 404.
            if not reply["_links"]["next"]["href"]:
                return

    def look_up(self, submission_id: str) -> Submission:
        found = self._call("GET", f"submissions/{submission_id}")
        return _submission(found, found["participant"])

    def find_submission(self, submission_id: str) -> tuple[str, str]:
        """Return the ids of a submission's participant and study."""
        found = self._call("GET", f"submissions/{submission_id}")
        return found["participant"], found.get("parent_study_id") or found.get("study_id") or ""

    def read_study(self, listing_id: str) -> Any:
        try:
            return self._call("GET", f"studies/{listing_id}")
        except NotFoundError:
            raise RecruiterRefusedError(STUDY_NOT_VISIBLE) from None

    def prepare(self, order: PaymentOrder) -> PreparedCall:
        if order.action == Action.BONUS:
            return self._prepare_bonus(order)
        rejection = {"message": order.message, "rejection_category": order.category}
        calls: dict[Action, tuple[str, dict[str, Any]]] = {
            Action.APPROVE: ("transition", {"action": "APPROVE"}),
            Action.REJECT: ("transition", {"action": "REJECT", **rejection}),
            Action.ASK_RETURN: ("request-return", {"request_return_reasons": [order.message]}),
        }
        step, body = calls[order.action]
        path = f"submissions/{order.submission.id}/{step}"
        return PreparedCall(lambda: self._request("POST", path, json=body))

    def _filters(self, listing: NewListing) -> dict[str, Any]:
        """Prolific takes a filter set or filters but not both, so a set may need expanding."""
        settings, version = self._settings, self._settings.filter_set_version
        lists = {
            prescreeners.BLOCKLIST: sorted({*listing.earlier_listings, *settings.excluded_studies}),
            prescreeners.ALLOWLIST: listing.invited_people,
        }
        filters = prescreeners.parse(settings.filters)
        filters += [{"filter_id": k, "selected_values": ids} for k, ids in lists.items() if ids]
        if set_id := settings.filter_set_id:
            if not filters:
                pinned = {"filter_set_version": version} if version else {}
                return {"filter_set_id": set_id, **pinned}
            query = {"version_number": version} if version else {}
            try:
                saved = self._call("GET", f"filter-sets/{set_id}", params=query)["filters"]
            except NotFoundError:
                raise RecruiterRefusedError(
                    f"Prolific has no filter set {set_id}, or no such version."
                ) from None
            filters = [*(saved or ()), *filters]
        return {"filters": prescreeners.combine(filters)}

    def _prepare_bonus(self, order: PaymentOrder) -> PreparedCall:
        # This endpoint takes pounds or dollars. Its reply is in cents, so the unit is checked.
        line = f"{order.submission.id},{cents_to_decimal(order.cents)}"
        body = {"study_id": order.listing_id, "csv_bonuses": line}
        batch = self._call("POST", "submissions/bonus-payments", json=body)
        if round(batch["amount"]) != order.cents:
            raise RecruiterRefusedError(f"Prolific read {order.cents} cents as {batch['amount']}.")
        return PreparedCall(
            lambda: self._request("POST", f"bulk-bonus-payments/{batch['id']}/pay"),
            fee_cents=round(batch["total_amount"]) - order.cents,
        )

    def _call(self, method: str, path: str, **options: Any) -> Any:
        response = self._request(method, path, **options)
        try:
            return response.json()
        except ValueError:
            raise UnknownOutcomeError("Prolific's reply could not be read.") from None

    def _request(self, method: str, path: str, **options: Any) -> Any:
        if not (token := api_token()):
            raise RecruiterRefusedError("PROLIFIC_API_TOKEN is not set.")
        options |= {"headers": {"Authorization": f"Token {token}"}, "timeout": self._timeout_s}
        response = web.request("Prolific", method, f"{api_url()}/api/v1/{path}/", **options)
        if response.is_success:
            return response
        try:
            problem = response.json()
            problem = problem.get("error", problem)
            reason = _format_error(problem.get("detail") or problem.get("title") or problem)
        except (ValueError, AttributeError):
            reason = f"status {response.status_code}"
        kind = NotFoundError if response.status_code == 404 else RecruiterRefusedError
        raise kind(f"Prolific refused: {reason.replace(token, '…')}")


def _code(code: str, kind: str, return_reason: str) -> dict[str, Any]:
    asking = {"action": "REQUEST_RETURN", "return_reason": return_reason}
    action = asking if return_reason else {"action": "MANUALLY_REVIEW"}
    return {"code": code, "code_type": kind, "actions": [action]}


def _remote_listing(study: Any) -> RemoteListing:
    return RemoteListing(
        AVAILABILITIES.get(study["status"], Availability.UNKNOWN),
        int(study["total_available_places"]),
        title=study.get("name") or "",
        minutes=math.ceil(study.get("estimated_completion_time") or 0),
        reward_cents=round(study.get("reward") or 0),
        cost_cents=study.get("total_cost") or 0,
        url=study.get("external_study_url") or "",
        codes=[each["code"] for each in study.get("completion_codes") or ()],
    )


def _submission(found: Any, person_id: str) -> Submission:
    start, end = (
        datetime.fromisoformat(found[name]) if found.get(name) else None
        for name in ("started_at", "completed_at")
    )
    return Submission(
        found["id"],
        person_id,
        SUBMISSION_STATUSES.get(found["status"], SubmissionStatus.OTHER),
        is_return_requested=bool(found.get("return_requested")),
        started_at=start and start.replace(tzinfo=start.tzinfo or UTC),
        duration_s=(end - start).total_seconds() if start and end else None,
        bonus_cents=round(sum(found.get("bonus_payments") or [])),
    )


def _format_error(detail: Any) -> str:
    if isinstance(detail, dict):
        return "; ".join(f"{field}: {_format_error(each)}" for field, each in detail.items())
    return " ".join(map(_format_error, detail)) if isinstance(detail, list) else str(detail)
