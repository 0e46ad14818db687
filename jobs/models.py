from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

OVERDUE_AFTER = timedelta(minutes=2)


def is_due() -> models.Q:
    return models.Q(state=Job.State.QUEUED) & ~models.Q(due_at__gt=timezone.now())


class Job(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting", "Running in parts"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    UNFINISHED = (State.QUEUED, State.RUNNING, State.WAITING)

    kind = models.CharField(max_length=50)
    arguments = models.JSONField(default=dict)
    key = models.CharField(max_length=200, unique=True)
    title = models.CharField(max_length=200)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="parts")

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    # This only rises, so a worker that was presumed dead can tell that it has lost the job.
    attempts = models.PositiveIntegerField(default=0)
    lost_workers = models.PositiveIntegerField(default=0)
    # This counts the attempts in a row that a database or storage failure has cut short.
    outages = models.PositiveIntegerField(default=0)
    # The latest attempt began at this time.
    started_at = models.DateTimeField(null=True, editable=False)
    heartbeat_at = models.DateTimeField("last sign of life", default=timezone.now)
    # A queued job waits until this time. On a running job, any value asks for another run.
    due_at = models.DateTimeField(null=True, blank=True)
    progress_done = models.PositiveIntegerField(default=0)
    progress_total = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    traceback = models.TextField(blank=True)
    cancel_requested = models.BooleanField(default=False)
    created_at = models.DateTimeField("created", auto_now_add=True)

    def __str__(self) -> str:
        return self.title

    def with_parts(self) -> "models.QuerySet[Job]":
        return Job.objects.filter(models.Q(pk=self.pk) | models.Q(parent=self))

    @property
    def is_unfinished(self) -> bool:
        return self.state in self.UNFINISHED

    @property
    def is_overdue(self) -> bool:
        """A job is overdue if it has been ready for a while and no worker has taken it."""
        ready_at = self.due_at or self.heartbeat_at
        return self.state == self.State.QUEUED and timezone.now() - ready_at > OVERDUE_AFTER

    @property
    def queue(self) -> str:
        return settings.JOB_KINDS[self.kind][1]


class WorkerHeartbeat(models.Model):
    """The single row says when the `default` queue, which pays people, last had a worker."""

    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"A worker was seen at {self.seen_at}"

    @classmethod
    def record(cls) -> None:
        cls(pk=1, seen_at=timezone.now()).save()

    @classmethod
    def is_recent(cls) -> bool:
        return cls.objects.filter(seen_at__gt=timezone.now() - OVERDUE_AFTER).exists()
