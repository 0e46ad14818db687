import os
from typing import Annotated

from pydantic import Field, field_validator

from .. import RecruiterSettings
from . import prescreeners

Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9]{0,64}$")]


class Settings(RecruiterSettings):
    workspace_id: Id = Field(
        default="",
        description="The workspace that pays. Its id follows /workspaces/ in Prolific's address.",
    )
    project_id: Id = Field(
        default="", description="A project in that workspace. Its id follows /projects/."
    )
    filter_set_id: Id = Field(
        default="",
        title="Filter set id",
        description="Optional. Prescreeners that you have saved on Prolific as a set.",
    )
    filter_set_version: int | None = Field(
        default=None, ge=1, description="Leave it empty for the latest."
    )
    filters: list[str] = Field(
        default=[],
        max_length=1000,
        title="Prescreeners",
        description=f"Optional. These add to the filter set. {prescreeners.FORMAT} You can also "
        "stop at a draft, and choose them on Prolific.",
    )
    uses_signed_url: bool = Field(
        default=False,
        title="Use the secure URL",
        description="Prolific then signs each arrival. Only some workspaces have this.",
    )
    excluded_studies: list[Id] = Field(
        default=[],
        max_length=200,
        title="Exclude participants of these studies",
        description="Prolific's ids of studies, one to a line. Those published from here for this "
        "study, or for a study whose participants it refuses, are excluded anyway.",
    )

    @field_validator("filters")
    @classmethod
    def _check_filters(cls, lines: list[str]) -> list[str]:
        prescreeners.parse(lines)
        return lines


def api_url() -> str:
    return os.environ.get("PROLIFIC_API_URL") or "https://api.prolific.com"


def api_token() -> str:
    return os.environ.get("PROLIFIC_API_TOKEN", "").strip()
