"""The settings that every paradigm has."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict, Field

OFF = "Leave it empty to turn the rule off."


class CommonSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # The first field of each section of the admin's form maps to the section's title.
    sections: ClassVar[dict[str, str]] = {
        "min_window_width_px": "Screen and device",
        "comprehension_tries": "Checks and closing questions",
        "primary_outcome": "Primary outcome and quality rules",
    }
    # Most studies change these settings, so the form shows them first and folds the rest away.
    usual: ClassVar[tuple[str, ...]] = ()

    min_window_width_px: int = Field(
        default=800,
        ge=0,
        le=4000,
        title="Least window width (px)",
        description="Someone whose window is smaller is asked to enlarge it, before consent.",
    )
    min_window_height_px: int = Field(
        default=540,
        ge=0,
        le=4000,
        title="Least window height (px)",
        description="It must leave room for the image.",
    )
    allow_mobile: bool = Field(
        default=False,
        title="Allow tablets and phones",
        description="A laptop with a touch screen is always allowed. The least window size still "
        "applies, and 700 px of width keeps phones out.",
    )
    image_height_deg: float | None = Field(
        default=None,
        ge=1,
        le=30,
        title="Image height (degrees)",
        description="Optional. People then measure their screen with a bank card, and their "
        "distance by their blind spot. Anyone who cannot gets the height in pixels.",
    )
    comprehension_tries: int = Field(
        default=2,
        ge=2,
        le=10,
        description="Someone who gets one question wrong this often is screened out.",
    )
    rating_points: int = Field(
        default=10, ge=2, le=11, description="The difficulty rating runs from 1 to this."
    )

    primary_outcome: str = Field(
        default="Accuracy in the last test, compared between conditions.",
        max_length=5000,
        description="What will answer your question, and how you will test it. It goes in the "
        "protocol, and changes no analysis.",
    )
    flag_fast_ms: int = Field(
        default=200,
        ge=1,
        le=5000,
        title="An answer is too fast below (ms)",
        description="From when its buttons appear. A rule only flags a finisher: you decide, "
        "under Quality, whether to exclude them.",
    )
    flag_fast_percent: int | None = Field(
        default=25, ge=1, le=100, title="Flag fast answers from (% of tests)", description=OFF
    )
    flag_same_button_percent: int | None = Field(
        default=90,
        ge=51,
        le=100,
        title="Flag one button from (% of tests)",
        description=f"It applies to runs of 10 or more test trials. {OFF}",
    )
    flag_away_s: int | None = Field(
        default=120,
        ge=1,
        le=86_400,
        title="Flag time away from (s)",
        description=f"In all, with the tab hidden or closed. {OFF}",
    )
    flag_automation: bool = Field(
        default=True,
        title="Flag signs of automation",
        description="A remote-controlled browser, presses made by a script, answers of nearly "
        "constant speed, or a run shorter than its images.",
    )
