"""The history pool: the examples that a participant has answered, until their test begins."""

from django.db.models import Q
from pydantic import BaseModel

from experiments.errors import ApiError
from experiments.models import Event, Participation, Trial
from experiments.paradigms.common.plans import Plan
from experiments.paradigms.common.showing import ImagePlace, image_places
from experiments.paradigms.interface import Paradigm


class Example(BaseModel):
    trial_index: int
    label: str
    image: ImagePlace


class HistoryPool(BaseModel):
    examples: list[Example]


def open_pool(participation: Participation) -> HistoryPool:
    answered = {
        *participation.trials.values_list("index", flat=True),
        *participation.skipped_trials,
    }
    plan = participation.refresh_plan()
    if not plan.pool:
        raise ApiError("no_pool", "This condition has no history pool.", 404)
    require_before_test(participation.study.paradigm, plan, participation.pk)
    places = image_places(plan, 0, len(plan.trials))
    return HistoryPool(
        examples=[
            Example(trial_index=index, label=plan.trials[index].true_label, image=places[index])
            for index in plan.pool
            if index in answered
        ]
    )


def require_before_test(paradigm: Paradigm, plan: Plan, participation_id: int) -> None:
    if has_begun_test(paradigm, plan, participation_id):
        raise ApiError("pool_closed", "The examples cannot be seen once the test has begun.")


def has_begun_test(paradigm: Paradigm, plan: Plan, participation_id: int) -> bool:
    first, own = paradigm.hides_examples_from(plan), Q(participation=participation_id)
    return first is not None and (
        Event.objects.filter(own, kind="showing", trial_index__gte=first).exists()
        or Trial.objects.filter(own, index__gte=first).exists()
    )
