"""What never changes about the holder of a token, kept in memory between their requests."""

import threading
from typing import NamedTuple

from cachetools import LRUCache, cached

from experiments.errors import RequestRefusedError
from experiments.models import Resumption, StoredPlan
from experiments.paradigms.common import phases
from experiments.paradigms.common.plans import Plan

# About 100 MB, for a thousand people under way in the default study.
MAX_TRIALS_KEPT = 150_000


class CachedRun(NamedTuple):
    participation_id: int
    # None for the run's own token.
    resumption_id: int | None
    # Without its page. Threads share it, so nothing may change it.
    plan: Plan
    # The number and name of the phase that each trial index, and each step, is in.
    phase_of: dict[int | str | None, tuple[int, str]]


def wrong_token() -> RequestRefusedError:
    return RequestRefusedError(
        "wrong_token", "The request needs a participant's bearer token.", 401
    )


@cached(LRUCache(MAX_TRIALS_KEPT, lambda holder: len(holder.plan.trials)), lock=threading.Lock())
def look_up(token: str) -> CachedRun:
    stored, resumption = StoredPlan.objects.filter(participation__token=token).first(), None
    if stored is None and (resumption := Resumption.objects.filter(token=token).first()):
        stored = resumption.participation.stored_plan
    if stored is None:
        raise wrong_token()
    plan = Plan.model_validate_json(stored.json)
    plan.page = {}
    phase_of: dict[int | str | None, tuple[int, str]] = {}
    for number, phase in enumerate(phases.list_phases(plan)):
        phase_of |= dict.fromkeys([*phase.trials, *phase.steps], (number, phase.name))
    return CachedRun(stored.pk, resumption.pk if resumption else None, plan, phase_of)
