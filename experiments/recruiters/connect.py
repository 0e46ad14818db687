from urllib.parse import urlsplit

from pydantic import Field, field_validator

from . import (
    Departure,
    Ending,
    HandBack,
    Identity,
    Parameters,
    Recruiter,
    RecruiterSettings,
    read_id,
)

ID_FORMAT = r"[A-Za-z0-9_-]{1,64}"


class Settings(RecruiterSettings):
    redirect_url: str = Field(
        default="",
        max_length=500,
        title="Completion redirect URL",
        description="Connect shows this when you set up the project. You can add it later.",
    )

    @field_validator("redirect_url")
    @classmethod
    def _check_redirect_url(cls, url: str) -> str:
        parts = urlsplit(url)
        is_connect = (parts.hostname or "").endswith(".cloudresearch.com") and "\\" not in url
        if url and not (parts.scheme == "https" and is_connect):
            raise ValueError("It should begin https://connect.cloudresearch.com/.")
        return url


def identify(settings: Settings, parameters: Parameters) -> Identity:
    given = {name.lower(): value for name, value in parameters.items()}.get("participantid", "")
    person = read_id({"participantId": given}, "participantId", ID_FORMAT)
    # Connect gives a person one assignment in a project, and a typed id comes without it.
    return Identity(person, person)


def hand_back(settings: Settings, departure: Departure) -> HandBack | None:
    if departure.ending == Ending.FINISHED and settings.redirect_url:
        return HandBack(url=settings.redirect_url, site="Connect")
    return None


recruiter = Recruiter(
    title="CloudResearch Connect",
    help_text="Give Connect this link as the project's URL, and paste its completion redirect "
    "below. You approve and pay on Connect.",
    Settings=Settings,
    identify=identify,
    typed_parameter="participantId",
    ignores_case=True,
    hand_back=hand_back,
)
