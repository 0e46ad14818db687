from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from experiments.teachers import TEACHERS
from experiments.teachers.parameters import Parameters, SpaceKind

MAX_LEARNERS = 10_000


def _distinct(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _check_teachers(names: list[str]) -> list[str]:
    if unknown := [name for name in names if name.lower() not in TEACHERS]:
        raise ValueError(f"There is no teacher {unknown[0]!r}. Use {', '.join(TEACHERS)}.")
    return _distinct([name.lower() for name in names])


class Options(Parameters):
    target_class: str = Field(
        default="", description="The class taught against the rest. Leave it empty to teach all."
    )
    learners: int = Field(
        default=120, ge=1, le=MAX_LEARNERS, description="How many for each hypothesis space."
    )
    max_size: int = Field(default=10, ge=1, le=50, title="Largest teaching set")
    teachers: Annotated[list[str], AfterValidator(_check_teachers)] = Field(
        default=list(TEACHERS), min_length=1, description="One to a line."
    )
    hypothesis_spaces: Annotated[list[SpaceKind], AfterValidator(_distinct)] = Field(
        default=["random", "cluster-random"], min_length=1, description="One to a line."
    )
    active_model: Literal["released", "printed"] = Field(
        default="released",
        title="Active learner",
        description="The model in the authors' released code, or the one in their equations.",
    )
    seed: int = Field(default=0, ge=0, lt=2**32)
