"""The quality rules of every paradigm, which can add its own.

No rule may look at the condition or at test accuracy, because that would bias the result.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean, pstdev
from typing import Generic, NamedTuple, TypeVar

from .plans import Plan, PlannedTrial
from .settings import CommonSettings

MIN_ANSWERS = 10
# People's response times have a standard deviation of a fifth of their mean or more.
MIN_RT_SPREAD = 0.05
# The share is below 1 because each image can lose a frame or two, and clocks drift.
MIN_SHARE_OF_SHOWING_TIME = 0.8

S_contra = TypeVar("S_contra", bound=CommonSettings, contravariant=True)


class Response(NamedTuple):
    trial: PlannedTrial
    chosen_class: str
    correct: bool
    rt_ms: float
    input_method: str
    mistimed: bool
    is_flagged: bool


class FinishedRun(NamedTuple):
    plan: Plan
    responses: Sequence[Response]
    scored_responses: Sequence[Response]
    away_s: float
    duration_s: float
    is_automated_browser: bool


class Rule(ABC, Generic[S_contra]):
    # The name is stored and exported, and the title is shown in the admin.
    name: str
    title: str

    @abstractmethod
    def describe(self, settings: S_contra) -> str | None:
        """Says when the rule is broken, or returns None if the settings turn it off."""

    @abstractmethod
    def check(self, settings: S_contra, run: FinishedRun) -> str | None:
        """Says how this run broke the rule, or returns None if it did not."""


def reaches(count: int, total: int, percent: int | None) -> bool:
    return bool(percent and count and 100 * count >= percent * total)


class FastAnswers(Rule[CommonSettings]):
    name, title = "fast", "Answers too fast"

    def describe(self, settings: CommonSettings) -> str | None:
        if percent := settings.flag_fast_percent:
            return f"{percent}% or more of test answers take under {settings.flag_fast_ms} ms."
        return None

    def check(self, settings: CommonSettings, run: FinishedRun) -> str | None:
        limit_ms, total = settings.flag_fast_ms, len(run.scored_responses)
        count = sum(each.rt_ms < limit_ms for each in run.scored_responses)
        if reaches(count, total, settings.flag_fast_percent):
            return f"{count} of {total} test answers took under {limit_ms} ms."
        return None


class SameButton(Rule[CommonSettings]):
    name, title = "same_button", "One button throughout"

    def describe(self, settings: CommonSettings) -> str | None:
        if percent := settings.flag_same_button_percent:
            return f"{percent}% or more of at least {MIN_ANSWERS} test answers are on one button."
        return None

    def check(self, settings: CommonSettings, run: FinishedRun) -> str | None:
        presses = Counter(
            list(each.trial.choices.values()).index(each.chosen_class)
            for each in run.scored_responses
        )
        count, total = max(presses.values(), default=0), presses.total()
        if total >= MIN_ANSWERS and reaches(count, total, settings.flag_same_button_percent):
            return f"{count} of {total} test answers were on one button."
        return None


class TimeAway(Rule[CommonSettings]):
    name, title = "away", "Time away"

    def describe(self, settings: CommonSettings) -> str | None:
        limit_s = settings.flag_away_s
        return f"The tab is hidden or closed for {limit_s} s or more in all." if limit_s else None

    def check(self, settings: CommonSettings, run: FinishedRun) -> str | None:
        if settings.flag_away_s and run.away_s >= settings.flag_away_s:
            return f"The tab was hidden or closed for {run.away_s:.0f} s."
        return None


class Automation(Rule[CommonSettings]):
    name, title = "automation", "Signs of automation"

    def describe(self, settings: CommonSettings) -> str | None:
        text = (
            "The browser says that it is remote-controlled; a press is made by a script; the "
            f"standard deviation of response times is under {MIN_RT_SPREAD:.0%} of their mean; or "
            f"the run takes under {MIN_SHARE_OF_SHOWING_TIME:.0%} of the time its images need."
        )
        return text if settings.flag_automation else None

    def check(self, settings: CommonSettings, run: FinishedRun) -> str | None:
        return " ".join(self._signs(run)) or None if settings.flag_automation else None

    def _signs(self, run: FinishedRun) -> Iterator[str]:
        if run.is_automated_browser:
            yield "The browser said that it was remote-controlled."
        if count := sum(each.input_method not in ("keyboard", "pointer") for each in run.responses):
            yield f"{count} of {len(run.responses)} presses were made by a script."
        times_ms = [each.rt_ms for each in run.responses]
        if len(times_ms) >= MIN_ANSWERS and pstdev(times_ms) <= MIN_RT_SPREAD * fmean(times_ms):
            yield f"Nearly every answer took {fmean(times_ms):.0f} ms."
        training_ms = sum(each.requested_ms for each in run.plan.exposures.values())
        needed_s = (training_ms + sum(each.requested_ms or 0 for each in run.plan.trials)) / 1000
        if run.duration_s < MIN_SHARE_OF_SHOWING_TIME * needed_s:
            yield f"The run took {run.duration_s:.0f} s, and its images need {needed_s:.0f} s."


class BadTiming(Rule[S_contra]):
    """A paradigm with timed images adds this rule, and says where its settings have the limit."""

    name, title = "timing", "Bad timing"

    def __init__(self, percent_of: Callable[[S_contra], int | None]) -> None:
        self.percent_of = percent_of

    def describe(self, settings: S_contra) -> str | None:
        percent = self.percent_of(settings)
        return f"{percent}% or more of images are shown for the wrong time." if percent else None

    def check(self, settings: S_contra, run: FinishedRun) -> str | None:
        timed = [each.mistimed for each in run.responses if each.trial.requested_ms]
        if reaches(sum(timed), len(timed), self.percent_of(settings)):
            return f"{sum(timed)} of {len(timed)} images were shown for the wrong time."
        return None


COMMON_RULES = (FastAnswers(), SameButton(), TimeAway(), Automation())
