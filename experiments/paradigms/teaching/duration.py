"""Estimates how long a design takes, and gives the other numbers that its texts may quote."""

from core.words import counted
from experiments.paradigms.common.outlines import Screen, Step, timed_trial, whole_minutes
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
        "minutes": whole_minutes(outline(settings, condition)),
    }


def outline(settings: Settings, condition: str) -> list[Step]:
    """This is for the longest condition, and for someone who never reaches any criterion."""
    screens, showing_s = _trial(settings, settings.test_image_ms)
    trial_s = TESTING_S_PER_TRIAL + showing_s
    steps = [Step("Instructions", "", READING_S)]
    if count := settings.pretest_trials:
        steps.append(Step("Pre-test", counted(count, "trial"), count * trial_s, "test", screens))
    if settings.teaching_trials:
        steps.append(_teaching(settings))
    counts = {"new image": settings.test_trials, "taught image": settings.old_test_trials}
    if total := sum(counts.values()):
        detail = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
        steps.append(Step("Test", detail, total * trial_s, "test", screens))
    return steps


def _teaching(settings: Settings) -> Step:
    count, arms = settings.teaching_trials, settings.arms
    teaches_sets = all(arm.teacher in TEACHERS for arm in arms)
    slow = min(count, SLOW_EXAMPLES_OF_A_SET if teaches_sets else SLOW_EXAMPLES)
    later_s = LATER_EXAMPLE_S + REVIEWING_S * any(arm.review for arm in arms)
    rests = (count - 1) // settings.block_trials if settings.block_trials else 0
    screens, showing_s = _trial(settings, settings.teaching_image_ms)
    duration_s = (
        slow * SLOW_EXAMPLE_S
        + (count - slow) * later_s
        + count * showing_s
        + rests * (settings.rest_s + REST_BEYOND_SHORTEST_S)
    )
    studied, asked = settings.study_trials, count - settings.study_trials
    parts = [
        f"{counted(studied, 'example')} to study" if studied else "",
        f"{'up to ' if settings.criterion else ''}{counted(asked, 'trial')} with feedback"
        if asked
        else "",
        counted(rests, "rest") if rests else "",
    ]
    detail = ", ".join(filter(None, parts))
    screens = [*screens, Screen("feedback")] if asked else []
    return Step("Teaching", detail, duration_s, "training", screens)


def _trial(settings: Settings, image_ms: int | None) -> tuple[list[Screen], float]:
    """Gives a trial's screens, and the seconds that a timed image adds to it."""
    if not image_ms:
        return [Screen("question")], 0
    times_ms = settings.fixation_ms, image_ms, settings.mask_ms
    return timed_trial(*times_ms, settings.blank_ms), sum(times_ms) / 1000
