"""A plan that is simulated by a job, and kept."""

from django.contrib.auth.models import User
from django.db import transaction

from analysis.models import StudyPlan
from jobs import lifecycle
from jobs.running import Attempt

from . import assumptions
from .options import Options, Pilot


@transaction.atomic
def start(options: Options, pilot: Pilot | None, owner: User | None) -> StudyPlan:
    assumed = assumptions.resolve(options, pilot)
    title = f"A {assumed.paradigm} study of {', '.join(map(str, assumed.participants))} people"
    plan = StudyPlan.objects.create(
        owner=owner, title=title, options=options.model_dump(), pilot=pilot and pilot.model_dump()
    )
    key = f"plan_study-{plan.pk}"
    plan.job = lifecycle.enqueue(
        "plan_study", {"plan_id": plan.pk}, key=key, title=title, owner=owner
    )
    plan.save(update_fields=["job"])
    return plan


def run(attempt: Attempt, plan_id: int) -> None:
    # It is slow to import, and the admin loads this module at start-up.
    from . import plans

    plan = StudyPlan.objects.get(pk=plan_id)
    assumed = assumptions.resolve(
        Options(**plan.options), Pilot(**plan.pilot) if plan.pilot else None
    )
    plan.results = plans.simulate(assumed, attempt.report)
    plan.save(update_fields=["results"])
