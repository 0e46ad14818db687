from celery import shared_task

from . import lifecycle, running
from .models import Pulse


@shared_task
def run(job_id: int) -> None:
    running.run(job_id)


@shared_task
def sweep() -> None:
    Pulse.record()
    lifecycle.sweep()
