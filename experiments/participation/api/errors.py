"""Every failure leaves the API as a `Problem`: a code for programs and a sentence for people."""

import logging

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import DatabaseError
from django.http import JsonResponse
from rest_framework.exceptions import APIException, Throttled

from core.outages import is_outage
from experiments.errors import ApiError

logger = logging.getLogger(__name__)


def handle(error: Exception) -> JsonResponse | None:
    match error:
        case ApiError():
            refused = error
        case RequestDataTooBig():
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            refused = ApiError("too_large", f"A request may hold at most {limit} bytes.", 413)
        case Throttled():
            wait_s = getattr(error, "wait", None) or 1
            refused = ApiError("throttled", str(error.detail), 429, retry_after_s=wait_s)
        case APIException():
            refused = ApiError(error.default_code, str(error.detail), error.status_code)
        case _ if isinstance(error, DatabaseError) or is_outage(error):
            logger.error("Storage failed during a participant's request", exc_info=error)
            refused = ApiError("unavailable", "Nothing was saved. Please try again.", 503)
        case _:
            return None
    headers = {"WWW-Authenticate": "Bearer"} if refused.status == 401 else {}
    if refused.retry_after_s:
        headers["Retry-After"] = str(refused.retry_after_s)
    body = {"code": refused.code, "detail": refused.detail}
    if refused.opens_at:
        body["opens_at"] = refused.opens_at.isoformat()
    return JsonResponse(body, status=refused.status, headers=headers)
