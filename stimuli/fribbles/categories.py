"""The options with which a lab orders categories of Fribbles, and their limits."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from .families import SITES
from .structures import MAX_NEUTRAL_SHAPES

Structure = Literal[
    "nod",
    "families",
    "one-appendage",
    "resemblance",
    "shepard-1",
    "shepard-2",
    "shepard-3",
    "shepard-4",
    "shepard-5",
    "shepard-6",
]
# These run from the least alike to the most.
Likeness = Literal["own-bodies", "paired-bodies", "one-body", "same-stems"]

MAX_FAMILIES, MAX_INSTANCES = 10, 24
# A structure has these values where none is given. Those of nod and shepard are fixed.
USUAL: dict[str, dict[str, Any]] = {
    "nod": {"families": 5, "instances": 5, "likeness": "paired-bodies"},
    "families": {"families": 4, "instances": 6, "likeness": "paired-bodies"},
    "one-appendage": {"families": 2, "instances": 9, "likeness": "one-body"},
    "resemblance": {"families": 2, "instances": 8, "likeness": "one-body"},
    "shepard": {"families": 2, "instances": 4, "likeness": "one-body"},
}


class Categories(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    structure: Structure = Field(
        default="nod", description="It says what makes an object belong to its family."
    )
    families: int = Field(
        default=5,
        ge=2,
        le=MAX_FAMILIES,
        title="Number of families",
        description=f"Each family is a class. There can be 2 to {MAX_FAMILIES}.",
    )
    instances: int = Field(
        default=5,
        ge=4,
        le=MAX_INSTANCES,
        title="Instances in a family",
        description=f"There can be 4 to {MAX_INSTANCES}. A teaching study holds whole instances "
        "out for its test, so give it five or more.",
    )
    likeness: Likeness = Field(
        default="paired-bodies",
        title="How alike the families are",
        description="The more they share, the more alike they look.",
    )

    @property
    def is_to_order(self) -> bool:
        return self.structure != "nod"

    @property
    def shepard_type(self) -> int | None:
        name, _, number = self.structure.partition("-")
        return int(number) if name == "shepard" else None

    @model_validator(mode="before")
    @classmethod
    def _fills_in_the_usual(cls, given: dict[str, Any]) -> dict[str, Any]:
        chosen = {name: value for name, value in given.items() if value not in (None, "")}
        # Someone who only gives a number or a likeness wants ordinary families.
        structure = chosen.get("structure", "families" if chosen.keys() & USUAL["nod"] else "nod")
        usual = USUAL.get(str(structure).rstrip("-123456"), {})
        return {"structure": structure} | usual | chosen

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        if self.structure == "nod":
            self._check_nod()
        elif self.structure == "families":
            self._check_families()
        else:
            self._check_rule()
        return self

    def _check_nod(self) -> None:
        if any(getattr(self, name) != value for name, value in USUAL["nod"].items()):
            raise ValueError(
                "The structure nod is fixed. To choose the numbers or the likeness, use another "
                "structure, such as families."
            )

    def _check_families(self) -> None:
        if self.likeness == "own-bodies" and self.families > 6:
            raise ValueError("There are 6 bodies, so at most 6 families can each have their own.")
        if self.likeness == "same-stems" and self.families > 4:
            raise ValueError(
                "At most 4 families can have the same stems, since each needs 3 of the 12 tips."
            )

    def _check_rule(self) -> None:
        if self.likeness in ("own-bodies", "paired-bodies"):
            raise ValueError(
                f"In the structure {self.structure}, different bodies would give the family away. "
                "Choose the likeness one-body or same-stems."
            )
        if self.shepard_type and (self.families, self.instances) != (2, 4):
            raise ValueError("Shepard's types always have 2 families of 4 instances.")
        if self.families > 6:
            raise ValueError(
                f"The structure {self.structure} can have at most 6 families, or the shapes at a "
                "site would be hard to tell apart."
            )
        if self.structure != "resemblance":
            return
        if self.instances % SITES:
            raise ValueError(
                f"A family resemblance needs a multiple of {SITES} instances, so that each site "
                "is the odd one equally often."
            )
        if self.instances > (most := SITES * (self.families - 1 + MAX_NEUTRAL_SHAPES)):
            raise ValueError(
                f"A family resemblance among {self.families} families can have at most {most} "
                "instances in each. Choose fewer instances or more families."
            )
