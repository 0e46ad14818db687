"""A plan that is made in the admin is simulated by a job, and stored."""

from django.contrib.auth.models import User

from analysis.models import StudyPlan
from jobs.running import Attempt

from . import assumptions
from .options import Options, Pilot


def start(options: Options, pilot: Pilot | None, owner: User | None) -> StudyPlan:
    assumed = assumptions.resolve(options, pilot)
    title = f"A {assumed.paradigm} study of {', '.join(map(str, assumed.participants))} people"
    plan = StudyPlan(owner=owner, title=title, options=options.model_dump())
    plan.pilot = pilot and pilot.model_dump()
    plan.start_job("plan_study", "plan_id")
    return plan


def run(attempt: Attempt, plan_id: int) -> None:
    # The module `plans` is slow to import, and the admin loads this one at start-up.
    from . import plans

    plan = StudyPlan.objects.get(pk=plan_id)
    pilot = Pilot(**plan.pilot) if plan.pilot else None
    plan.results = plans.simulate(
        assumptions.resolve(Options(**plan.options), pilot), attempt.report
    )
    plan.save(update_fields=["results"])
