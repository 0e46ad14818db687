from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

# The largest form takes a zip of images, one of explanations and two tables.
MAX_UPLOAD_BYTES = 10 * 1024**3

GetResponse = Callable[[HttpRequest], HttpResponse]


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
