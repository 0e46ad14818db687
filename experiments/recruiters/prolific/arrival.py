"""Who has come from Prolific, and whether Prolific really sent them."""

import functools
from urllib.parse import urlsplit

import jwt

from .. import Identity, MissingIdentity, Parameters, read_id
from ..services import Missing, Trouble
from .market import Prolific
from .settings import Settings, api_token, api_url

PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
ISSUER = "https://www.prolific.com"
# A visitor is waiting.
TIMEOUT_S = 5
CLOCK_LEEWAY_S = 30


def identify(settings: Settings, parameters: Parameters) -> Identity:
    # STUDY_ID is not checked: with quotas it is that of a child study.
    person, submission = (
        read_id(parameters, name, r"[A-Za-z0-9]{1,64}") for name in ("PROLIFIC_PID", "SESSION_ID")
    )
    return Identity(person, submission)


def vouch(settings: Settings, identity: Identity, parameters: Parameters, host: str) -> None:
    """While Prolific cannot be asked, people are let in. Only its own submissions get paid."""
    if settings.uses_signed_url:
        try:
            _check_token(settings, identity, parameters.get("prolific_token", ""), host)
            return
        except jwt.PyJWKClientConnectionError:
            pass
        except jwt.ExpiredSignatureError:
            if not api_token():
                raise MissingIdentity("The link has expired.") from None
        except jwt.PyJWTError:
            raise MissingIdentity("The link is not signed by Prolific.") from None
    try:
        submitter = Prolific(settings, TIMEOUT_S).look_up(identity.submission_id).person_id
    except Missing:
        submitter = ""
    except Trouble:
        return
    if submitter != identity.person_id:
        raise MissingIdentity("Prolific has no such submission by this person.")


def _check_token(settings: Settings, identity: Identity, token: str, host: str) -> None:
    claims = jwt.decode(
        token,
        _keys(api_url()).get_signing_key_from_jwt(token),
        algorithms=["RS256"],
        issuer=ISSUER,
        subject=identity.submission_id,
        leeway=CLOCK_LEEWAY_S,
        # The audience is the whole study URL, of which only the host is ours to know.
        options={"verify_aud": False, "require": ["exp", "sub", "aud", "prolific"]},
    )
    signed = claims["prolific"]
    if not (
        urlsplit(str(claims["aud"])).hostname == host
        and signed.get("PROLIFIC_PID") == identity.person_id
        and settings.workspace_id in ("", signed.get("workspace_id"))
    ):
        raise jwt.InvalidTokenError


@functools.cache
def _keys(site: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(f"{site}/.well-known/study/jwks.json", lifespan=3600, timeout=TIMEOUT_S)
