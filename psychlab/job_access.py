"""Checks a job's access as it starts, since its owner may have left a team after queuing it."""

from collections.abc import Callable, Iterable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Model

from analysis.models import CurriculumSimulation, DesignerRun, Report, TeachingSimulation
from analysis.reports import stored
from core.access import Role, has_role
from experiments.models import Study
from jobs.models import Job
from stimuli.models import StimulusSet

# A requirement is an account, some rows, and the role that the account must have for them.
Requirement = tuple[Any, Iterable[Model], Role]


def _rows(model: type[Model], path: str, argument: str, role: Role) -> Callable[[Job], Requirement]:
    """Require the role of the job's owner, who is the team member that last asked for the job."""

    def requirement(job: Job) -> Requirement:
        return job.owner, model._default_manager.filter(**{path: job.arguments[argument]}), role

    return requirement


def _simulation(model: Any, argument: str) -> Callable[[Job], Requirement]:
    """Require access of the simulation's owner, who gets its results whoever retries the job."""

    def requirement(job: Job) -> Requirement:
        run = model.objects.filter(pk=job.arguments[argument], features__isnull=False).first()
        return (run.owner, [run.features.stimulus_set], Role.VIEWER) if run else _nothing(job)

    return requirement


def _report(job: Job) -> Requirement:
    report = Report.objects.filter(pk=job.arguments["report_id"]).first()
    return (report.owner, stored.sources(report), Role.VIEWER) if report else _nothing(job)


def _superuser(job: Job) -> Requirement:
    if job.owner and not job.owner.is_superuser:
        raise PermissionDenied(f"{job.owner} is no longer a superuser, which this job needs.")
    return _nothing(job)


def _nothing(job: Job) -> Requirement:
    return None, [], Role.VIEWER


# A job with an owner fails if its kind is missing here. A child job is checked as its parent.
REQUIREMENTS: dict[str, Callable[[Job], Requirement]] = {
    "render_set": _rows(StimulusSet, "pk", "set_id", Role.VIEWER),
    "extract_features": _rows(StimulusSet, "feature_sets", "features_id", Role.VIEWER),
    "prepare_design": _rows(StimulusSet, "design__preparation", "preparation_id", Role.VIEWER),
    "tend_recruitment": _rows(Study, "recruitments", "recruitment_id", Role.EDITOR),
    "simulate_participants": _rows(Study, "pk", "study_id", Role.EDITOR),
    "build_demo_report": _rows(Study, "pk", "study_id", Role.EDITOR),
    "simulate_teaching": _simulation(TeachingSimulation, "simulation_id"),
    "simulate_curricula": _simulation(CurriculumSimulation, "work_id"),
    "design_curricula": _simulation(DesignerRun, "work_id"),
    "build_report": _report,
    "free_storage": _superuser,
    # This job counts everyone's files, and the page shows each person only their own.
    "measure_storage": _nothing,
    # These jobs read only their own input, such as an upload or the summary of a pilot.
    "import_upload": _nothing,
    "plan_study": _nothing,
    "render_questions": _nothing,
}


def check(job: Job) -> None:
    """Raise PermissionDenied if access is lost. The site's and commands' jobs have no owner."""
    job = job.parent or job
    if job.owner is None:
        return
    user, rows, role = REQUIREMENTS[job.kind](job)
    for row in rows if user else ():
        if not has_role(user, row, role):
            raise PermissionDenied(f"{user} no longer has access to “{row}”, which this job needs.")
