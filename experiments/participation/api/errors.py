"""Every failure leaves the API as a `Problem`: a code for programs and a sentence for people."""

import logging
from typing import Any

import pydantic
from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import DatabaseError
from rest_framework.exceptions import APIException, Throttled
from rest_framework.response import Response

from core.outages import is_outage
from core.settings_forms import describe_errors
from experiments.errors import RequestRefusedError

logger = logging.getLogger(__name__)


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case RequestRefusedError():
            refusal = error
        case RequestDataTooBig():
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            refusal = RequestRefusedError(
                "too_large", f"A request may hold at most {limit} bytes.", 413
            )
        case APIException():
            refusal = RequestRefusedError(error.default_code, str(error.detail), error.status_code)
        case _ if isinstance(error, DatabaseError) or is_outage(error):
            logger.error("Storage failed during a participant's request", exc_info=error)
            refusal = RequestRefusedError(
                "unavailable", "Nothing was saved. Please try again.", 503
            )
        case _:
            return None
    headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
    if isinstance(error, Throttled):
        headers["Retry-After"] = str(getattr(error, "wait", None) or 1)
    body = {"code": refusal.code, "detail": refusal.detail}
    if refusal.opens_at:
        body["opens_at"] = refusal.opens_at.isoformat()
    return Response(body, refusal.status, headers=headers)


def malformed(error: pydantic.ValidationError) -> RequestRefusedError:
    return RequestRefusedError("malformed", describe_errors(error), 400)
