"""Keeps newcomers waiting while the site is full, so that those under way keep their speed.

People are counted because their load comes late: they read and train for minutes before they test.
"""

from datetime import timedelta

from django.conf import settings
from django.core.cache import cache
from django.db.models import Count
from django.http import HttpRequest
from django.utils import timezone

from experiments.errors import ApiError
from experiments.models import Participation

# The web server sets this key in the META of an enrolment for which it has no time.
SERVER_IS_BEHIND = "psychlab.server_is_behind"
# Someone who has made no progress for this long no longer keeps a newcomer out.
SILENCE = timedelta(minutes=5)
# An answer that decides the next trial costs about twice as much, with that trial's image.
TUTORED_COUNT_AS = 2
# A full site is not counted again for this long, so that asking costs it next to nothing.
STAYS_FULL_S = 1
RETRY_AFTER_S = 10


def require_room(request: HttpRequest) -> None:
    if SERVER_IS_BEHIND in request.META or _is_full():
        detail = "Many people are taking part just now. Please try again."
        raise ApiError("site_busy", detail, 429, retry_after_s=RETRY_AFTER_S)


def _is_full() -> bool:
    if cache.get("site-is-full"):
        return True
    under_way = Participation.objects.filter(
        mode=Participation.Mode.LIVE,
        status=Participation.Status.IN_PROGRESS,
        active_at__gt=timezone.now() - SILENCE,
    )
    counts: dict[bool, int] = dict(under_way.values_list("is_tutored").annotate(Count("pk")))
    load = counts.get(False, 0) + TUTORED_COUNT_AS * counts.get(True, 0)
    if is_full := load >= settings.MOST_AT_ONCE:
        cache.set("site-is-full", True, STAYS_FULL_S)
    return is_full
