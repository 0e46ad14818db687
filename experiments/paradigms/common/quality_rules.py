"""Quality rules. None looks at a condition or at test accuracy, which would bias the result."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean, pstdev
from typing import NamedTuple

from .plans import Plan
from .settings import CommonSettings

LEAST_TESTS = 10
# People's response times spread by a fifth of their mean or more.
LEAST_SPREAD = 0.05
# A frame or two of every image can go missing, and clocks drift.
LEAST_SHARE_OF_SHOWING_TIME = 0.8
TITLES = {
    "catch": "Failed catch trials",
    "fast": "Answers too fast",
    "same_button": "One button throughout",
    "away": "Time away",
    "timing": "Bad timing",
    "automation": "Signs of automation",
}


class Response(NamedTuple):
    trial_index: int
    response: str
    correct: bool
    rt_ms: float
    input_method: str
    mistimed: bool
    is_flagged: bool


class Conduct(NamedTuple):
    responses: Sequence[Response]
    away_s: float
    duration_s: float
    is_automated_browser: bool


def describe_rules(settings: CommonSettings) -> dict[str, str]:
    """The rules that are on, in words."""
    catches, mistimed = _own_thresholds(settings)
    fast, same = settings.flag_fast_percent, settings.flag_same_button_percent
    words = {
        "catch": catches and f"{catches} or more catch trials are answered wrongly.",
        "fast": fast and f"{fast}% or more of test answers take under {settings.flag_fast_ms} ms.",
        "same_button": same
        and f"{same}% or more of at least {LEAST_TESTS} test answers are on one button.",
        "away": settings.flag_away_s
        and f"The tab is hidden or closed for {settings.flag_away_s} s or more in all.",
        "timing": mistimed and f"{mistimed}% or more of images are shown for the wrong time.",
        "automation": settings.flag_automation
        and "The browser says that it is remote-controlled; a press is made by a script; the "
        f"standard deviation of response times is under {LEAST_SPREAD:.0%} of their mean; or "
        f"the run takes under {LEAST_SHARE_OF_SHOWING_TIME:.0%} of the time its images need.",
    }
    return {rule: text for rule, text in words.items() if isinstance(text, str)}


def broken(settings: CommonSettings, plan: Plan, conduct: Conduct) -> Iterator[tuple[str, str]]:
    """Each rule that was broken, and how."""
    given, (most_catches, mistimed_percent) = conduct.responses, _own_thresholds(settings)
    tests = [each for each in given if plan.trials[each.trial_index].kind == "test"]

    catches = [e for e in given if plan.trials[e.trial_index].kind == "catch" and not e.is_flagged]
    wrong = sum(not each.correct for each in catches)
    if most_catches and wrong >= most_catches:
        yield "catch", f"{wrong} of {len(catches)} catch trials were wrong."

    fast = sum(each.rt_ms < settings.flag_fast_ms for each in tests)
    if _reaches(fast, len(tests), settings.flag_fast_percent):
        yield "fast", f"{fast} of {len(tests)} test answers took under {settings.flag_fast_ms} ms."

    buttons = Counter(
        list(plan.trials[each.trial_index].choices.values()).index(each.response) for each in tests
    )
    same = max(buttons.values(), default=0)
    if len(tests) >= LEAST_TESTS and _reaches(same, len(tests), settings.flag_same_button_percent):
        yield "same_button", f"{same} of {len(tests)} test answers were on one button."

    if settings.flag_away_s and conduct.away_s >= settings.flag_away_s:
        yield "away", f"The tab was hidden or closed for {conduct.away_s:.0f} s."

    timed = [each for each in given if plan.trials[each.trial_index].requested_ms]
    mistimed = sum(each.mistimed for each in timed)
    if _reaches(mistimed, len(timed), mistimed_percent):
        yield "timing", f"{mistimed} of {len(timed)} images were shown for the wrong time."

    if settings.flag_automation and (signs := list(_signs_of_automation(plan, conduct))):
        yield "automation", " ".join(signs)


def _signs_of_automation(plan: Plan, conduct: Conduct) -> Iterator[str]:
    given = conduct.responses
    if conduct.is_automated_browser:
        yield "The browser said that it was remote-controlled."
    if scripted := sum(each.input_method not in ("keyboard", "pointer") for each in given):
        yield f"{scripted} of {len(given)} presses were made by a script."
    times_ms = [each.rt_ms for each in given]
    if len(given) >= LEAST_TESTS and pstdev(times_ms) <= LEAST_SPREAD * fmean(times_ms):
        yield f"Nearly every answer took {fmean(times_ms):.0f} ms."
    training_ms = sum(each.requested_ms for each in plan.exposures.values())
    needed_s = (training_ms + sum(each.requested_ms or 0 for each in plan.trials)) / 1000
    if conduct.duration_s < LEAST_SHARE_OF_SHOWING_TIME * needed_s:
        yield f"The run took {conduct.duration_s:.0f} s, and its images need {needed_s:.0f} s."


def _own_thresholds(settings: CommonSettings) -> tuple[int | None, int | None]:
    """Only a paradigm with catch trials, or with timed images, has these settings."""
    return (
        getattr(settings, "flag_catch_errors", None),
        getattr(settings, "flag_mistimed_percent", None),
    )


def _reaches(count: int, total: int, percent: int | None) -> bool:
    return bool(percent and count and 100 * count >= percent * total)
