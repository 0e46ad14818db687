"""A participant's plan: all that they will see and be asked, with the answer key."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from .material import Image


class TrialKind(NamedTuple):
    # Trials of this kind belong to the phase with this name.
    phase: str
    # Scored trials make up a participant's accuracy and bonus, and quality rules look at them.
    is_scored: bool = False


class PlannedTrial(BaseModel):
    # Tasks count from 1, and practice is task 0.
    task: int
    # The kind is a key of the paradigm's `trial_kinds`, of at most 10 characters.
    kind: str
    image_id: int
    true_class: str
    # Each button's label maps to the class that it stands for, from left to right.
    choices: dict[str, str]
    # An image without a requested duration stays until it is answered.
    requested_ms: float | None = None
    taught_in_task: int | None = None
    gives_feedback: bool = False
    # Blocks count from 1, and a rest comes between them.
    block: int | None = None

    @property
    def true_label(self) -> str:
        return next(label for label, name in self.choices.items() if name == self.true_class)


class Question(BaseModel):
    """An event of the same `kind` answers a question. One with no task is outside all tasks."""

    kind: str
    prompt: str = ""
    options: list[str]
    answer: str | None = None
    task: int | None = None
    # Only a survey's questions set the fields below.
    form: str = "one choice"
    is_required: bool = True
    is_closing: bool = False


class Exposure(BaseModel):
    """An exposure is a time for which one class is studied."""

    task: int
    class_name: str
    label: str
    requested_ms: float


class Bundle(BaseModel):
    image_ids: list[int]
    # Explanation images are given by hash, and follow the stimuli in the bundle.
    explanations: list[str] = Field(default_factory=list)
    is_shared: bool
    # The server refuses such a bundle once the paradigm hides its examples.
    closes_at_test: bool = False


class Extension(BaseModel):
    """Holds trials that were decided together, with their images. A plan grows by these."""

    # Factories are quicker than copied defaults, and an export reads an extension for each trial.
    trials: list[PlannedTrial] = Field(default_factory=list)
    bundles: dict[str, Bundle] = Field(default_factory=dict)
    # The history pool lists the trials whose images can be reviewed once they are answered.
    pool: list[int] = Field(default_factory=list)
    # Each kind maps to the most trials that may still be added. It is empty once all are decided.
    undecided: dict[str, int] = Field(default_factory=dict)

    def add_bundle(
        self,
        images: Sequence[Image],
        *,
        explanations: Sequence[str] = (),
        is_shared: bool = False,
        closes_at_test: bool = False,
        salt: str = "",
    ) -> str:
        """Names a bundle by its content and salt, so that the same images have the same URL."""
        hashes = [*(image.sha256 for image in images), *explanations, salt]
        name = hashlib.sha256("".join(hashes).encode()).hexdigest()
        self.bundles[name] = Bundle(
            image_ids=[image.id for image in images],
            explanations=list(explanations),
            is_shared=is_shared,
            closes_at_test=closes_at_test,
        )
        return name


class Plan(Extension):
    # Questions and exposures are keyed by the step name that events quote.
    questions: dict[str, Question] = {}
    exposures: dict[str, Exposure] = {}
    # Factors are the parts of the condition, which the export gives as columns.
    factors: dict[str, str | int | bool | None] = {}
    # The browser gets only `page`, which must therefore never hold a test item's class.
    page: dict[str, Any] = {}
    # The paradigm keeps here whatever else it needs to know about this person.
    details: dict[str, Any] = {}
    # A preview can start part of the way through, at this phase.
    first_phase: str = ""

    def trial_at(self, index: int | None) -> PlannedTrial:
        if index is None or index >= len(self.trials):
            last = len(self.trials) - 1
            raise ValueError(f"The plan has trials 0 to {last}, and no trial {index}.")
        return self.trials[index]

    @property
    def most_trials(self) -> int:
        return len(self.trials) + sum(self.undecided.values())

    def extend(self, extension: Extension) -> None:
        self.trials += extension.trials
        self.bundles |= extension.bundles
        self.pool += extension.pool
        self.undecided = extension.undecided

    def extended(self, *extensions: Extension) -> "Plan":
        """Extends a copy, since threads may share this plan."""
        parts = {"trials": [*self.trials], "bundles": {**self.bundles}, "pool": [*self.pool]}
        plan = self.model_copy(update=parts)
        for extension in extensions:
            plan.extend(extension)
        return plan


def require_on_offer(response: str, options: Sequence[str]) -> None:
    if response not in options:
        raise ValueError(f"The answer {response[:50]!r} is not on offer: {', '.join(options)}.")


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
