"""Identifies an arrival from Prolific, and verifies that Prolific sent them."""

import functools
from urllib.parse import urlsplit

import jwt

from experiments.recruiters import (
    Identity,
    MissingIdentityError,
    Parameters,
    SetupError,
    Visit,
    read_id,
)
from experiments.recruiters.services import NotFoundError

from .client import Prolific
from .settings import Settings, api_token, api_url

PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
ID_FORMAT = r"[A-Za-z0-9]{1,64}"
ISSUER = "https://www.prolific.com"
# The timeout is short because a participant is waiting.
TIMEOUT_S = 5
CLOCK_LEEWAY_S = 30


def identify(settings: Settings, parameters: Parameters) -> Identity:
    # STUDY_ID is not checked: with quotas it is that of a child study.
    person, submission = (
        read_id(parameters, name, ID_FORMAT) for name in ("PROLIFIC_PID", "SESSION_ID")
    )
    return Identity(person, submission)


def verify(settings: Settings, visit: Visit) -> str:
    if settings.uses_signed_url:
        try:
            _check_token(settings, visit)
            return ""
        except jwt.PyJWKClientConnectionError:
            pass
        except jwt.ExpiredSignatureError:
            if not api_token():
                raise MissingIdentityError("The link has expired.") from None
        except jwt.PyJWTError:
            raise MissingIdentityError("The link is not signed by Prolific.") from None
    # A study that was made on Prolific by hand needs no token.
    return _ask_prolific(Prolific(settings, TIMEOUT_S), visit) if api_token() else ""


def _ask_prolific(prolific: Prolific, visit: Visit) -> str:
    try:
        submitter, listing_id = prolific.find_submission(visit.identity.submission_id)
    except NotFoundError:
        # Prolific also says this of every submission in a study that our token cannot see.
        prolific.read_study(visit.listing_id or read_id(visit.parameters, "STUDY_ID", ID_FORMAT))
        submitter = listing_id = ""
    if submitter != visit.identity.person_id:
        raise MissingIdentityError("Prolific has no such submission by this person.")
    return listing_id


def _check_token(settings: Settings, visit: Visit) -> None:
    identity, token = visit.identity, visit.parameters.get("prolific_token", "")
    claims = jwt.decode(
        token,
        _jwks_client(api_url()).get_signing_key_from_jwt(token),
        algorithms=["RS256"],
        issuer=ISSUER,
        subject=identity.submission_id,
        leeway=CLOCK_LEEWAY_S,
        # The audience is the whole study URL. We know only its host, which is checked below.
        options={"verify_aud": False, "require": ["exp", "sub", "aud", "prolific"]},
    )
    signed = claims["prolific"]
    if signed.get("PROLIFIC_PID") != identity.person_id:
        raise jwt.InvalidTokenError
    if urlsplit(str(claims["aud"])).hostname != visit.host:
        raise SetupError("Prolific signed the link for another address than PSYCHLAB_URL.")
    if settings.workspace_id not in ("", signed.get("workspace_id")):
        raise SetupError("Prolific signed the link for another workspace than this recruitment's.")


@functools.cache
def _jwks_client(site: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(f"{site}/.well-known/study/jwks.json", lifespan=3600, timeout=TIMEOUT_S)
