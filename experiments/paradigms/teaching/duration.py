"""Estimates how long a design takes, and gives the other numbers that its texts may quote."""

import math

from experiments.paradigms.interface import Placeholders
from experiments.teachers import TEACHERS

from .settings import Settings

# The ALTA paper's people took 12 s over each of ten examples. The other times are guesses.
READING_S = 90
SLOW_EXAMPLE_S, LATER_EXAMPLE_S, REVIEWING_S = 12, 5, 2
TESTING_S_PER_TRIAL = 4
REST_BEYOND_SHORTEST_S = 10
# People dwell on the first examples, and on all of a small set that was chosen for them.
SLOW_EXAMPLES, SLOW_EXAMPLES_OF_A_SET = 10, 50


def placeholders(settings: Settings, condition: str) -> Placeholders:
    quoted = {"teaching_trials", "study_trials", "test_trials", "pretest_trials"}
    right, trials = settings.criterion or (0, 0)
    return {
        **settings.model_dump(include=quoted),
        "criterion_right": right,
        "criterion_trials": trials,
        "minutes": math.ceil(estimate_s(settings) / 60),
    }


def estimate_s(settings: Settings) -> float:
    """This is for the longest condition, and for someone who never reaches any criterion."""
    count, arms = settings.teaching_trials, settings.arms
    teaches_sets = all(arm.teacher in TEACHERS for arm in arms)
    slow = min(count, SLOW_EXAMPLES_OF_A_SET if teaches_sets else SLOW_EXAMPLES)
    later_s = LATER_EXAMPLE_S + REVIEWING_S * any(arm.review for arm in arms)
    tests = settings.pretest_trials + settings.test_trials + settings.old_test_trials
    rests = max(count - 1, 0) // settings.block_trials if settings.block_trials else 0

    def showing_s(image_ms: int | None) -> float:
        return (settings.fixation_ms + image_ms + settings.mask_ms) / 1000 if image_ms else 0

    return (
        READING_S
        + slow * SLOW_EXAMPLE_S
        + (count - slow) * later_s
        + count * showing_s(settings.teaching_image_ms)
        + rests * (settings.rest_s + REST_BEYOND_SHORTEST_S)
        + tests * (TESTING_S_PER_TRIAL + showing_s(settings.test_image_ms))
    )
