"""Measures and frees storage as jobs, since either reads every file's name and every table."""

from django.contrib.auth.models import User

from jobs import lifecycle
from jobs.models import Job
from jobs.running import Attempt

from . import lock, survey, sweep, usage

MEASURE, FREE = "measure_storage", "free_storage"
RETRY_S = 10


def start_measuring() -> None:
    """Everyone shares one job, which has no owner."""
    job = lifecycle.enqueue(MEASURE, {}, key=MEASURE, title="Measure storage")
    if job.state == Job.State.DONE:
        lifecycle.run_soon(job)


def start_freeing(measurement_id: int, clears_cache: bool, user: User) -> None:
    """A form that is sent twice names the same measurement, and so gets the same job."""
    key, arguments = f"{FREE}-{measurement_id}-{clears_cache}", {"clears_cache": clears_cache}
    lifecycle.enqueue(FREE, arguments, key=key, title="Free storage", owner=user)


def measure(attempt: Attempt) -> None:
    usage.save(usage.add_up(survey.take(survey.find_cutoff())))


def free(attempt: Attempt, clears_cache: bool) -> None:
    try:
        usage.save(usage.after(sweep.free(clears_cache=clears_cache, report=attempt.report)))
    except lock.BusyError:
        attempt.again_in_s = RETRY_S
