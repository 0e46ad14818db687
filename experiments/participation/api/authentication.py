"""A participant is known by a bearer token and never by a cookie, which a frame may not get."""

import re
from typing import Any

from django.http import HttpRequest
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication

from experiments.participation import token_cache


class TokenAuthentication(BaseAuthentication):
    def authenticate(self, request: HttpRequest) -> tuple[None, token_cache.CachedRun]:
        match = re.fullmatch(r"(?i:bearer) ([\w-]+)", request.META.get("HTTP_AUTHORIZATION", ""))
        if match is None:
            raise token_cache.wrong_token()
        return None, token_cache.look_up(match[1])


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = TokenAuthentication
    name = "participantToken"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
