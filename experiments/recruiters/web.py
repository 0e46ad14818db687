"""Makes HTTP requests to recruiters. Each error says whether the request may have taken effect."""

import functools
from typing import Any

import httpx

from .services import RecruiterBusyError, UnknownOutcomeError

TIMEOUT_S = 20


def request(site: str, method: str, url: str, **options: Any) -> httpx.Response:
    """Return a 2xx or 4xx response. httpx's messages are dropped, since they may quote a token."""
    try:
        response = _client().request(method, url, **options)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout):
        raise RecruiterBusyError(f"{site} could not be reached.") from None
    except httpx.HTTPError as error:
        raise UnknownOutcomeError(f"{site} did not answer ({type(error).__name__}).") from None
    if response.status_code == 429:
        raise RecruiterBusyError(f"{site} asked us to slow down.")
    if not (response.is_success or response.is_client_error) or response.status_code == 408:
        raise UnknownOutcomeError(f"{site} answered with status {response.status_code}.")
    return response


@functools.cache
def _client() -> httpx.Client:
    # A kept connection may have died unnoticed, which would leave a payment's outcome unknown.
    return httpx.Client(timeout=TIMEOUT_S, limits=httpx.Limits(max_keepalive_connections=0))
