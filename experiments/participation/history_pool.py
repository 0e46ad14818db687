"""The history pool: the examples that a participant has answered, until their test begins."""

from pydantic import BaseModel

from experiments.errors import ApiError
from experiments.models import Participation


class Example(BaseModel):
    trial_index: int
    label: str


class HistoryPool(BaseModel):
    examples: list[Example]


def open_pool(participation: Participation) -> HistoryPool:
    plan = participation.plan
    if not plan.pool:
        raise ApiError("no_pool", "This condition has no history pool.", 404)
    require_before_test(participation)
    answered = {
        *participation.trials.values_list("index", flat=True),
        *participation.skipped_trials,
    }
    return HistoryPool(
        examples=[
            Example(trial_index=index, label=plan.trials[index].true_label)
            for index in plan.pool
            if index in answered
        ]
    )


def require_before_test(participation: Participation) -> None:
    first = participation.study.paradigm.hides_examples_from(participation.plan)
    if first is not None and (
        participation.events.filter(kind="showing", trial_index__gte=first).exists()
        or participation.trials.filter(index__gte=first).exists()
    ):
        raise ApiError("pool_closed", "The examples cannot be seen once the test has begun.")
