"""A participant is known by a bearer token and never by a cookie, which a frame may not get."""

import re
from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from experiments.models import Participation
from experiments.refusals import Refusal


class TokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Participation]:
        match = re.fullmatch(r"(?i:bearer) ([\w-]+)", request.headers.get("Authorization", ""))
        participations = Participation.objects.select_related("study", "stored_plan")
        if match and (participation := participations.filter(token=match[1]).first()):
            return None, participation
        raise Refusal("wrong_token", "The request needs a participant's bearer token.", 401)


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = TokenAuthentication
    name = "participantToken"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
