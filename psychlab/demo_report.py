"""Builds the demo's report, which compares simulated participants, learners and designers."""

from django.db import transaction

from analysis.continual import ORDER_FREE_LEARNERS, PAPER_LEARNERS
from analysis.continual.designers.options import DesignerOptions
from analysis.continual.options import SimulationOptions
from analysis.models import CurriculumSimulation, DesignerRun, Report
from analysis.reports import stored
from analysis.reports.options import Options
from analysis.sweeps import designer_runs, example_sets, simulations
from experiments.models import Participation, Study
from experiments.participation.simulation import Simulator
from jobs import foreground, lifecycle
from jobs.models import Job
from jobs.running import Attempt
from stimuli import features
from stimuli.models import FeatureSet

TITLE = "Simulated participants and machines on NOD"
# The paper had this many participants.
PARTICIPANTS = 242
DESIGNERS = ["designer", "designer-euclidean", "designer-transport", "random"]


def start(study: Study, features_name: str) -> Job:
    arguments = {"study_id": study.pk, "features_name": features_name}
    key = f"build_demo_report-{study.pk}-{features_name}"
    return lifecycle.enqueue(
        "build_demo_report", arguments, key=key, title=f"{TITLE}: data", owner=study.owner
    )


def run(attempt: Attempt, study_id: int, features_name: str) -> None:
    """Build the report. Each step stores its result, so an interrupted job resumes."""
    from analysis.reports.building import ReportRequest

    study = Study.objects.get(pk=study_id)
    if Report.objects.filter(title=TITLE, owner=study.owner).exists():
        return
    _simulate_participants(attempt, study)
    found = features.find(study.current_design().stimulus_set, features_name)
    runs = _start_machines(study, features.get_or_save(found))
    for each in runs:
        _run_here(attempt, each.job)
        each.refresh_from_db()
    request = ReportRequest([], [study], runs, options=Options(include_simulated=True), title=TITLE)
    stored.start(request, study.owner)


def _simulate_participants(attempt: Attempt, study: Study) -> None:
    finishers = study.participations.filter(mode="simulated", status=Participation.Status.FINISHED)
    simulator = Simulator(study, seed=0)
    for done in range(finishers.count(), PARTICIPANTS):
        attempt.report(done, PARTICIPANTS)
        simulator.take_part()
    attempt.report(PARTICIPANTS, PARTICIPANTS)


@transaction.atomic
def _start_machines(
    study: Study, feature_set: FeatureSet
) -> list[CurriculumSimulation | DesignerRun]:
    examples, owner = example_sets.StimulusSetExamples(feature_set), study.owner
    training = SimulationOptions(preset="nod", learners=[*PAPER_LEARNERS, *ORDER_FREE_LEARNERS])
    design = DesignerOptions(preset="nod", designers=DESIGNERS)
    same = {"features": feature_set, "owner": owner}
    return [
        CurriculumSimulation.objects.filter(**same, options=training.model_dump()).first()
        or simulations.plan(examples, training).start(owner),
        DesignerRun.objects.filter(**same, options=design.model_dump()).first()
        or designer_runs.plan(examples, design).start(owner),
    ]


def _run_here(attempt: Attempt, job: Job | None) -> None:
    """Run a job in this process, since it may be queued behind the job that is calling."""
    assert job
    lifecycle.retry(job)
    foreground.run(job, lambda _: attempt.report(PARTICIPANTS), workers=1)
    if job.state != Job.State.DONE:
        raise ValueError(f"{job.title}: {job.error or job.state}")
