"""Grants SONA course credit from the server, since a redirect would reveal the token."""

import os
import re
from urllib.parse import parse_qsl, urlsplit
from xml.etree import ElementTree

from pydantic import Field, model_validator

from . import (
    Departure,
    HandBack,
    Identity,
    Parameters,
    Recruiter,
    RecruiterSettings,
    SetupError,
    read_id,
    web,
)
from .services import PaymentOrder, PreparedCall, RecruiterRefusedError, UnknownOutcomeError

HOST = re.compile(r"[a-z0-9-]+\.sona-systems\.com")


class Settings(RecruiterSettings):
    completion_url: str = Field(
        default="",
        max_length=500,
        repr=False,
        title="Completion URL",
        description="SONA shows it once the study has this link; either of its two will do. It is "
        "never shown again here. If you cut its credit_token out, the token is read from the "
        "environment variable SONA_CREDIT_TOKEN_ followed by the experiment_id.",
    )

    @model_validator(mode="after")
    def _check_completion_url(self) -> "Settings":
        if self.completion_url and not HOST.fullmatch(self.host):
            raise ValueError("The completion URL should begin https://SCHOOL.sona-systems.com/.")
        if self.completion_url and not re.fullmatch(r"[0-9]{1,12}", self.experiment_id):
            raise ValueError("The completion URL has no experiment_id. Paste the whole of it.")
        return self

    @property
    def host(self) -> str:
        return urlsplit(self.completion_url).hostname or ""

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.completion_url).query))

    @property
    def experiment_id(self) -> str:
        return self.query.get("experiment_id", "")


def identify(settings: Settings, parameters: Parameters) -> Identity:
    code = read_id(parameters, "survey_code", r"[1-9][0-9]{1,6}")
    if not settings.completion_url:
        raise SetupError("This recruitment has no completion URL yet, so cannot give credit.")
    # Another school or study may use the same number for someone else.
    return Identity(f"{settings.host.split('.')[0][:40]}:{settings.experiment_id}:{code}", code)


def hand_back(settings: Settings, departure: Departure) -> HandBack:
    return HandBack(url=f"https://{settings.host}/", site="SONA")


class SonaClient:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def look_up(self, submission_id: str) -> None:
        return None

    def prepare(self, order: PaymentOrder) -> PreparedCall:
        variable = f"SONA_CREDIT_TOKEN_{self._settings.experiment_id}"
        token = self._settings.query.get("credit_token") or os.environ.get(variable, "").strip()
        if not token:
            raise RecruiterRefusedError(
                f"The completion URL has no credit_token, and {variable} is not set."
            )
        return PreparedCall(lambda: self._grant(order.submission.id, token))

    def _grant(self, survey_code: str, token: str) -> None:
        site = os.environ.get("SONA_URL") or f"https://{self._settings.host}"
        query = {
            "experiment_id": self._settings.experiment_id,
            "credit_token": token,
            "survey_code": survey_code,
        }
        url = f"{site}/services/SonaAPI.svc/WebstudyCredit"
        response = web.request("SONA", "GET", url, params=query)
        if response.is_client_error:
            raise RecruiterRefusedError(f"SONA refused, with status {response.status_code}.")
        try:
            reply = ElementTree.fromstring(response.content)
        except ElementTree.ParseError:
            raise UnknownOutcomeError("SONA's reply could not be read.") from None
        if reply.findtext(".//{*}Result/{*}credit_status") == "G":
            return
        errors = [text for each in reply.iterfind(".//{*}Errors") for text in each.itertext()]
        if reason := " ".join(" ".join(errors).split()):
            raise RecruiterRefusedError(f"SONA refused: {reason.replace(token, '…')}")
        raise UnknownOutcomeError("SONA's reply names neither a credit nor an error.")


recruiter = Recruiter(
    title="SONA",
    help_text="Make an online external study in SONA with this link as its URL, then paste its "
    "completion URL below. Whoever finishes gets their credit at once.",
    Settings=Settings,
    query="survey_code=%SURVEY_CODE%",
    identify=identify,
    # A survey code is a small number, which anyone could guess.
    resumes_by_id=False,
    hand_back=hand_back,
    credit_client=SonaClient,
)
