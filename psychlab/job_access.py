"""What each kind of job needs access to. It can be run or retried after its owner has left."""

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

# An account, the rows that it must be able to reach, and in what role.
Need = tuple[Any, Iterable[Model], Role]


def _rows(model: type[Model], path: str, argument: str, role: Role) -> Callable[[Job], Need]:
    """For a job that serves a team, and whose owner is whoever last asked for it."""

    def need(job: Job) -> Need:
        return job.owner, model._default_manager.filter(**{path: job.arguments[argument]}), role

    return need


def _simulation(model: Any, argument: str) -> Callable[[Job], Need]:
    """Its results go to its maker, whoever retries its job."""

    def need(job: Job) -> Need:
        work = model.objects.filter(pk=job.arguments[argument], features__isnull=False).first()
        return (work.owner, [work.features.stimulus_set], Role.VIEWER) if work else _nothing(job)

    return need


def _report(job: Job) -> Need:
    report = Report.objects.filter(pk=job.arguments["report_id"]).first()
    return (report.owner, stored.sources(report), Role.VIEWER) if report else _nothing(job)


def _nothing(job: Job) -> Need:
    return None, [], Role.VIEWER


# A kind that has an owner and is missing here does not run. A part goes by its whole job.
NEEDS: dict[str, Callable[[Job], Need]] = {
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
    # These hold all that they read: an upload, or the summary of a pilot.
    "import_upload": _nothing,
    "plan_study": _nothing,
}


def check(job: Job) -> None:
    """Raises PermissionDenied. A job with no owner is the site's own, or the command line's."""
    job = job.parent or job
    if job.owner is None:
        return
    user, rows, role = NEEDS[job.kind](job)
    for row in rows if user else ():
        if not has_role(user, row, role):
            raise PermissionDenied(f"{user} no longer has access to “{row}”, which this job needs.")
