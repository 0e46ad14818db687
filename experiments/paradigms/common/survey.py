"""The researcher's own questions, before or after the task."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from .plans import Question
from .texts import Label

MAX_QUESTIONS, MAX_OPTIONS = 50, 250
# This separates options that were ticked together.
SEPARATOR = " | "
NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,15})?")


class SurveyQuestion(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    prompt: Label = Field(default="", title="Question", validate_default=True)
    name: str = Field(
        default="",
        description="Such as age, which the export gives as the column survey_age.",
        validate_default=True,
    )
    asked: Literal["before", "after"] = Field(
        default="after", description="Before or after the task."
    )
    answer: Literal["one choice", "several choices", "number", "text"] = "one choice"
    options: list[Label] = Field(
        default=[], max_length=MAX_OPTIONS, description="For choices, one to a line."
    )
    is_required: bool = Field(default=False, title="Required")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,29}", self.name):
            raise ValueError(
                "A name has up to 30 small letters, digits and underscores, and begins with a "
                "letter."
            )
        if "choice" not in self.answer and self.options:
            raise ValueError(f"A {self.answer} has no options. Remove them, or ask for a choice.")
        if "choice" in self.answer and len(self.options) < 2:
            raise ValueError("A choice needs two or more options.")
        if len(set(self.options)) < len(self.options):
            raise ValueError("Each option must be different.")
        if self.answer == "several choices" and any("|" in each for each in self.options):
            raise ValueError("The export puts | between ticked options, so none can hold one.")
        return self

    @property
    def step(self) -> str:
        return f"survey-{self.name.replace('_', '-')}"

    def planned(self) -> Question:
        return Question(
            kind="survey",
            prompt=self.prompt,
            options=self.options,
            form=self.answer,
            is_required=self.is_required,
            is_closing=self.asked == "after",
        )


def _names_differ(questions: list[SurveyQuestion]) -> list[SurveyQuestion]:
    if len({each.name for each in questions}) < len(questions):
        raise ValueError("Each question needs a name of its own.")
    return questions


Survey = Annotated[
    list[SurveyQuestion], Field(max_length=MAX_QUESTIONS), AfterValidator(_names_differ)
]
read_survey = TypeAdapter[list[SurveyQuestion]](Survey).validate_python


def column_of(step: str) -> str:
    return step.replace("-", "_")


def accepts(question: Question, response: str) -> bool:
    if not response:
        return not question.is_required
    if question.form == "number":
        return bool(NUMBER.fullmatch(response))
    chosen = response.split(SEPARATOR) if question.form == "several choices" else [response]
    return question.form == "text" or set(chosen) <= set(question.options)
