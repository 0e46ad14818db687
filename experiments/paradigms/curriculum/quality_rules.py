"""The quality rules that need catch trials or timed images."""

from experiments.paradigms.common.quality_rules import FinishedRun, Rule, reaches

from .settings import Settings


class CatchErrors(Rule[Settings]):
    name, title = "catch", "Failed catch trials"

    def describe(self, settings: Settings) -> str | None:
        limit = settings.flag_catch_errors
        return f"{limit} or more catch trials are answered wrongly." if limit else None

    def check(self, settings: Settings, run: FinishedRun) -> str | None:
        outcomes = [
            r.correct for r in run.responses if r.trial.kind == "catch" and not r.is_flagged
        ]
        if settings.flag_catch_errors and outcomes.count(False) >= settings.flag_catch_errors:
            return f"{outcomes.count(False)} of {len(outcomes)} catch trials were wrong."
        return None


class BadTiming(Rule[Settings]):
    name, title = "timing", "Bad timing"

    def describe(self, settings: Settings) -> str | None:
        percent = settings.flag_mistimed_percent
        return f"{percent}% or more of images are shown for the wrong time." if percent else None

    def check(self, settings: Settings, run: FinishedRun) -> str | None:
        count, total = sum(each.mistimed for each in run.responses), len(run.responses)
        if reaches(count, total, settings.flag_mistimed_percent):
            return f"{count} of {total} images were shown for the wrong time."
        return None
