"""What never changes about the holder of a token, kept in memory between their requests."""

import threading
from typing import NamedTuple

from cachetools import LRUCache, cached

from .models import Resumption, StoredPlan
from .paradigms import phases
from .paradigms.plans import Plan
from .refusals import Refusal

# About 100 MB, for a thousand people under way in the default study.
MAX_TRIALS_KEPT = 150_000


class Holder(NamedTuple):
    participation_id: int
    # None for the run's own token.
    resumption_id: int | None
    # Without its page. Threads share it, so nothing may change it.
    plan: Plan
    # The number and name of the phase that each trial index, and each step, is in.
    phase_of: dict[int | str | None, tuple[int, str]]


def wrong_token() -> Refusal:
    return Refusal("wrong_token", "The request needs a participant's bearer token.", 401)


@cached(LRUCache(MAX_TRIALS_KEPT, lambda holder: len(holder.plan.trials)), lock=threading.Lock())
def of(token: str) -> Holder:
    stored, resumption = StoredPlan.objects.filter(participation__token=token).first(), None
    if stored is None and (resumption := Resumption.objects.filter(token=token).first()):
        stored = resumption.participation.stored_plan
    if stored is None:
        raise wrong_token()
    plan = Plan.model_validate_json(stored.json)
    plan.page = {}
    phase_of: dict[int | str | None, tuple[int, str]] = {}
    for number, phase in enumerate(phases.of(plan)):
        phase_of |= dict.fromkeys([*phase.trials, *phase.steps], (number, phase.name))
    return Holder(stored.pk, resumption.pk if resumption else None, plan, phase_of)
