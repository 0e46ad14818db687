from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

SpaceKind = Literal["random", "cluster-random"]


class Parameters(BaseModel):
    """The learner model's parameters default to the paper's values."""

    # Defaults are validated, or γ = 1 and γ = 1.0 would hash as different settings.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True
    )

    alpha: float = Field(
        default=0.5,
        gt=0,
        le=100,
        title="α",
        description="How much an example counts against a hypothesis that gets it wrong.",
    )
    beta: float = Field(
        default=0.001,
        gt=0,
        le=100,
        title="β",
        description="How much the distance between successive examples matters.",
    )
    gamma: float = Field(
        default=1,
        gt=0,
        le=20,
        title="γ",
        description="How fast the gain from looking at one example again wears off.",
    )
    eta: int = Field(
        default=3, ge=1, le=10, title="η", description="An active learner's looks per example."
    )
    uses_b: bool = Field(
        default=True,
        title="Use B",
        description="The term for contrast between successive examples.",
    )
    uses_c: bool = Field(default=True, title="Use C", description="The term for repeated looks.")
