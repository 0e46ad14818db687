from collections.abc import Callable
from functools import lru_cache

from csp.utils import build_policy
from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.urls import is_valid_path

# The largest form takes a zip of images, one of explanations and two tables.
MAX_UPLOAD_BYTES = 10 * 1024**3

GetResponse = Callable[[HttpRequest], HttpResponse]


def skip_to_api(get_response: GetResponse) -> GetResponse:
    """Take the participant API past the later middleware, and add the headers that it would."""
    headers = {"Content-Security-Policy": build_policy(), "X-Frame-Options": "DENY"}

    def middleware(request: HttpRequest) -> HttpResponse:
        is_api = request.path_info.startswith(("/api/participation/", "/api/studies/"))
        if not (is_api and (route := _find_route(request.path_info))):
            return get_response(request)
        # This refuses a host that is not ours.
        request.get_host()
        # Testing the connection costs a round trip. A dead one gives a 503, and the page retries.
        connection.health_check_done = True
        response: HttpResponse = route.func(request, **route.kwargs)
        for name, value in (headers | {"Content-Length": len(response.content)}).items():
            response[name] = value
        return response

    return middleware


_find_route = lru_cache(maxsize=256)(is_valid_path)


def limit_size(get_response: GetResponse) -> GetResponse:
    """Refuse oversized uploads, which Django would write to disk before any view saw them."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.content_type == "multipart/form-data":
            is_staff = request.user.is_staff
            limit = MAX_UPLOAD_BYTES if is_staff else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            if int(request.headers.get("Content-Length") or 0) > limit:
                advice = "Import larger sets by command." if is_staff else "Log in to upload."
                refusal = f"This request may hold at most {limit >> 20:,} MiB. {advice}"
                return HttpResponse(refusal, "text/plain", status=413)
        return get_response(request)

    return middleware
