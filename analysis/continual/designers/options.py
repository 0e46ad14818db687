"""The command's flags, the admin's form and the notebook's keywords derive from these options."""

from typing import Literal

from pydantic import Field, field_validator

from analysis.continual.options import TrainingOptions

MAX_TOP = 10_000
ABLATIONS = (
    "designer-euclidean",
    "designer-transport",
    "designer-earlier-layer",
    "designer-other-backbone",
    "designer-trained",
    "designer-random-weights",
)
# These designers take the features as they are, and differ in their distance.
METRICS = {
    "designer": "cosine",
    "designer-euclidean": "euclidean",
    "designer-transport": "transport",
}
DESIGNERS = ("designer", *ABLATIONS, "random", "search")


class DesignerOptions(TrainingOptions):
    designers: list[str] = Field(
        default=["designer"],
        min_length=1,
        description=f"{', '.join(DESIGNERS)}; or ablations, for the paper's designer with all its "
        "ablations and the random baseline.",
    )
    top: int = Field(
        default=0,
        ge=0,
        le=MAX_TOP,
        description="How many of the best to keep. 0 keeps all, or 100 if there are over 40,320.",
    )
    other_backbone: str = Field(
        default="resnet50.a1_in1k", max_length=100, description="Used by designer-other-backbone."
    )
    backbone_epochs: int = Field(default=5, ge=1, le=100, description="Used by designer-trained.")
    search_budget: int = Field(
        default=0,
        ge=0,
        le=20_000,
        description="How many tasks search may train for each learner. 0 means 4% of a sweep's.",
    )
    search_for: Literal["f", "alpha"] = Field(default="f", description="What search maximises.")
    seeds: int = Field(
        default=3,
        ge=1,
        le=100,
        description="search looks for the best mean over this many seeds, which share its budget.",
    )

    @field_validator("designers")
    @classmethod
    def _check_designers(cls, typed: list[str]) -> list[str]:
        names = []
        for name in " ".join(typed).lower().replace(",", " ").split():
            if name not in (*DESIGNERS, "ablations"):
                raise ValueError(f"There is no designer {name!r}. Use {', '.join(DESIGNERS)}.")
            names += ["designer", *ABLATIONS, "random"] if name == "ablations" else [name]
        return list(dict.fromkeys(names)) or ["designer"]
