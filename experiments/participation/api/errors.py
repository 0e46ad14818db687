"""Every failure leaves the API as a `Problem`: a code for programs and a sentence for people."""

import logging
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import DatabaseError
from rest_framework.exceptions import APIException, Throttled
from rest_framework.response import Response

from core.outages import is_outage
from experiments.errors import ApiError

logger = logging.getLogger(__name__)


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case ApiError():
            refused = error
        case RequestDataTooBig():
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            refused = ApiError("too_large", f"A request may hold at most {limit} bytes.", 413)
        case APIException():
            refused = ApiError(error.default_code, str(error.detail), error.status_code)
        case _ if isinstance(error, DatabaseError) or is_outage(error):
            logger.error("Storage failed during a participant's request", exc_info=error)
            refused = ApiError("unavailable", "Nothing was saved. Please try again.", 503)
        case _:
            return None
    headers = {"WWW-Authenticate": "Bearer"} if refused.status == 401 else {}
    if isinstance(error, Throttled):
        headers["Retry-After"] = str(getattr(error, "wait", None) or 1)
    body = {"code": refused.code, "detail": refused.detail}
    if refused.opens_at:
        body["opens_at"] = refused.opens_at.isoformat()
    return Response(body, refused.status, headers=headers)
