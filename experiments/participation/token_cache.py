"""Keeps in memory, by token, the parts of a run that never change between requests."""

import threading
from typing import NamedTuple

from cachetools import LRUCache, cached

from experiments.errors import ApiError
from experiments.models import Resumption, StoredPlan
from experiments.paradigms.common.plans import Plan
from experiments.paradigms.interface import Paradigm

# This many take about 100 MB, and are enough for a thousand people in the default study.
MAX_TRIALS_KEPT = 150_000


class CachedRun(NamedTuple):
    participation_id: int
    # The token that was issued at enrolment has no resumption.
    resumption_id: int | None
    paradigm: Paradigm
    # The plan's `page` is left out. Threads share the plan, so nothing may change it.
    plan: Plan
    # Each trial index and each step maps to the number and name of its phase.
    phase_of: dict[int | str | None, tuple[int, str]]


def wrong_token() -> ApiError:
    return ApiError("wrong_token", "The request needs a participant's bearer token.", 401)


@cached(LRUCache(MAX_TRIALS_KEPT, lambda run: len(run.plan.trials)), lock=threading.Lock())
def look_up(token: str) -> CachedRun:
    plans = StoredPlan.objects.select_related("participation__study")
    stored, resumption = plans.filter(participation__token=token).first(), None
    if stored is None and (resumption := Resumption.objects.filter(token=token).first()):
        stored = resumption.participation.stored_plan
    if stored is None:
        raise wrong_token()
    plan = Plan.model_validate_json(stored.json)
    plan.page, paradigm = {}, stored.participation.study.paradigm
    phase_of: dict[int | str | None, tuple[int, str]] = {}
    for number, phase in enumerate(paradigm.phases(plan)):
        phase_of |= dict.fromkeys([*phase.trial_indices, *phase.steps], (number, phase.name))
    return CachedRun(stored.pk, resumption.pk if resumption else None, paradigm, plan, phase_of)
