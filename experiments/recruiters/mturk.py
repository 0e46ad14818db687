"""Arrival and submission as Mechanical Turk's ExternalQuestion does them."""

import re
from collections.abc import Mapping

from . import HandBack, Identity, JustLooking, MissingIdentity

LIVE_SITE = "https://www.mturk.com"
SANDBOX_SITE = "https://workersandbox.mturk.com"
PREVIEW_ASSIGNMENT = "ASSIGNMENT_ID_NOT_AVAILABLE"
ID_FORMATS = {"workerId": r"A[A-Z0-9]{1,63}", "assignmentId": r"[A-Z0-9]{1,64}"}


def identify(parameters: Mapping[str, str]) -> Identity:
    if parameters.get("assignmentId") == PREVIEW_ASSIGNMENT:
        raise JustLooking
    for name, pattern in ID_FORMATS.items():
        if not re.fullmatch(pattern, parameters.get(name, "")):
            raise MissingIdentity(f"The link has no valid {name}.")
    # Anyone can edit turkSubmitTo, so it only ever picks between MTurk's own two sites.
    is_sandbox = parameters.get("turkSubmitTo", "").rstrip("/") == SANDBOX_SITE
    return Identity(parameters["workerId"], parameters["assignmentId"], is_sandbox)


def hand_back(identity: Identity, code: str) -> HandBack:
    return HandBack(
        url=f"{SANDBOX_SITE if identity.is_sandbox else LIVE_SITE}/mturk/externalSubmit",
        fields={"assignmentId": identity.submission_id, "code": code},
    )
