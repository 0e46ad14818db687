"""Every failure leaves the API as a `Problem`: a code for programs and a sentence for people."""

import logging
from typing import Any

import pydantic
from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import DatabaseError
from rest_framework.exceptions import APIException, Throttled
from rest_framework.response import Response

from experiments.refusals import Refusal
from jobs.outages import is_outage
from stimuli.model_forms import describe_errors

logger = logging.getLogger(__name__)


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case Refusal():
            refusal = error
        case RequestDataTooBig():
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            refusal = Refusal("too_large", f"A request may hold at most {limit} bytes.", 413)
        case APIException():
            refusal = Refusal(error.default_code, str(error.detail), error.status_code)
        case _ if isinstance(error, DatabaseError) or is_outage(error):
            logger.error("Storage failed during a participant's request", exc_info=error)
            refusal = Refusal("unavailable", "Nothing was saved. Please try again.", 503)
        case _:
            return None
    headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
    if isinstance(error, Throttled):
        headers["Retry-After"] = str(getattr(error, "wait", None) or 1)
    body = {"code": refusal.code, "detail": refusal.detail}
    if refusal.opens_at:
        body["opens_at"] = refusal.opens_at.isoformat()
    return Response(body, refusal.status, headers=headers)


def malformed(error: pydantic.ValidationError) -> Refusal:
    return Refusal("malformed", describe_errors(error), 400)
