from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from experiments.paradigms.common.settings import OFF, CommonSettings
from experiments.paradigms.common.texts import Label

from . import curricula
from .rankings import RankingTable

MAX_CLASSES = 20
MAX_CURRICULA = 5040
MAX_STAGED_PARTICIPANTS = 5000

BALANCED_OUTCOME = CommonSettings().primary_outcome
_CONFIRMED = (
    ", compared between the winner and the control by Welch's two-sided test at 5%, with its 95% "
    "interval. Only the people in the confirmation count."
)
ALPHA_OUTCOME = f"Accuracy in the last test{_CONFIRMED}"
MEAN_OUTCOME = f"Mean accuracy over all the tests{_CONFIRMED}"


class Settings(CommonSettings):
    sections: ClassVar[dict[str, str]] = {
        "classes": "Curricula",
        "allocation": "Finding the best order",
        "training_s": "Training",
        "practice_trials": "Trials",
        **CommonSettings.sections,
    }
    usual: ClassVar[tuple[str, ...]] = (
        *("classes", "task_sizes", "training_s", "test_trials_per_class", "image_ms"),
    )

    # These two come first, so that they join the common settings' last section, on quality.
    flag_catch_errors: int | None = Field(
        default=2, ge=1, le=200, title="Flag wrong catch trials from", description=OFF
    )
    flag_mistimed_percent: int | None = Field(
        default=20,
        ge=1,
        le=100,
        title="Flag bad timing from (% of images)",
        description=f"A mistimed trial is left out of the scores in any case. {OFF}",
    )

    classes: list[Label] = Field(
        default=[],
        max_length=MAX_CLASSES,
        description="One to a line. Leave it empty for every class in the stimulus set.",
    )
    task_sizes: list[Annotated[int, Field(ge=1, le=MAX_CLASSES)]] = Field(
        default=[2, 1, 1, 1],
        min_length=1,
        max_length=MAX_CLASSES,
        description="How many new classes each task brings. A first task of one has no test.",
    )
    curricula: list[Annotated[str, Field(max_length=2500)]] = Field(
        default=[],
        max_length=MAX_CURRICULA,
        title="Only these curricula",
        description="One to a line, as in fa1+fa2>fb1>fb3>fc1. They take the place of the task "
        "sizes. Leave it empty for every possible order.",
    )
    curriculum_groups: list[Label] = Field(
        default=[],
        max_length=MAX_CURRICULA,
        title="Their groups",
        description="Optional. A line for each of those curricula, such as best or worst, for "
        "the export.",
    )
    names: list[Label] = Field(
        default=["Miller", "Jones", "Davis", "Wilson", "Brown"],
        description="One to a line. They are given in order of introduction, so that no name is "
        "tied to a shape. Leave it empty to show the classes' real names.",
    )

    allocation: Literal["balanced", "staged"] = Field(
        default="balanced",
        description="balanced: people are spread evenly over the curricula. staged: they come in "
        "four stages that drop the poorer curricula, and a fifth that confirms the winner. The "
        "settings below are for staged, and cannot change once someone has begun.",
    )
    participants: int = Field(
        default=120,
        ge=12,
        le=MAX_STAGED_PARTICIPANTS,
        title="Participants in all",
        description="Usable finishers. This takes the place of the places per condition.",
    )
    confirmation_participants: int | None = Field(
        default=None,
        ge=4,
        le=MAX_STAGED_PARTICIPANTS,
        title="Of those, in the confirmation",
        description="Half get the winner, and half the control. Leave it empty for a third.",
    )
    control: str = Field(
        default="",
        max_length=2500,
        description="The curriculum that the winner must beat, such as the one that you use now. "
        "Leave it empty for a fresh random one for each person.",
    )
    search_score: Literal["alpha", "mean"] = Field(
        default="alpha",
        title="Score",
        description="alpha: accuracy in the last test. mean: the mean accuracy of all the tests.",
    )
    machine_rankings: RankingTable = Field(
        default="",
        description="Optional. A table with the columns source, curriculum and score, where higher "
        "is better. The model learns from the people how far to trust each source.",
    )
    search_seed: int = Field(
        default=0,
        ge=0,
        lt=2**32,
        description="It picks the first stage's curricula, and breaks ties.",
    )

    training_s: float = Field(
        default=30,
        ge=0.1,
        le=600,
        title="Training per class (s)",
        description="How long each new class is studied.",
    )
    training_instances: int = Field(
        default=3, ge=1, le=6, description="Rendered objects turn side by side."
    )
    turn_s: float = Field(
        default=3,
        ge=1,
        le=60,
        title="One full turn (s)",
        description="How slowly rendered objects turn.",
    )
    slideshow_images: int = Field(
        default=10,
        ge=1,
        le=100,
        description="Imported images are shown one after another, this many per class. The test "
        "uses the others.",
    )
    split_seed: int = Field(
        default=0, ge=0, lt=2**32, description="It picks the imported images for the slideshow."
    )
    flash_ms: int = Field(
        default=500,
        ge=0,
        le=5000,
        title="Attention flash (ms)",
        description="Once per task a small shape flashes and must be reported. 0 turns this off.",
    )

    practice_trials: int = Field(
        default=3,
        ge=0,
        le=20,
        description="On everyday solids, with feedback, before the first task.",
    )
    test_trials_per_class: int = Field(
        default=10, ge=1, le=100, description="In each test, for every class learnt so far."
    )
    catch_trials_per_task: int = Field(
        default=1,
        ge=0,
        le=10,
        description="Everyday solids, mixed into each test, that anyone attentive gets right.",
    )
    fixation_ms: int = Field(
        default=2000,
        ge=200,
        le=10_000,
        title="Fixation cross (ms)",
        description="It shows where the image is about to be.",
    )
    image_ms: int = Field(
        default=200,
        ge=16,
        le=10_000,
        title="Image (ms)",
        description="The screen shows it for the nearest whole number of frames.",
    )
    mask_ms: int = Field(
        default=0,
        ge=0,
        le=10_000,
        title="Mask (ms)",
        description="Random coloured patches follow the image at once, to stop its afterimage. "
        "0 turns this off.",
    )
    blank_ms: int = Field(
        default=200,
        ge=0,
        le=10_000,
        title="Blank before the choice (ms)",
        description="It follows the image, or the mask.",
    )
    image_height_px: int = Field(
        default=480,
        ge=100,
        le=2160,
        title="Image height (px)",
        description="For degrees of visual angle, see Screen and device.",
    )

    @property
    def group_of(self) -> dict[str, str]:
        """Maps each listed curriculum, spelt as a condition, to its group."""
        listed = (curricula.write(curricula.parse(text)) for text in self.curricula)
        return dict(zip(listed, self.curriculum_groups, strict=False))

    @property
    def may_open_with_one_class(self) -> bool:
        if self.curricula:
            return any(len(curricula.parse(text)[0]) == 1 for text in self.curricula)
        return self.task_sizes[0] == 1

    @field_validator("classes", "names")
    @classmethod
    def _has_no_repeats(cls, entries: list[str]) -> list[str]:
        if len({entry.casefold() for entry in entries}) < len(entries):
            raise ValueError("Each entry must be different.")
        return entries

    @model_validator(mode="before")
    @classmethod
    def _fit_outcome(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A primary outcome that the researcher has not edited follows the design."""
        defaults = (BALANCED_OUTCOME, ALPHA_OUTCOME, MEAN_OUTCOME)
        if values.get("primary_outcome", BALANCED_OUTCOME) not in defaults:
            return values
        staged = MEAN_OUTCOME if values.get("search_score") == "mean" else ALPHA_OUTCOME
        is_staged = values.get("allocation") == "staged"
        return values | {"primary_outcome": staged if is_staged else BALANCED_OUTCOME}

    @model_validator(mode="after")
    def _groups_fit(self) -> Self:
        if len(self.curriculum_groups) not in (0, len(self.curricula)):
            raise ValueError("Give one group for each listed curriculum, or none at all.")
        return self

    @model_validator(mode="after")
    def _image_fits(self) -> Self:
        if self.image_height_px > self.min_window_height_px:
            raise ValueError("The least window height must be at least the image height.")
        return self


SEARCH_SETTINGS = frozenset(
    {
        *("allocation", "participants", "confirmation_participants", "control"),
        *("search_score", "machine_rankings", "search_seed"),
    }
)
