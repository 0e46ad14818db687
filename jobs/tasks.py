from celery import shared_task

from . import lifecycle, running
from .models import WorkerHeartbeat


@shared_task
def run(job_id: int) -> None:
    running.run(job_id)


@shared_task
def sweep() -> None:
    WorkerHeartbeat.record()
    lifecycle.requeue_stalled()
