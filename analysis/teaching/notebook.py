"""These functions do the work of the commands with the same names, and return data frames."""

import warnings
from typing import Any

import pandas as pd

from core.options import from_keywords
from core.tables.frames import PathOrFrame

from . import curves, feature_files, teaching_sets
from .options import Options


def select_examples(features: PathOrFrame, **options: Any) -> pd.DataFrame:
    """Choose a teaching set, and return the `file` and `label` of its examples in order.

    For example: `select_examples(features, target="ash", teacher="refined", size=10)`.
    """
    chosen = from_keywords(teaching_sets.SetOptions, _as_fields(options))
    found = teaching_sets.choose(*feature_files.read(features, warn=_warn), chosen)
    for warning in found.warnings:
        _warn(warning)
    return found.table


def simulate_teaching(features: PathOrFrame, **options: Any) -> pd.DataFrame:
    """Return each teacher's expected error on simulated learners, by the number of examples.

    For example: `simulate_teaching(features, target="ash", teacher=["random", "alta"])`.
    """
    chosen = from_keywords(Options, _as_fields(options))
    _, examples = feature_files.read(features, warn=_warn)
    target = feature_files.class_named(chosen.target_class, examples)
    chosen = chosen.model_copy(update={"target_class": target})
    return curves.table(list(curves.simulate_learners(examples, chosen)), chosen)


def _as_fields(keywords: dict[str, Any]) -> dict[str, Any]:
    """Rename the keywords whose flags are not named like their fields."""
    fields = dict(keywords)
    if (target := fields.pop("target", None)) is not None:
        # A data frame's labels are often numbers, and class names are text.
        fields["target_class"] = str(target)
    for factor in ("b", "c"):
        if f"no_{factor}" in fields:
            fields[f"uses_{factor}"] = not fields.pop(f"no_{factor}")
    return fields


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=3)
