"""Keeps in memory, by token, the parts of a run that never change once they are decided."""

import threading
from dataclasses import dataclass

from cachetools import LRUCache, cached
from django.conf import settings

from experiments.errors import ApiError
from experiments.models import PlanExtension, Resumption, StoredPlan
from experiments.paradigms.common.plans import Plan
from experiments.paradigms.interface import Paradigm

# Behind a proxy each process meets everyone, so it keeps a full site's plans of the default study.
# A thousand of those take about 100 MB.
MAX_TRIALS_KEPT = 160 * max(settings.MOST_AT_ONCE, 1000)


@dataclass
class CachedRun:
    participation_id: int
    # This is the token of the enrolment. Unlike an id, it is never used again.
    own_token: str
    # The token that was issued at enrolment has no resumption.
    resumption_id: int | None
    # Only another browser's token, or a lab's ticket, can lose its right to see the run.
    can_be_closed: bool
    paradigm: Paradigm
    # The plan's `page` is left out. Threads share the plan, so it is replaced and never changed.
    plan: Plan
    # The plan had undecided trials at enrolment.
    is_tutored: bool
    # Each trial index and each step that was known at enrolment maps to its phase's name.
    phase_of: dict[int | str | None, str]
    phase_numbers: dict[str, int]

    def latest_plan(self) -> Plan:
        """Never call this after adding an extension that is not yet committed."""
        self.plan = plan = PlanExtension.add_to(self.plan, self.participation_id)
        return plan


def wrong_token() -> ApiError:
    return ApiError("wrong_token", "The request needs a participant's bearer token.", 401)


@cached(LRUCache(MAX_TRIALS_KEPT, lambda run: run.plan.most_trials), lock=threading.Lock())
def look_up(token: str) -> CachedRun:
    plans = StoredPlan.objects.select_related("participation__study", "participation__ticket")
    stored, resumption = plans.filter(participation__token=token).first(), None
    if stored is None and (resumption := Resumption.objects.filter(token=token).first()):
        stored = resumption.participation.stored_plan
    if stored is None:
        raise wrong_token()
    plan = Plan.model_validate_json(stored.json)
    plan.page, paradigm = {}, stored.participation.study.paradigm
    phases = paradigm.phases(plan)
    phase_of: dict[int | str | None, str] = {}
    for phase in phases:
        phase_of |= dict.fromkeys([*phase.trial_indices, *phase.steps], phase.name)
    return CachedRun(
        stored.pk,
        stored.participation.token,
        resumption.pk if resumption else None,
        bool(resumption or hasattr(stored.participation, "ticket")),
        paradigm,
        plan,
        bool(plan.undecided),
        phase_of,
        {phase.name: number for number, phase in enumerate(phases)},
    )
