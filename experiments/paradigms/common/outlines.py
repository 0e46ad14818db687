"""An outline of what a participant goes through. The admin draws it, and adds up its times."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple


class Screen(NamedTuple):
    kind: Literal["fixation", "image", "mask", "blank", "choice", "question", "feedback"]
    # A screen without a duration stays until it is answered.
    duration_ms: int | None = None


class Step(NamedTuple):
    title: str
    detail: str = ""
    # A step that has no time of its own is counted in another.
    duration_s: float = 0
    kind: Literal["reading", "training", "test"] = "reading"
    # These make up one of the step's trials.
    screens: Sequence[Screen] = ()


def timed_trial(fixation_ms: int, image_ms: int, mask_ms: int, blank_ms: int) -> list[Screen]:
    shown = [Screen("fixation", fixation_ms), Screen("image", image_ms)]
    shown += [Screen("mask", mask_ms), Screen("blank", blank_ms)]
    return [*(each for each in shown if each.duration_ms), Screen("choice")]


def whole_minutes(steps: Iterable[Step]) -> int:
    # The inner rounding removes float error.
    return math.ceil(round(sum(step.duration_s for step in steps) / 60, 9))
