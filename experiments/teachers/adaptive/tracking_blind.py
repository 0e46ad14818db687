"""This is `tracking` without the answers, which shows what choosing good examples gains alone."""

from .tracking import Tracking


class BlindTracking(Tracking):
    needs_answers = False

    def observe(self, example: int, answer: int | None) -> None:
        super().observe(example, None)
