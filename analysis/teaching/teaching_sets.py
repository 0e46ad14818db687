"""This module chooses one teaching set from a table of features."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field

from experiments.teachers import (
    ADAPTIVE_TEACHERS,
    TEACHERS,
    hypotheses,
    pools,
    schedules,
    selection,
)
from experiments.teachers.parameters import Parameters, SpaceKind
from experiments.teachers.splitting import TEST_SHARE

from . import feature_files
from .options import YOKED

DEFAULT_SIZE = 10


def _check_teacher(typed: str) -> str:
    teacher, elsewhere = typed.lower(), "Try it in a study, or with simulate_teaching."
    if teacher in TEACHERS:
        return teacher
    why = f"There is no teacher {teacher!r}."
    if teacher.removesuffix(YOKED) in ADAPTIVE_TEACHERS:
        why = (
            f"{teacher} has no set to write, because an adaptive teacher chooses for each person "
            f"while they learn. {elsewhere}"
        )
    elif schedules.is_schedule(teacher):
        why = f"{teacher} is a schedule, which orders examples but does not choose. {elsewhere}"
    raise ValueError(f"{why} Use {', '.join(TEACHERS)}.")


class SetOptions(Parameters):
    target_class: str = ""
    teacher: Annotated[str, AfterValidator(_check_teacher)] = "alta"
    size: int | None = Field(default=None, ge=1)
    error: float | None = Field(default=None, ge=0, lt=1)
    hypothesis_space: SpaceKind = "random"
    test_share: float = Field(default=TEST_SHARE, ge=0, lt=1)
    seed: int = Field(default=0, ge=0)


class TeachingSet(NamedTuple):
    # The rows are in teaching order.
    table: pd.DataFrame
    summary: str
    warnings: list[str]


def choose(files: Sequence[str], examples: pools.Examples, options: SetOptions) -> TeachingSet:
    teacher, error = options.teacher, options.error
    size = options.size or (DEFAULT_SIZE if error is None else selection.load(teacher).max_size)
    target = feature_files.class_named(options.target_class, examples) or None
    rng = np.random.default_rng(options.seed)
    problem = pools.build_problem(examples, target, rng, options.test_share)
    lesson = selection.Lesson(hypotheses.draw(problem, options.hypothesis_space, rng), options)
    chosen, reached = selection.select(teacher, lesson, size, rng, error)
    rows = [(files[row], examples.classes[row]) for row in problem.pool.rows[chosen]]
    summary = (
        f"from a pool of {len(problem.pool)} ({len(problem.test)} held out, "
        f"{problem.dropped_count} dropped as misclassified). "
        f"The model learner's expected error on the pool is {reached:.3f}."
    )
    warnings = []
    if error is not None and reached > error:
        warnings.append(f"{len(rows)} examples did not reach an expected error of {error:g}.")
    return TeachingSet(pd.DataFrame(rows, columns=["file", "label"]), summary, warnings)
