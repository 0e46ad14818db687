"""A plan that is made in the admin is simulated by a job, and stored."""

from django.contrib.auth.models import User

from analysis.models import StudyPlan
from jobs.running import Attempt

from . import assumptions
from .options import Options, Outline, Pilot


def start(
    options: Options, pilot: Pilot | None, outline: Outline | None, owner: User | None
) -> StudyPlan:
    assumed = assumptions.resolve(options, pilot, outline)
    kind = "search for the best order with" if assumed.search else f"{assumed.paradigm} study of"
    title = f"A {kind} {' or '.join(map(str, assumed.participants))} people"
    plan = StudyPlan(owner=owner, title=title, options=options.model_dump())
    plan.options["design"] = outline and outline.model_dump()
    plan.pilot = pilot and pilot.model_dump()
    plan.start_job("plan_study", "plan_id")
    return plan


def run(attempt: Attempt, plan_id: int) -> None:
    # The module `plans` is slow to import, and the admin loads this one at start-up.
    from . import plans

    plan = StudyPlan.objects.get(pk=plan_id)
    pilot = Pilot(**plan.pilot) if plan.pilot else None
    options = dict(plan.options)
    outline = Outline(**design) if (design := options.pop("design", None)) else None
    assumed = assumptions.resolve(Options(**options), pilot, outline)
    plan.results = plans.simulate(assumed, attempt.report)
    plan.save(update_fields=["results"])
