"""What a teaching plan remembers about its person, beside their trials."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from experiments.paradigms.common.plans import Plan

TEACHING_KINDS = ("study", "teach")
TEST_KINDS = ("test", "old_test")


class Criterion(NamedTuple):
    """Teaching ends once `right` of the last `trials` answers are right."""

    right: int
    trials: int

    def is_met(self, outcomes: Sequence[bool]) -> bool:
        return len(outcomes) >= self.trials and sum(outcomes[-self.trials :]) >= self.right


class Details(BaseModel):
    """This is stored as `Plan.details`. Images are given by id."""

    seed: int = 0
    # The buttons are kept here too, since a study trial has only one of them.
    choices: dict[str, str] = {}
    criterion: Criterion | None = None
    # A fixed order, and its blocks, wait here while a criterion may still cut them short.
    sequence: list[int] = []
    blocks: list[int | None] = []
    # An adaptive teacher keeps to these images, if the design limits them.
    allowed: list[int] = []
    # Where parts take their roles for each person, an image's class is this and not its own.
    classes: dict[int, str] = {}
    fixation_ms: int = 0
    mask_ms: int = 0
    rest_s: int = 0


def teaching_end(plan: Plan) -> int:
    """Returns the index that follows the last teaching trial decided so far."""
    end = len(plan.trials)
    while end and plan.trials[end - 1].kind in TEST_KINDS:
        end -= 1
    return end


def first_test_index(plan: Plan) -> int | None:
    end = teaching_end(plan)
    return end if end < len(plan.trials) else None
