"""Checks options in the same words, whether they come from a command, a file or a notebook."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_origin

import pydantic
from pydantic_core import ErrorDetails

from core.errors import InputError

Model = TypeVar("Model", bound=pydantic.BaseModel)

# A flag that can be repeated has a singular name, which a notebook's keyword may have too.
SINGULARS = {
    "learners": "learner",
    "designers": "designer",
    "curricula": "curriculum",
    "teachers": "teacher",
    "learner_models": "learner_model",
    "hypothesis_spaces": "hypothesis_space",
    "recall_learners": "recall_learner",
}


def from_keywords(model: type[Model], keywords: Mapping[str, Any]) -> Model:
    """Build the options from keywords that are named like a command's flags.

    One text stands for a list of one, as in `learner="ewc"`.
    """
    lists = {
        name for name, info in model.model_fields.items() if get_origin(info.annotation) is list
    }
    plurals = {SINGULARS[name]: name for name in lists & SINGULARS.keys()}
    values: dict[str, Any] = {}
    for keyword, value in keywords.items():
        name = plurals.get(keyword, keyword)
        if name not in model.model_fields:
            known = ", ".join(sorted(model.model_fields))
            raise InputError(f"There is no option {keyword!r}. Use {known}.")
        if name in values:
            raise InputError(f"Give {SINGULARS[name]} or {name}, but not both.")
        values[name] = [value] if name in lists and isinstance(value, str) else value
    try:
        return model(**values)
    except pydantic.ValidationError as error:
        raise InputError(describe_errors(error)) from None


def describe_errors(error: pydantic.ValidationError, at_most: int = 3) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))[:100]}: {describe(problem)}".removeprefix(": ")
        for problem in error.errors()[:at_most]
    )


def describe(problem: ErrorDetails) -> str:
    if problem["type"] == "string_pattern_mismatch":
        # Pydantic's message would quote the regular expression.
        return f"{problem['input'][:60]!r} is not written in the way that is expected."
    return problem["msg"].removeprefix("Value error, ")[:300]
