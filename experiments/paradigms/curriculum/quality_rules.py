"""The quality rule that needs catch trials."""

from experiments.paradigms.common.quality_rules import FinishedRun, Rule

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
