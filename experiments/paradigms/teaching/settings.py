import itertools
from copy import copy
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from experiments.paradigms.common.settings import CommonSettings
from experiments.paradigms.common.texts import Label
from experiments.teachers import TEACHERS
from experiments.teachers.parameters import Parameters, SpaceKind
from experiments.teachers.splitting import TEST_SHARE

from . import arms
from .arms import Arm

MAX_CLASSES = 20


def _with_default(name: str, default: object) -> Any:
    common = copy(CommonSettings.model_fields[name])
    common.default = default
    return common


class Settings(Parameters, CommonSettings):
    sections: ClassVar[dict[str, str]] = {
        "target_class": "What is taught",
        "design": "Conditions",
        "teaching_trials": "Trials",
        "alpha": "The teachers' model of a learner",
        **CommonSettings.sections,
    }

    # Nothing here is timed, so a tablet does as well as a computer.
    min_window_width_px: int = _with_default("min_window_width_px", 700)
    allow_mobile: bool = _with_default("allow_mobile", True)

    hypothesis_space: SpaceKind = Field(
        default="random", description="cluster-random adds rules fitted to clusters of images."
    )
    features: str = Field(
        default="",
        max_length=120,
        description="A name from the stimulus set's page. Leave it empty for the set's first, or "
        "for ResNet-18 if it has none.",
    )
    seed: int = Field(
        default=0, ge=0, lt=2**32, description="It fixes the test images and the teaching sets."
    )

    target_class: str = Field(
        default="",
        max_length=100,
        description="People learn to tell this class from the rest. Leave it empty to teach all "
        "the classes at once.",
    )
    classes: list[Label] = Field(
        default=[], description="One to a line. Leave it empty for every class in the stimulus set."
    )
    names: list[Label] = Field(
        default=[],
        description="What people see a class called, one to a line, as in fa1 = Miller. Other "
        "classes keep their own names, with spaces for underscores.",
    )

    design: Literal["paper", "crossed", "listed"] = Field(
        default="paper",
        description="paper: random, strict, explain+explanations and alta+review, which confounds "
        "teacher with review. crossed: each of the teachers below with and without review. "
        "listed: the conditions below.",
    )
    teachers: list[Label] = Field(
        default=["random", "strict", "alta"],
        title="Crossed teachers",
        description=f"One to a line, from {', '.join(TEACHERS)}.",
    )
    explanations: Literal["off", "on", "crossed"] = Field(
        default="off",
        title="Explanations in the crossed design",
        description="A second picture, with each answer, that shows where to look.",
    )
    conditions: list[Label] = Field(
        default=[],
        title="Listed conditions",
        description="One to a line: a teacher, then +review, +explanations, both or neither.",
    )
    teaching_sets: int = Field(
        default=10,
        ge=1,
        le=50,
        description="For each teacher, given to people in turn. The paper had 1, which compares "
        "single sets and not teachers. random always draws afresh for each person.",
    )

    teaching_trials: int = Field(
        default=10, ge=1, le=50, description="Examples, each with feedback."
    )
    test_trials: int = Field(
        default=20, ge=2, le=200, description="With a target class, half of them show it."
    )
    test_share: float = Field(
        default=TEST_SHARE,
        gt=0,
        le=0.8,
        title="Share held out",
        description="Of each class. Test images come from these; teachers choose from the rest. "
        "A set that was imported with its own split keeps that instead.",
    )
    blank_ms: int = Field(
        default=300,
        ge=0,
        le=10_000,
        title="Blank before each image (ms)",
        description="It marks the change from one image to the next.",
    )
    image_height_px: int = Field(
        default=340,
        ge=100,
        le=2160,
        title="Image height (px)",
        description="For degrees of visual angle, see Screen and device.",
    )

    @property
    def arms(self) -> list[Arm]:
        if self.design == "paper":
            return arms.PAPER
        if self.design == "listed":
            return list(map(arms.parse, self.conditions))
        explained = {"off": [False], "on": [True], "crossed": [False, True]}[self.explanations]
        return [Arm(*each) for each in itertools.product(self.teachers, [False, True], explained)]

    @property
    def renamed(self) -> dict[str, str]:
        pairs = (line.rpartition("=") for line in self.names)
        return {class_name.strip(): name.strip() for class_name, _, name in pairs}

    def name_of(self, class_name: str) -> str:
        return self.renamed.get(class_name) or class_name.replace("_", " ").strip() or class_name

    @field_validator("teachers", "conditions")
    @classmethod
    def _are_known_and_distinct(cls, entries: list[str]) -> list[str]:
        written = [str(arms.parse(entry)) for entry in entries]
        if len(set(written)) < len(written):
            raise ValueError("Each entry must be different.")
        return written

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.arms:
            needed = "conditions" if self.design == "listed" else "teachers"
            raise ValueError(f"The {self.design} design needs a list of {needed}.")
        if any(teacher not in TEACHERS for teacher in self.teachers):
            raise ValueError("Crossed teachers are given alone, without review or explanations.")
        if not all(self.renamed) or not all(self.renamed.values()):
            raise ValueError("Write each name as the class, then =, then what people see.")
        if self.target_class and self.test_trials % 2:
            raise ValueError(
                "Half of the test trials show the target, so their number must be even."
            )
        if self.image_height_px + 200 > self.min_window_height_px:
            raise ValueError("The least window height must be 200 px more than the image height.")
        return self


SELECTION_SETTINGS = frozenset(Settings.model_fields) - {
    *CommonSettings.model_fields,
    *("names", "blank_ms", "image_height_px"),
}
