"""Compares teachers within exemplar learners, which is sharper than comparing their error bars."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from experiments.teachers.pools import Floats

from . import curves
from .options import YOKED, Options


def exemplar_errors(learners: Sequence[Floats], options: Options) -> pd.DataFrame:
    """Give a row for each learner, and a column for each teacher and size, in the first space."""
    keys = curves.keys(options).head(np.size(learners[0]))
    is_wanted = (keys.learner_model == "exemplar") & (
        keys.hypothesis_space == options.hypothesis_spaces[0]
    )
    return pd.DataFrame(
        np.reshape(learners, (len(learners), -1))[:, is_wanted],
        columns=pd.MultiIndex.from_frame(keys.loc[is_wanted, ["teacher", "size"]]),
    )


def summary(learners: Sequence[Floats], options: Options) -> pd.DataFrame:
    """Give each teacher's error at the largest size, and its differences from its controls."""
    errors, size = exemplar_errors(learners, options), options.max_size

    def against(teacher: str, control: str) -> str:
        if teacher == control or (control, size) not in errors:
            return ""
        return describe_difference(errors[teacher, size] - errors[control, size])

    rows = [
        {
            "Teacher": teacher,
            "Error": f"{errors[teacher, size].mean():.3f}",
            "Minus random": against(teacher, "random"),
            "Minus its yoked control": against(teacher, teacher + YOKED),
        }
        for teacher in errors.columns.unique("teacher")
    ]
    table = pd.DataFrame(rows)
    return table.loc[:, (table != "").any()]


def caption(options: Options) -> str:
    spaces = f" Teachers that use hypotheses had {options.hypothesis_spaces[0]} spaces."
    return (
        f"The exemplar learner's test error after {options.max_size} examples. Differences are "
        "paired by learner, with 95% intervals that are not corrected for their number. A negative "
        f"one favours the teacher.{spaces if options.set_teachers else ''}"
    )


def describe_difference(differences: "pd.Series[float]") -> str:
    """Give the mean with its 95% interval, which one learner is too few for."""
    mean = differences.mean()
    if len(differences) < 2:
        return f"{mean:+.3f}"
    margin = stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences.to_numpy(float))
    return f"{mean:+.3f} [{mean - margin:+.3f}, {mean + margin:+.3f}]"
