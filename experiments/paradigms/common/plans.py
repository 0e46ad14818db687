"""A participant's plan: all that they will see and be asked, with the answer key."""

import hashlib
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from .material import Image


class PlannedTrial(BaseModel):
    task: int
    kind: Literal["test", "teach", "catch", "practice"]
    image_id: int
    true_class: str
    # The buttons, left to right: the label on each, and the class that it stands for.
    choices: dict[str, str]
    # None if the image stays until it is answered.
    requested_ms: float | None = None
    taught_in_task: int | None = None
    gives_feedback: bool = False

    @property
    def true_label(self) -> str:
        return next(label for label, name in self.choices.items() if name == self.true_class)


class Question(BaseModel):
    """Answered by an event of this `kind`. Questions with no task come before or after them all."""

    kind: Literal["calibration", "survey", "comprehension", "flash_report", "rating"]
    prompt: str = ""
    options: list[str]
    answer: str | None = None
    task: int | None = None
    # These are for a survey.
    form: str = "one choice"
    is_required: bool = True
    is_closing: bool = False


class Exposure(BaseModel):
    """A stretch of training."""

    task: int
    class_name: str
    label: str
    requested_ms: float


class Bundle(BaseModel):
    image_ids: list[int]
    # The hashes of further images, which follow those.
    explanations: list[str] = []
    is_shared: bool
    closes_at_test: bool = False


class Plan(BaseModel):
    trials: list[PlannedTrial] = []
    # Both are keyed by the step name that events quote.
    questions: dict[str, Question] = {}
    exposures: dict[str, Exposure] = {}
    bundles: dict[str, Bundle] = {}
    # The trials whose images can be reviewed, from their answers until the test begins.
    pool: list[int] = []
    # The parts of the condition, which the export gives as columns.
    factors: dict[str, str | int | bool | None] = {}
    # The only part that the browser gets, so it must never hold a test item's class.
    page: dict[str, Any] = {}
    # Set for a preview that starts part of the way through.
    first_phase: str = ""

    @property
    def first_test_index(self) -> int:
        return next(index for index, trial in enumerate(self.trials) if trial.kind == "test")

    def add_bundle(
        self,
        images: Sequence[Image],
        *,
        explanations: Sequence[str] = (),
        is_shared: bool = False,
        closes_at_test: bool = False,
    ) -> str:
        """Named by content, so that everyone who gets the same images gets the same URL."""
        hashes = [*(image.sha256 for image in images), *explanations]
        name = hashlib.sha256("".join(hashes).encode()).hexdigest()
        self.bundles[name] = Bundle(
            image_ids=[image.id for image in images],
            explanations=list(explanations),
            is_shared=is_shared,
            closes_at_test=closes_at_test,
        )
        return name


class Answer(NamedTuple):
    trial_index: int
    correct: bool
    flagged: bool


class RecordedEvent(NamedTuple):
    kind: str
    step: str
    duration_ms: float | None


class TaskResult(NamedTuple):
    task: int
    accuracy_seen: float | None
    accuracy_first: float | None
    trials_used: int
    trials_left_out: int
