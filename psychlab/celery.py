import os

from celery import Celery
from django.conf import settings
from kombu import Queue

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "psychlab.settings")
# Django's checks would load the whole web site into each worker.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("psychlab", include=["jobs.tasks"])
app.set_default()
app.add_defaults(
    lambda: {
        "broker_url": settings.REDIS_URL,
        "broker_connection_retry_on_startup": True,
        "task_default_queue": "default",
        "task_queues": [Queue(name, routing_key=name) for name in ("default", "render", "gpu")],
        # The Job table holds each job's state, and the sweep resends any message that is lost.
        "task_ignore_result": True,
        "task_publish_retry": False,
        "worker_prefetch_multiplier": 1,
        # The default scheduler keeps a file, which a crash or a full disk can damage.
        "beat_scheduler": "celery.beat:Scheduler",
        "beat_schedule": {
            "sweep": {
                "task": "jobs.tasks.sweep",
                "schedule": settings.JOB_SILENCE_LIMIT_S / 2,
                "options": {"expires": settings.JOB_SILENCE_LIMIT_S},
            }
        },
    }
)
