"""The settings that every paradigm has."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict, Field


class CommonSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # The admin's sections, each named with the first of its fields.
    sections: ClassVar[dict[str, str]] = {"min_window_width_px": "Checks and closing questions"}

    min_window_width_px: int = Field(default=800, ge=0, le=4000, title="Least window width (px)")
    min_window_height_px: int = Field(default=540, ge=0, le=4000, title="Least window height (px)")
    allow_mobile: bool = Field(default=False, title="Allow phones and tablets")
    comprehension_tries: int = Field(
        default=2,
        ge=2,
        le=10,
        description="Someone who gets one question wrong this often is screened out.",
    )
    rating_points: int = Field(
        default=10, ge=2, le=11, description="The difficulty rating runs from 1 to this."
    )
