"""Slows down password guessing without locking the account's owner out.

Wrong passwords are counted for each username and source. A browser that has logged in to the
account is a source of its own. Any other browser is known by its network address, of which
only a keyed hash is stored.
"""

import contextlib
import ipaddress
import math
import secrets
from datetime import timedelta
from typing import Any

from axes.handlers.database import AxesDatabaseHandler
from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.auth.forms import UsernameField
from django.db.models import Max, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.crypto import salted_hmac
from rest_framework.throttling import BaseThrottle

from .middleware import GetResponse

COOKIE, COOKIE_AGE = "known_browser", timedelta(days=365)
FIRST_WAIT_S, LONGEST_WAIT_S = 2, 900
# This many failures for one username in a day mean that many addresses are guessing.
WIDESPREAD_FAILURES = 50


def remember_browser(get_response: GetResponse) -> GetResponse:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        # The path is tested first, so that participants' pages never load a session.
        is_staff = request.path.startswith("/admin/") and request.user.is_staff
        if is_staff and not _browser_id(request, username := request.user.get_username()):
            response.set_signed_cookie(
                _cookie_name(username),
                secrets.token_hex(16),
                max_age=COOKIE_AGE,
                path="/admin/",
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
        return response

    return middleware


def source(request: HttpRequest) -> str:
    """Hash the request's source, and format it as the IP address that django-axes expects."""
    name = _browser_id(request, _typed_username(request)) or _network(request)
    digest = salted_hmac("psychlab.logins.source", name, algorithm="sha256").digest()
    return str(ipaddress.IPv6Address(digest[:16]))


class Handler(AxesDatabaseHandler):
    def is_locked(self, request: HttpRequest, credentials: Any = None) -> bool:
        return wait_s(request) > 0


def wait_s(request: HttpRequest) -> int:
    """Return how long the request's source must wait before trying its username again."""
    username = _typed_username(request)
    since = timezone.now() - settings.AXES_COOLOFF_TIME
    attempts = AccessAttempt.objects.filter(username=username, attempt_time__gt=since)
    failures = Sum("failures_since_start", default=0)
    own = attempts.filter(ip_address=source(request)).aggregate(
        count=failures, latest=Max("attempt_time")
    )
    if not own["count"]:
        return 0
    is_widespread = attempts.aggregate(count=failures)["count"] >= WIDESPREAD_FAILURES
    if is_widespread and not _browser_id(request, username):
        pause_s = LONGEST_WAIT_S
    elif (excess := own["count"] - settings.AXES_FAILURE_LIMIT) >= 0:
        pause_s = min(FIRST_WAIT_S * 2**excess, LONGEST_WAIT_S)
    else:
        return 0
    return max(math.ceil(pause_s - (timezone.now() - own["latest"]).total_seconds()), 0)


def lockout_response(request: HttpRequest, response: Any, credentials: Any) -> HttpResponse:
    seconds = max(wait_s(request), 1)
    context = {"seconds": seconds, "minutes": math.ceil(seconds / 60)}
    page = render(request, "admin/locked_out.html", context, status=429)
    page["Retry-After"] = seconds
    return page


def _typed_username(request: HttpRequest) -> str:
    """Normalise the username as Django's login form does, so all spellings share their tries."""
    return UsernameField().to_python(request.POST.get("username", "").replace("\0", "")) or ""


def _cookie_name(username: str) -> str:
    """Give each account its own cookie. The signature covers the name, so it cannot be moved."""
    return f"{COOKIE}_{salted_hmac(COOKIE, username, algorithm='sha256').hexdigest()[:16]}"


def _browser_id(request: HttpRequest, username: str) -> str:
    return request.get_signed_cookie(_cookie_name(username), "", max_age=COOKIE_AGE) or ""


def _network(request: Any) -> str:
    address = BaseThrottle().get_ident(request) or ""
    # One subscriber has a whole block of IPv6 addresses.
    with contextlib.suppress(ValueError):
        parsed = ipaddress.IPv6Address(address)
        return str(parsed.ipv4_mapped or ipaddress.IPv6Network((parsed, 64), strict=False))
    return str(address)
