from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from experiments.teachers import ADAPTIVE_TEACHERS, TEACHERS, schedules
from experiments.teachers.adaptive.interface import load
from experiments.teachers.parameters import Parameters, SpaceKind

MAX_LEARNERS = 10_000
YOKED = "+yoked"
# The yoked control of a teacher that ignores the answers would be that teacher again.
DEFAULT_TEACHERS = [
    *TEACHERS,
    "interleaved",
    *ADAPTIVE_TEACHERS,
    *(name + YOKED for name in ADAPTIVE_TEACHERS if load(name).needs_answers),
]

LearnerModel = Literal["passive", "active", "exemplar"]


def _distinct(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _check_teachers(names: list[str]) -> list[str]:
    known = {*TEACHERS, *ADAPTIVE_TEACHERS, *(name + YOKED for name in ADAPTIVE_TEACHERS)}
    for name in names:
        if not (name.lower() in known or schedules.is_schedule(name.lower())):
            listed = ", ".join([*TEACHERS, *schedules.SCHEDULES, *ADAPTIVE_TEACHERS])
            raise ValueError(
                f"There is no teacher {name!r}. Use {listed}. N is a number, and an adaptive "
                f"teacher's control is written as in tracking{YOKED}."
            )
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
        default=DEFAULT_TEACHERS,
        min_length=1,
        description="One to a line. Schedules, adaptive teachers and their yoked controls meet "
        "only the exemplar learner.",
    )
    learner_models: Annotated[list[LearnerModel], AfterValidator(_distinct)] = Field(
        default=["passive", "active", "exemplar"], min_length=1, description="One to a line."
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

    @property
    def set_teachers(self) -> list[str]:
        """These choose a set in advance, and meet every model of the learner."""
        return [name for name in self.teachers if name in TEACHERS]

    @property
    def hypothesis_models(self) -> list[str]:
        """These learners weigh hypotheses."""
        return [name for name in self.learner_models if name != "exemplar"]

    @model_validator(mode="after")
    def _check_someone_is_taught(self) -> Self:
        if not (self.set_teachers or "exemplar" in self.learner_models):
            raise ValueError(
                f"{self.teachers[0]} teaches only the exemplar learner, which is left out."
            )
        return self
