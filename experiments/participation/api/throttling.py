"""Limits on rates, far above what people need. Each web process counts for itself."""

from typing import Any

from rest_framework.request import Request
from rest_framework.throttling import SimpleRateThrottle


class ByAddress(SimpleRateThrottle):
    # Arriving and enrolling take two requests, so a lecture hall of 1,500 gets in at once.
    rate = "3000/minute"

    def get_cache_key(self, request: Request, view: Any) -> str:
        return f"address-{hash(self.get_ident(request))}"


class ByParticipant(SimpleRateThrottle):
    # A page makes about 30 requests a minute.
    rate = "1200/minute"

    def get_cache_key(self, request: Request, view: Any) -> str:
        return f"participant-{view.run.participation_id}-{view.run.resumption_id}"
