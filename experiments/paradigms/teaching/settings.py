import itertools
import math
from copy import copy
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from experiments.paradigms.common.settings import OFF, CommonSettings
from experiments.paradigms.common.texts import Label
from experiments.teachers.parameters import Parameters, SpaceKind
from experiments.teachers.splitting import TEST_SHARE

from . import arms
from .arms import ALL_TEACHERS, Arm
from .details import Criterion
from .lab_tables import DifficultyTable, TeachingList

MAX_CLASSES = 20
MAX_TEACHING_TRIALS = 2000
UNTIL_ANSWERED = "Leave it empty to show the image until it is answered."


def _with_default(name: str, default: object) -> Any:
    common = copy(CommonSettings.model_fields[name])
    common.default = default
    return common


class Settings(Parameters, CommonSettings):
    sections: ClassVar[dict[str, str]] = {
        "target_class": "What is taught",
        "design": "Conditions",
        "teaching_trials": "Teaching trials",
        "test_trials": "Tests",
        "teaching_image_ms": "Presentation",
        "alpha": "The teachers' model of a learner",
        **CommonSettings.sections,
    }
    usual: ClassVar[tuple[str, ...]] = (
        *("target_class", "design", "conditions", "teaching_trials", "test_trials"),
    )

    # By default nothing is timed, so a tablet does as well as a computer.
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
        "teacher with review. crossed: the teachers under Conditions, each with and without "
        "review. listed: the listed conditions.",
    )
    teachers: list[Label] = Field(
        default=["random", "strict", "alta"],
        title="Crossed teachers",
        description=f"One to a line, from {', '.join(ALL_TEACHERS)}. Write a yoked control as "
        "in tracking+yoked.",
    )
    explanations: Literal["off", "on", "crossed"] = Field(
        default="off",
        title="Explanations in the crossed design",
        description="A second picture, with each answer, that shows where to look.",
    )
    conditions: list[Label] = Field(
        default=[],
        title="Listed conditions",
        description="One to a line: a teacher, then any of +yoked, +review and +explanations.",
    )
    teaching_sets: int = Field(
        default=10,
        ge=1,
        le=50,
        description="For each teacher, given to people in turn. The paper had 1, which compares "
        "single sets and not teachers. Schedules share their sets, and differ only in order. "
        "random always draws afresh for each person.",
    )
    teaching_list: TeachingList = Field(
        default="",
        title="Your own list",
        description="For the teacher list: a table with the column file, in teaching order. It "
        "may also have block, and list if people are to get several lists in turn.",
    )
    difficulties: DifficultyTable = Field(
        default="",
        title="Your own difficulties",
        description="For easy-first: a table with the columns file and difficulty, where higher "
        "is harder. Leave it empty to estimate difficulty from the features.",
    )

    teaching_trials: int = Field(
        default=10,
        ge=1,
        le=MAX_TEACHING_TRIALS,
        description="Examples, each with its right answer. With a criterion, this is the most.",
    )
    study_trials: int = Field(
        default=0,
        ge=0,
        le=MAX_TEACHING_TRIALS,
        description="The first this many teaching trials show the label with the image, and ask "
        "nothing. The others ask first, and then give feedback.",
    )
    images_per_class: int | None = Field(
        default=None,
        ge=1,
        le=MAX_TEACHING_TRIALS,
        title="Images per class",
        description="Teach with only this many, and repeat them. If it is empty, an image repeats "
        "only once its class has no unseen one.",
    )
    block_trials: int | None = Field(
        default=None,
        ge=1,
        le=MAX_TEACHING_TRIALS,
        title="Trials in a block",
        description="A rest follows each block. Leave it empty for no rests.",
    )
    rest_s: int = Field(
        default=5,
        ge=0,
        le=600,
        title="Shortest rest (s)",
        description="People may rest for longer.",
    )
    criterion_trials: int | None = Field(
        default=None,
        ge=2,
        le=MAX_TEACHING_TRIALS,
        title="Criterion: over the last (trials)",
        description="Teaching stops as soon as enough of these are right. Leave it empty to give "
        "everyone all the trials.",
    )
    criterion_percent: int = Field(
        default=90, ge=1, le=100, title="Criterion: right (%)", description="At least this many."
    )

    test_trials: int = Field(
        default=20,
        ge=0,
        le=200,
        description="On new images. With a target class, half of them show it.",
    )
    old_test_trials: int = Field(
        default=0,
        ge=0,
        le=200,
        title="Test trials on taught images",
        description="They are mixed into the test, and reported apart from the new images.",
    )
    pretest_trials: int = Field(
        default=0,
        ge=0,
        le=200,
        title="Pre-test trials",
        description="They come before teaching, without feedback, on images of their own.",
    )
    test_share: float = Field(
        default=TEST_SHARE,
        ge=0,
        le=0.8,
        title="Share held out",
        description="Of each class. Test images come from these; teachers choose from the rest. "
        "A set that was imported with its own split keeps that instead.",
    )

    teaching_image_ms: int | None = Field(
        default=None,
        ge=16,
        le=60_000,
        title="Image in teaching (ms)",
        description=f"It is shown for the nearest whole number of frames. {UNTIL_ANSWERED}",
    )
    test_image_ms: int | None = Field(
        default=None,
        ge=16,
        le=60_000,
        title="Image in the tests (ms)",
        description=UNTIL_ANSWERED,
    )
    fixation_ms: int = Field(
        default=500,
        ge=200,
        le=10_000,
        title="Fixation cross (ms)",
        description="It comes before a timed image.",
    )
    mask_ms: int = Field(
        default=0,
        ge=0,
        le=10_000,
        title="Mask (ms)",
        description="Random coloured patches follow a timed image at once. 0 turns this off.",
    )
    blank_ms: int = Field(
        default=300,
        ge=0,
        le=10_000,
        title="Blank (ms)",
        description="It comes before an image that stays, and after one that is timed.",
    )
    image_height_px: int = Field(
        default=340,
        ge=100,
        le=2160,
        title="Image height (px)",
        description="For degrees of visual angle, see Screen and device.",
    )
    flag_mistimed_percent: int | None = Field(
        default=20,
        ge=1,
        le=100,
        title="Flag bad timing from (% of timed images)",
        description=f"This is a quality rule. {OFF}",
    )

    @property
    def arms(self) -> list[Arm]:
        if self.design == "paper":
            return arms.PAPER
        if self.design == "listed":
            return list(map(arms.parse, self.conditions))
        explained = {"off": [False], "on": [True], "crossed": [False, True]}[self.explanations]
        return [
            arms.parse(teacher)._replace(review=review, explanations=shows)
            for teacher, review, shows in itertools.product(self.teachers, [False, True], explained)
        ]

    @property
    def criterion(self) -> Criterion | None:
        if trials := self.criterion_trials:
            return Criterion(math.ceil(trials * self.criterion_percent / 100), trials)
        return None

    @property
    def is_timed(self) -> bool:
        return bool(self.teaching_image_ms or self.test_image_ms)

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
        if any(arm.review or arm.explanations for arm in map(arms.parse, self.teachers)):
            raise ValueError("Crossed teachers are given alone, without review or explanations.")
        if not all(self.renamed) or not all(self.renamed.values()):
            raise ValueError("Write each name as the class, then =, then what people see.")
        if self.target_class and (self.test_trials % 2 or self.pretest_trials % 2):
            raise ValueError(
                "Half of a test's trials show the target, so their number must be even."
            )
        if self.image_height_px + 200 > self.min_window_height_px:
            raise ValueError("The least window height must be 200 px more than the image height.")
        return self


# Designs that agree in these settings share their teaching sets, and their donors for yoking.
SELECTION_SETTINGS = frozenset(Settings.model_fields) - {
    *CommonSettings.model_fields,
    *("names", "blank_ms", "image_height_px", "rest_s", "flag_mistimed_percent"),
}

# `Paradigm.later_fields` says why these are listed.
LATER_SETTINGS = frozenset(
    {
        *("teaching_list", "difficulties", "study_trials", "images_per_class", "block_trials"),
        *("rest_s", "criterion_trials", "criterion_percent", "old_test_trials", "pretest_trials"),
        *("teaching_image_ms", "test_image_ms", "fixation_ms", "mask_ms", "flag_mistimed_percent"),
    }
)
